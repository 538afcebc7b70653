"""What the wiki shows of each person, project, technology and vendor."""
