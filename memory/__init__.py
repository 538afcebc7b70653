"""The personal store: events, attachments, facts and the graph."""
