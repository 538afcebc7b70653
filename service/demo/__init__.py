"""A fictional campus, made through the real operations."""
