"""What is built on a target, and whether it is current."""
