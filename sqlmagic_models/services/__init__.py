"""What a user wants done, whichever frontend asks for it."""
