"""Other programs that read Claude Code's settings get nothing with its token. The inputs are fictional."""

import json
from types import SimpleNamespace

import pytest

from quadrangle.client import Client
from quadrangle.errors import QuadrangleError
from quadrangle.other_programs import check_hook_caller
from quadrangle.stdio_mcp import McpBridge

PROMPT = {"hook_event_name": "UserPromptSubmit", "session_id": "one", "prompt": "The VPN?"}
VS_CODE = {"timestamp": "2030-03-11T09:00:00.000Z"}


@pytest.mark.parametrize("fields", [VS_CODE, {"cursor_version": "3.2"}, {"hookEventName": "user_prompt_submit"}])
def test_another_programs_input_is_refused(fields):
    check_hook_caller("claude-code", PROMPT)
    with pytest.raises(QuadrangleError, match="not Claude Code"):
        check_hook_caller("claude-code", PROMPT | fields)


def test_another_programs_variable_is_refused_and_an_editors_terminal_is_not(monkeypatch):
    monkeypatch.setenv("TERM_PROGRAM", "vscode")
    check_hook_caller("claude-code", PROMPT)
    monkeypatch.setenv("DEVIN_PROJECT_DIR", "/srv/billing")
    with pytest.raises(QuadrangleError, match="DEVIN_PROJECT_DIR"):
        check_hook_caller("claude-code", PROMPT)


@pytest.mark.slow
def test_a_hook_that_another_program_runs_gives_and_records_nothing(campus, run_hook):
    agent = campus.mia.agent(zone="on-prem")
    assert run_hook(agent, "claude-code", "UserPromptSubmit", prompt="The VPN?", **VS_CODE) == {}
    run_hook(agent, "claude-code", "Stop", last_assistant_message="From the editor", **VS_CODE)
    assert campus.mia.listed("receipts.list") == []
    assert run_hook(agent, "claude-code", "SessionStart")
    run_hook(agent, "claude-code", "Stop", last_assistant_message="From the agent")
    assert [event["text"] for event in campus.mia.listed("memory.list")] == ["From the agent"]


@pytest.mark.parametrize(("name", "is_served"), [("claude-code", True), ("cursor-vscode", False)])
def test_an_agents_mcp_connection_serves_no_other_program(campus, server, home, monkeypatch, capsys, name, is_served):
    handshake = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": name, "version": "1"}}
    search = {"name": "recall_search", "arguments": {"query": "VPN"}}
    requests = [
        {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": handshake},
        {"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": search},
    ]
    monkeypatch.setattr("sys.stdin", SimpleNamespace(buffer=[json.dumps(request).encode() for request in requests]))
    with Client(server.url, campus.mia.agent().token) as client:
        McpBridge(client, for_one_agent=True).serve()
    assert ("runbooks/vpn.md" in capsys.readouterr().out) == is_served
