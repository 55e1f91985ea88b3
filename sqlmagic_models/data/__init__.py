"""Reads seeds, and converts between Arrow tables and DataFrames."""
