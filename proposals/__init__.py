"""The way up from a person to a team: draft, review and merge."""
