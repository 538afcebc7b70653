"""What callers may ask of tenancy."""
