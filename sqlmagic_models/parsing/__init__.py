"""From files to nodes, as memoised functions of `Inputs`. Nothing here can reach a warehouse."""
