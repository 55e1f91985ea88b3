"""Running nodes against a warehouse, in DAG order, and recording what happened."""
