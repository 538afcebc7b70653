"""The `quadrangle-read` skill: its files, the notice that jobs wait, and what is recorded of an agent's jobs."""

import json
import re
import tomllib

import pytest
import yaml

from quadrangle import agents, connection
from quadrangle.agents import installation, read_skill
from quadrangle.agents.settings import AgentCommands
from quadrangle.conversation import strip_injected_text
from quadrangle.model_jobs import build_notice
from tests.support.extraction import BUDGET_MEETING, do_job, extract, meet

pytestmark = pytest.mark.slow

SKILL_FILES = {
    "claude-code": ".claude/skills/quadrangle-read/SKILL.md",
    "codex": ".agents/skills/quadrangle-read/SKILL.md",
    "hermes": ".hermes/skills/quadrangle-read/SKILL.md",
}
CLAIM_TOOL = "mcp__quadrangle__model_jobs_claim"
# The form in which Hermes 0.19 expands `/NAME 3`.
HERMES_EXPANSION = (
    '[IMPORTANT: The user has invoked the "{name}" skill, indicating they want you to follow its instructions. The '
    "full skill content is loaded below.]\n\nThe skill's text.\n\n"
    "The user has provided the following instruction alongside the skill invocation: 3"
)


def connect(agent):
    """Write the agent's settings and skill."""
    installation.apply_settings(agent, AgentCommands.for_agent(agent))


def read_front_matter(path):
    """Return the fields at the top of a skill's file."""
    return yaml.safe_load(path.read_text().split("---\n")[1])


def get_context(output):
    """Return the context in a hook's output."""
    return output.get("hookSpecificOutput", {}).get("additionalContext", output.get("context", ""))


def list_turns(person, source):
    """Return the text of each event from an agent's sessions, and whether it is private."""
    return [(event["text"], event["private"]) for event in person.listed("memory.list", source=source)]


@pytest.mark.parametrize("agent", SKILL_FILES)
def test_the_skill_is_previewed_installed_and_removed(home, agent):
    path = home / SKILL_FILES[agent]
    assert f"Write {path}" in [change.diff for change in agents.plan_changes(agent, AgentCommands.for_agent(agent))]
    connect(agent)
    assert read_front_matter(path)["name"] == "quadrangle-read"
    installation.apply_settings(agent, None)
    assert not path.parent.exists()


def test_only_the_person_can_start_the_skill_in_claude_code_and_codex(home):
    connect("claude-code")
    connect("codex")
    assert read_front_matter(home / SKILL_FILES["claude-code"])["disable-model-invocation"] is True
    policy = yaml.safe_load((home / SKILL_FILES["codex"]).with_name("agents").joinpath("openai.yaml").read_text())
    assert policy == {"policy": {"allow_implicit_invocation": False}}


def test_an_earlier_version_of_the_skill_is_replaced(home, monkeypatch):
    earlier_template = home / "earlier.md"
    earlier_template.write_text("---\nname: quadrangle-read\n---\nEarlier words\n")
    with monkeypatch.context() as patch:
        patch.setattr(read_skill, "_TEMPLATE_PATH", earlier_template)
        connect("hermes")
    connect("hermes")
    assert "Earlier words" not in (home / SKILL_FILES["hermes"]).read_text()


@pytest.mark.parametrize("agent", SKILL_FILES)
def test_an_edited_skill_outlasts_connect_and_disconnect(home, agent):
    connect(agent)
    path = home / SKILL_FILES[agent]
    edited_text = path.read_text().replace("at most 5", "at most 2")
    path.write_text(edited_text)
    connect(agent)
    installation.apply_settings(agent, None)
    assert path.read_text() == edited_text


@pytest.mark.parametrize(
    ("agent", "name"), [("codex", SKILL_FILES["codex"]), ("claude-code", ".claude/commands/quadrangle-read.md")]
)
def test_a_persons_own_file_of_that_name_is_neither_changed_nor_hidden(campus, quadrangle, home, agent, name):
    (home / name).parent.mkdir(parents=True)
    (home / name).write_bytes(b"Mine, in Latin-1: \xe9")
    assert f"{home / name} is your own" in quadrangle(campus.mia, "connect", agent, "--yes")
    assert (home / name).read_bytes() == b"Mine, in Latin-1: \xe9"
    assert [path for path in home.glob(".*/skills/**/*.*") if path != home / name] == []


