"""What callers may ask of memory."""
