"""Choosing, fetching and installing the packages that a project asks for."""
