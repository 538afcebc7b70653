"""What every other folder stands on: the database, settings, ids, the clock and errors."""