def test_doctor_reports_a_missing_skill_and_only_notes_an_edited_one(campus, quadrangle, home):
    quadrangle(campus.mia, "connect", "claude-code", "--yes")
    path = home / SKILL_FILES["claude-code"]
    path.write_text("Mine")
    assert "has your edits" in quadrangle(campus.mia, "doctor")
    path.unlink()
    assert f"{path} is missing" in quadrangle(campus.mia, "doctor", status=1)


def test_the_skill_stays_while_another_profile_of_codex_is_connected(home, monkeypatch):
    connect("codex")
    connection.save(connection.get_path("codex"), "http://127.0.0.1", "qda_none", home / "state")
    monkeypatch.setenv("CODEX_HOME", str(home / "work"))
    connect("codex")
    installation.apply_settings("codex", None)
    assert (home / SKILL_FILES["codex"]).exists()


def test_a_persons_own_limit_on_a_job_stays_in_codex(home):
    connect("codex")
    path = home / ".codex/config.toml"
    path.write_text(path.read_text().replace("25000", "40000"))
    connect("codex")
    tools = tomllib.loads(path.read_text())["mcp_servers"]["quadrangle"]["tools"]
    assert tools == {"model_jobs_claim": {"output_token_limit": 40000}}


def test_a_full_job_fits_the_smallest_limit_of_hermes(campus, server, home):
    meet(campus.mia, "long", *[f"Ada: Point {number}." for number in range(1000)])
    extract(server)
    connect("hermes")
    arguments = json.loads(re.search(r"`(\{.*\})`", (home / SKILL_FILES["hermes"]).read_text())[1])
    job_text = json.dumps(campus.mia("model_jobs.claim", **arguments), separators=(",", ":"))
    assert 20_000 < len(json.dumps({"result": job_text})) < 38_400


@pytest.mark.parametrize(
    ("agent", "event", "command"),
    [
        ("claude-code", "SessionStart", "/quadrangle-read"),
        ("codex", "SessionStart", "$quadrangle-read"),
        ("hermes", "pre_llm_call", "/quadrangle-read"),
    ],
)
def test_a_sessions_first_context_ends_with_one_line_about_waiting_jobs(campus, run_hook, agent, event, command):
    meet(campus.mia, "budget", *BUDGET_MEETING)
    context = get_context(run_hook(campus.mia.agent(), agent, event))
    [notice] = [line for line in context.splitlines() if command in line]
    assert context.endswith(f"{notice}\n</quadrangle-memory>")
    assert "unasked" in notice
    assert strip_injected_text(f"You said:\n{notice}") == "You said:"


@pytest.mark.parametrize(("kind", "has_notice"), [("revise_jobs", True), ("other_jobs", False)])
def test_a_revise_job_brings_a_notice_by_itself_and_a_summary_does_not(kind, has_notice):
    backlog = {"events": 0, "more": False, "agent_turns": 0, "revise_jobs": 0, "other_jobs": 0}
    assert bool(build_notice("codex", backlog | {kind: 1})) == has_notice


def test_the_notice_changes_nothing_before_it(campus, run_hook):
    meet(campus.mia, "chat", "Ada Okafor: The greenhouse is warm today.")
    agent = campus.mia.agent()
    with_notice = get_context(run_hook(agent, "codex", "SessionStart"))
    do_job(agent)
    without_notice = get_context(run_hook(agent, "codex", "SessionStart", session="two"))
    assert "Notice" not in without_notice
    assert with_notice.startswith(without_notice.removesuffix("</quadrangle-memory>"))


def test_the_notice_is_given_once_in_a_session(campus, run_hook):
    meet(campus.mia, "budget", *BUDGET_MEETING)
    agent = campus.mia.agent()
    assert "Notice" in get_context(run_hook(agent, "codex", "UserPromptSubmit", prompt="Hello."))
    assert "Notice" not in get_context(run_hook(agent, "codex", "UserPromptSubmit", prompt="Hello again."))


@pytest.mark.parametrize(("turn_count", "has_notice"), [(49, False), (50, True)])
def test_a_few_turns_of_agents_sessions_bring_no_notice(campus, run_hook, turn_count, has_notice):
    turns = [{"text": f"Try port {number}.", "type": "prompt", "session": "old"} for number in range(turn_count)]
    campus.mia("memory.record", events=turns)
    assert ("Notice" in get_context(run_hook(campus.mia.agent(), "codex", "SessionStart"))) == has_notice


