"""Wiring and surfaces: dispatch, HTTP, MCP, git, web pages, the worker and `quadrangle-server`."""
