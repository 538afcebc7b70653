"""The Quadrangle client."""
