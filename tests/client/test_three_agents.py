"""One decision, from Claude Code's hook to Codex's and Hermes's context, and then into a team's page."""

import json
import os
import re
import subprocess
import tomllib
from itertools import product

import anyio
import pytest

from quadrangle import agents
from tests.support import mcp_clients
from tests.support.campus import PAGE
from tests.support.extraction import extract, meet
from tests.support.language_model import LanguageModel
from tests.support.programs import missing

pytestmark = pytest.mark.slow

DECISION = "We decided to move the VPN to WireGuard, because leases keep dropping."
QUESTION = "What did we decide about the VPN?"
PROPOSAL = {"team": "platform", "path": PAGE, "append": DECISION, "summary": "Record the move to WireGuard"}

# Drives the plugin as Hermes does, through its own loader and manager.
HERMES_TURN = """
import sys
from agent.memory_manager import MemoryManager
from hermes_cli.config import load_config
from plugins.memory import load_memory_provider

slack = {"platform": "slack", "chat_type": "dm"}
chats = {"alone": slack | {"chat_id": "D1"}, "group": {"chat_type": "group"}, "several": slack | {"chat_id": "C1"}}
for session, details in chats.items():
    manager = MemoryManager()
    provider = load_memory_provider(load_config()["memory"]["provider"])
    assert provider.is_available()
    manager.add_provider(provider)
    manager.initialize_all(session_id=session, **{"platform": "cli", **details})
    print(session, repr(manager.prefetch_all(sys.argv[1])))
    manager.sync_all(sys.argv[1], "You chose WireGuard.", session_id=session)
    manager.flush_pending(30)
    manager.on_session_end([])
    manager.shutdown_all()
"""
HERMES_EXPANSION = """
from agent.skill_commands import build_skill_invocation_message
print(build_skill_invocation_message("/quadrangle-read", "3"))
"""
# A turn of the skill that claims a private job, and then an ordinary turn.
HERMES_JOB_TURNS = """
import json, sys
from agent.memory_manager import MemoryManager
from plugins.memory import load_memory_provider

manager = MemoryManager()
manager.add_provider(load_memory_provider("quadrangle"))
manager.initialize_all(session_id="one", platform="cli")
job = {"role": "tool", "name": "mcp__quadrangle__model_jobs_claim", "content": json.dumps({"result": sys.argv[2]})}
messages = []
for prompt, results, reply in ((sys.argv[1], [job], "Did 1 job."), ("Thanks.", [], "You are welcome.")):
    manager.on_turn_start(1, prompt)
    manager.prefetch_all(prompt)
    messages = [*messages, {"role": "user", "content": prompt}, *results]
    manager.sync_all(prompt, reply, session_id="one", messages=messages)
    manager.flush_pending(30)
"""


@pytest.fixture
def programs_folder(pytestconfig):
    """Return the folder in which `scripts/agents` installs the agents' own programs."""
    return pytestconfig.rootpath / ".venv"


@pytest.fixture
def connected_home(campus, quadrangle, home):
    """Connect all three agents as Mia, and return the home folder, which has a project folder called `network`."""
    for agent in ("claude-code", "codex", "hermes"):
        quadrangle(campus.mia, "connect", agent, "--yes")
    (home / "network").mkdir()
    return home


