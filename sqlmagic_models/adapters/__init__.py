"""What a warehouse must offer to the engine."""
