"""What callers may ask of proposals."""
