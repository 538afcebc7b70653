"""Finds credentials: keys by their format, and any other secret by the label, command or table that it is in."""