@pytest.mark.parametrize("private", [True, False])
@pytest.mark.parametrize("prompt", ["/quadrangle-read 2", "Please do the waiting jobs."])
def test_hooks_record_no_reply_about_jobs_and_later_turns_are_as_private_as_the_job(campus, run_hook, prompt, private):
    meet(campus.mia, "budget", *BUDGET_MEETING, private=private, days_ago=30)
    agent = campus.mia.agent(private=True)
    run_hook(agent, "claude-code", "UserPromptSubmit", prompt=prompt)
    result = [{"type": "text", "text": json.dumps(agent("model_jobs.claim"))}]
    assert run_hook(agent, "claude-code", "PostToolUse", tool_name=CLAIM_TOOL, tool_response=result) == {}
    run_hook(agent, "claude-code", "Stop", last_assistant_message=BUDGET_MEETING[0])
    run_hook(agent, "claude-code", "UserPromptSubmit", prompt="Thanks.")
    run_hook(agent, "claude-code", "Stop", last_assistant_message="You are welcome.")
    own_words = [] if prompt.startswith("/") else [(prompt, private)]
    assert list_turns(campus.mia, "claude-code") == [*own_words, ("Thanks.", private), ("You are welcome.", private)]


@pytest.mark.parametrize(("name", "expected"), [("quadrangle-read", []), ("deploy", ["/deploy 3", "Done."])])
def test_the_shell_hooks_of_hermes_never_record_a_skills_text(campus, run_hook, name, expected):
    agent = campus.mia.agent()
    extra = {"user_message": HERMES_EXPANSION.format(name=name)}
    run_hook(agent, "hermes", "pre_llm_call", extra=extra)
    run_hook(agent, "hermes", "post_llm_call", extra={**extra, "assistant_response": "Done."})
    assert [text for text, _ in list_turns(campus.mia, "hermes")] == expected


def build_claude_log(job_text):
    """Return the lines of a session in which Claude Code runs the skill, and then answers a prompt."""
    messages = [
        ("user", "<command-message>quadrangle-read</command-message>\n<command-name>/quadrangle-read</command-name>"),
        ("assistant", [{"type": "text", "text": "I will claim a job."}]),
        ("assistant", [{"type": "tool_use", "name": CLAIM_TOOL}]),
        ("user", [{"type": "tool_result", "content": [{"type": "text", "text": job_text}]}]),
        ("assistant", [{"type": "text", "text": BUDGET_MEETING[0]}]),
        ("user", "Thanks."),
        ("assistant", [{"type": "text", "text": "You are welcome."}]),
    ]
    return [{"type": role, "message": {"content": content}} for role, content in messages]


def build_codex_log(job_text):
    """Return the lines of a session in which Codex runs the skill, and then answers a prompt."""
    payloads = [
        {"type": "message", "role": "user", "content": "$quadrangle-read 2"},
        {"type": "message", "role": "user", "content": "<skill>\n<name>quadrangle-read</name>\nIts text\n</skill>"},
        {"type": "function_call", "name": "model_jobs_claim"},
        {"type": "function_call_output", "output": [{"type": "input_text", "text": job_text}]},
        {"type": "message", "role": "assistant", "content": BUDGET_MEETING[0]},
        {"type": "message", "role": "user", "content": "Thanks."},
        {"type": "message", "role": "assistant", "content": "You are welcome."},
    ]
    return [{"type": "response_item", "payload": payload} for payload in payloads]


@pytest.mark.parametrize("private", [True, False])
@pytest.mark.parametrize(("kind", "build_log"), [("claude-code", build_claude_log), ("codex", build_codex_log)])
def test_an_imported_log_leaves_out_its_jobs(campus, run_import, home, kind, build_log, private):
    meet(campus.mia, "budget", *BUDGET_MEETING, private=private)
    lines = build_log(json.dumps(campus.mia("model_jobs.claim")))
    (home / "rollout-one.jsonl").write_text("\n".join(map(json.dumps, lines)))
    run_import(kind, home / "rollout-one.jsonl")
    assert list_turns(campus.mia, kind) == [("Thanks.", False), ("You are welcome.", private)]
