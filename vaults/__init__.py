"""Hosted git repositories of Markdown pages: each team's, and each person's own."""
