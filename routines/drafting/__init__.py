"""Turns decisions and facts into drafts for team pages: by rules, or through a `revise` job."""