@pytest.fixture
def run_agent(connected_home, programs_folder):
    """Return a function that gives a prompt to an agent's own program, which talks to a scripted model."""
    claude = next(programs_folder.glob("agents/node_modules/@anthropic-ai/claude-code-*/claude"), None)
    if claude is None:
        pytest.skip("The agents' own programs are not installed; run scripts/agents --all")

    def run_program(agent, prompt, model, hermes_context=99_000):
        if agent == "claude-code":
            quiet = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "ENABLE_TOOL_SEARCH": "false"}
            command = [claude, "-p", prompt, "--allowedTools", "mcp__quadrangle"]
            run(command, connected_home, ANTHROPIC_BASE_URL=model.url, ANTHROPIC_API_KEY="none", **quiet)
        elif agent == "codex":
            provider = f'{{name="scripted", base_url="{model.url}/v1", wire_api="responses"}}'
            settings = ["model=scripted", "model_provider=scripted", f"model_providers.scripted={provider}"]
            settings += ["analytics.enabled=false", "features.plugins=false", "features.apps=false"]
            # The second flag stands for the person, who trusts the hooks in /hooks.
            flags = ["--skip-git-repo-check", "--dangerously-bypass-hook-trust"]
            flags += [f"--config={setting}" for setting in settings]
            run([programs_folder / "agents/node_modules/.bin/codex", "exec", *flags, prompt], connected_home)
        else:
            endpoint = f"provider: custom, default: scripted, base_url: '{model.url}/v1'"
            with (connected_home / ".hermes/config.yaml").open("a") as config:
                config.write(f"model: {{{endpoint}, context_length: {hermes_context}}}\n")
                # Hermes would download this scanner.
                config.write("security: {tirith_enabled: false}\n")
            command = [programs_folder / "hermes/bin/hermes", "chat", "--quiet", "--query", prompt]
            run(command, connected_home, OPENAI_API_KEY="none")

    return run_program


