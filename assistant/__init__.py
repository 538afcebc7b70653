"""What spans one person's tiers: context packets and generated pages."""
