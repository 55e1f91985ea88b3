"""The notebook and the shell, and the views that both show."""
