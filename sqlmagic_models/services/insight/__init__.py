"""Questions about a project's data."""
