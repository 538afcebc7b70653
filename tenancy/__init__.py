"""Organizations, departments, teams, people, stores and credentials."""
