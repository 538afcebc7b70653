"""What callers may ask of the assistant."""
