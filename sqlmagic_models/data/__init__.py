"""Rows on their way in and out: seeds and DataFrames."""
