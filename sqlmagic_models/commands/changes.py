"""The verbs that show what has changed, and what a change would do."""