def run(command, home, stdin="", **variables):
    """Run a command in the project folder, check that it succeeds, and return its output."""
    process = subprocess.run(
        command,
        shell=isinstance(command, str),
        input=stdin,
        cwd=home / "network",
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def run_configured_hook(settings, event, home, **fields):
    """Run the hook that a settings file names, as its agent would."""
    [group] = json.loads((home / settings).read_text())["hooks"][event]
    payload = {"hook_event_name": event, "session_id": settings, "cwd": str(home / "network"), **fields}
    return run(group["hooks"][0]["command"], home, json.dumps(payload))


def submit_and_approve(campus, quadrangle):
    """Have Mia submit her only draft and Sam approve it, and return the name of the agent that wrote the draft."""
    [draft] = json.loads(quadrangle(campus.mia, "review", "--json"))["items"]
    assert DECISION not in campus.sam("pages.get", vault="platform", path=PAGE)["content"]
    quadrangle(campus.mia, "review", draft["id"], "--submit", "--revision", "1")
    assert f"+{DECISION}" in quadrangle(campus.sam, "review", draft["id"])
    quadrangle(campus.sam, "review", draft["id"], "--approve", "--revision", "1")
    assert DECISION in campus.sam("pages.get", vault="platform", path=PAGE)["content"]
    return draft["agent"]


def test_a_decision_reaches_every_agent_and_then_the_team(campus, connected_home, quadrangle, programs_folder):
    hermes = programs_folder / "hermes/bin/python"
    if not hermes.exists():
        missing("hermes-agent is not installed; run scripts/agents")
    run_configured_hook(".claude/settings.json", "UserPromptSubmit", connected_home, prompt=DECISION)
    run_configured_hook(
        ".claude/settings.json", "Stop", connected_home, last_assistant_message="I will draft the plan."
    )

    answer = json.loads(run_configured_hook(".codex/hooks.json", "UserPromptSubmit", connected_home, prompt=QUESTION))
    assert f"from claude-code, by user] {DECISION}" in answer["hookSpecificOutput"]["additionalContext"]
    alone, *shared = run([hermes, "-c", HERMES_TURN, QUESTION], connected_home).splitlines()
    assert DECISION in alone
    assert shared == ["group ''", "several ''"]
    hermes_events = campus.mia.listed("memory.list", source="hermes")
    assert [event["type"] for event in hermes_events] == ["prompt", "reply", "recap"]

    async def propose():
        """Look up the decision and propose it, through the MCP server in Codex's settings."""
        entry = tomllib.loads((connected_home / ".codex/config.toml").read_text())["mcp_servers"]["quadrangle"]
        async with mcp_clients.as_configured(entry) as client:
            why = await client.call_tool("decisions_why", {"topic": "WireGuard"})
            assert why.structured_content["items"][0]["decision"]["text"] == DECISION
            await client.call_tool("proposals_create", PROPOSAL)

    anyio.run(propose)
    assert submit_and_approve(campus, quadrangle) == "Codex"


@pytest.mark.parametrize("private", [True, False])
@pytest.mark.parametrize(
    "arguments", ["", " The user has provided the following instruction alongside the skill invocation: 3"]
)
def test_the_hermes_provider_records_no_turn_of_the_skill(campus, connected_home, programs_folder, arguments, private):
    hermes = programs_folder / "hermes/bin/python"
    if not hermes.exists():
        missing("hermes-agent is not installed; run scripts/agents")
    meet(campus.mia, "budget", "Ada Okafor: The budget is 40,000.", private=private)
    heading = '[IMPORTANT: The user has invoked the "quadrangle-read" skill. The full skill content is loaded below.]'
    run(
        [hermes, "-c", HERMES_JOB_TURNS, heading + arguments, json.dumps(campus.mia("model_jobs.claim"))],
        connected_home,
    )
    turns = [(event["text"], event["private"]) for event in campus.mia.listed("memory.list", source="hermes")]
    assert turns == [("Thanks.", False), ("You are welcome.", private)]


def test_a_decision_travels_through_the_agents_own_programs_with_a_scripted_model(campus, quadrangle, run_agent):
    search = ("recall_search", {"query": "VPN escalation"})
    with LanguageModel("I will draft the plan.", search) as model:
        run_agent("claude-code", DECISION, model)
    assert "Mia Lindqvist" in model.read
    assert "receipt" in json.dumps(model.requests[-1]["messages"])

    with LanguageModel("You chose WireGuard.", search) as model:
        run_agent("codex", QUESTION, model)
    assert DECISION in json.dumps(model.requests[0])
    assert "receipt" in json.dumps(model.requests[-1]["input"])

    with LanguageModel("I have proposed it.", ("proposals_create", PROPOSAL)) as model:
        run_agent("hermes", QUESTION, model)
    assert DECISION in json.dumps(model.requests[0])
    assert submit_and_approve(campus, quadrangle) == "Hermes"

    captured = campus.mia.listed("memory.list")
    expected = list(product(("claude-code", "codex", "hermes"), ("prompt", "recap", "reply")))
    assert sorted((event["source"], event["type"]) for event in captured) == expected
    for agent in ("claude-code", "codex"):
        report = json.loads(quadrangle(campus.mia, "import", agent, "--json"))
        assert report["stored"] == 0
        assert report["known"] == 2
        assert report["bad"] == 0


@pytest.mark.parametrize("agent", ["claude-code", "codex", "hermes"])
def test_the_agents_own_programs_load_the_skill_and_get_a_whole_private_job(
    campus, server, connected_home, quadrangle, run_agent, programs_folder, agent
):
    quadrangle(campus.mia, "connect", agent, "--private", "--yes")
    turns = [f"Ada Okafor: {'温室の契約は更新しません。' * 3}{number}" for number in range(1000)]
    meet(campus.mia, "long", *turns, private=True, days_ago=30)
    extract(server)
    command = "$quadrangle-read 3" if agent == "codex" else "/quadrangle-read 3"
    if agent == "hermes":
        # Only Hermes's interactive screen expands a command.
        command = run([programs_folder / "hermes/bin/python", "-c", HERMES_EXPANSION], connected_home)

    arguments = {"compact": True, "max_characters": agents.build_skill(agent).max_characters}
    tool_call = ("model_jobs_claim", arguments)
    if agent == "hermes":
        # With the smallest context that it accepts, Hermes offers MCP tools only through this one.
        tool_call = ("tool_call", {"name": "mcp__quadrangle__model_jobs_claim", "arguments": arguments})
    with LanguageModel("Did 1 job.", tool_call) as model:
        run_agent(agent, command, model, hermes_context=64_000)

    assert "Say nothing between the jobs" in json.dumps(model.requests[0])
    shown_numbers = re.findall(r"。(\d+)", json.dumps(model.requests[-1], ensure_ascii=False))
    assert len(shown_numbers) > 100
    assert shown_numbers == [str(number) for number in range(len(shown_numbers))]
    [session_file] = connected_home.glob(".local/state/**/sessions/*.json")
    assert json.loads(session_file.read_text())["knows_private"]
    if agent != "hermes":
        quadrangle(campus.mia, "import", agent)
    assert campus.mia.listed("memory.list", source=agent) == []
