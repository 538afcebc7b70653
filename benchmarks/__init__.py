"""Measurements of the installed product. docs/performance.md gives the commands and the results."""
