"""What every layer uses: nodes, relations, errors, events, the memo table and storage."""
