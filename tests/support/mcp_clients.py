"""The official MCP client, over each transport."""

from contextlib import asynccontextmanager

import httpx2
from mcp import Client, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from tests.support.programs import QUADRANGLE


@asynccontextmanager
async def over_http(caller, mode="auto", query=""):
    async with (
        httpx2.AsyncClient(headers=caller.headers, trust_env=False, timeout=60) as http,
        Client(streamable_http_client(f"{caller.server.url}/mcp{query}", http_client=http), mode=mode) as client,
    ):
        yield client


def over_stdio(caller, mode="auto"):
    environment = {"QUADRANGLE_URL": caller.server.url, "QUADRANGLE_TOKEN": caller.token}
    return as_configured({"command": str(QUADRANGLE), "args": ["mcp"], "env": environment}, mode)


def as_configured(entry, mode="auto"):
    """Start the server as an agent does from its settings."""
    parameters = StdioServerParameters(command=entry["command"], args=entry["args"], env=entry.get("env"))
    return Client(stdio_client(parameters), mode=mode)
