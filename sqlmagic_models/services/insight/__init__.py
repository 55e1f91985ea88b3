"""Answers questions about a project: status, diffs, lineage, costs and failing rows."""
