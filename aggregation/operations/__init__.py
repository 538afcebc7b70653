"""What callers may ask of aggregation."""
