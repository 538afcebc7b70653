import json

import anyio
import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from service.registry import OPERATIONS
from tests.support.campus import PAGE, TEXT


def test_the_official_client_lists_tools_remembers_and_proposes(campus, server):
    async def session(mode):
        async with (
            httpx2.AsyncClient(headers=campus.mia.agent().headers, trust_env=False, timeout=60) as http,
            Client(streamable_http_client(f"{server.url}/mcp", http_client=http), mode=mode) as client,
        ):
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            assert set(tools) == {name.replace(".", "_") for name, op in OPERATIONS.items() if "mcp" in op.surfaces}
            assert tools["recall_search"].annotations.read_only_hint
            assert not tools["memory_record"].annotations.read_only_hint

            await client.call_tool("memory_record", {"events": [{"text": mode, "at": "2030-01-01T00:00:00+01:00"}]})
            [hit] = (await client.call_tool("recall_search", {"query": mode})).structured_content["items"]
            assert hit["at"] == "2029-12-31T23:00:00Z"

            change = {"path": PAGE, "content": TEXT + "More\n"}
            refusal = await client.call_tool("pages_put", {"vault": "platform", **change})
            assert refusal.is_error
            assert "proposals.create" in json.loads(refusal.content[0].text)["detail"]
            made = await client.call_tool("proposals_create", {"team": "platform", "summary": "More", **change})
            assert made.structured_content["state"] == "draft"

    for mode in ("auto", "legacy"):
        anyio.run(session, mode)


def test_the_endpoint_wants_a_token_a_post_and_no_foreign_page(campus, server):
    def listing(**headers):
        body = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
        return server.http.post("/mcp", json=body, headers={"Accept": "application/json, text/event-stream", **headers})

    assert listing(**campus.mia.headers).status_code == 200
    assert listing().headers["www-authenticate"].startswith("Bearer")
    assert listing(**campus.mia.headers, Origin="https://elsewhere.example").status_code == 403
    assert server.http.get("/mcp", headers=campus.mia.headers).status_code == 405
