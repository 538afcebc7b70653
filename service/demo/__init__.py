"""A fictional campus."""
