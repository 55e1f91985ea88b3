"""The DAG of a manifest, and the selectors that choose from it."""
