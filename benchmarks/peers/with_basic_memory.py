"""Basic Memory through its MCP tools in this process, with a note for each turn."""

import asyncio
import os
from pathlib import Path
from typing import Any

import trial

settings = {"CONFIG_DIR": "config", "HOME": "notes"}
os.environ |= {f"BASIC_MEMORY_{name}": str(Path.cwd() / folder) for name, folder in settings.items()}
os.environ |= {
    "BASIC_MEMORY_NO_PROMOS": "1",
    "BASIC_MEMORY_AUTO_UPDATE": "false",
    "BASIC_MEMORY_SEMANTIC_EMBEDDING_MODEL": trial.MODEL,
    "BASIC_MEMORY_SEMANTIC_EMBEDDING_DIMENSIONS": str(trial.SIZE),
}

import basic_memory.mcp.tools  # noqa: E402, F401
from basic_memory.mcp.server import mcp  # noqa: E402
from fastmcp import Client  # noqa: E402
from loguru import logger  # noqa: E402

logger.remove()
trial.offer_the_model()
with asyncio.Runner() as runner:
    client = Client(mcp)
    runner.run(client.__aenter__())

    def call(tool: str, **arguments: object) -> Any:
        return runner.run(client.call_tool(tool, arguments)).data

    def search(question: str) -> list[str]:
        # Left to itself, it falls back to keywords on a Python whose SQLite loads no extensions.
        found = call("search_notes", query=question, search_type="hybrid", page_size=10, output_format="json")
        return [hit["title"].replace("-", ":") for hit in found["results"]]

    trial.run(
        lambda label, text: call("write_note", title=label.replace(":", "-"), content=text, directory="turns"),
        # It embeds in the background, and has no way to ask how far that is.
        lambda: runner.run(asyncio.sleep(20)),
        search,
    )
    runner.run(client.close())
