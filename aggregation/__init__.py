"""The way up from people to departments and the campus: consent, signals and noisy releases."""
