"""Answers to questions: from stored items first, then from search, and in a model's words if there is one."""
