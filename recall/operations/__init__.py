"""What callers may ask of recall."""
