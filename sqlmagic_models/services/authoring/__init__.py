"""Writes a project's files from notebook cells, without ever losing work."""
