"""What callers may ask of vaults."""
