"""The graph. It is worked out for each call from the mentions that the caller may read, and never stored."""
