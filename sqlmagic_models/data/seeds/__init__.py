"""Reads a seed file into named, typed columns, by the same rules for every warehouse."""
