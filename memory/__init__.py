"""The personal store's event log."""
