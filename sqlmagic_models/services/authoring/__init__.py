"""Writing a project's files from cells, without ever losing work."""
