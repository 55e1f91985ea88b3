"""dbt's dialect of Jinja: templates, blocks, macros, and the macros that are built in."""
