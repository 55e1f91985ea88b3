"""One folder for each warehouse. Nothing imports them: the registry loads their plugins."""
