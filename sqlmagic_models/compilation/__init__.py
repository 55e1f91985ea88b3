"""From a node to the SQL that a warehouse can run."""
