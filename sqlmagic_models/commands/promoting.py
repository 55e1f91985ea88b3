"""The verbs that turn notebook work into project files, and move those files."""
