import json

from quadrangle.conversation import wrapped
from quadrangle.importers.agent_logs import zstd

AT = "2020-03-01T10:00:00.000Z"


def write(path, *lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line if isinstance(line, str) else json.dumps(line)}\n" for line in lines))
    return path


def claude(uuid, role, content, session="one", **more):
    fields = {"uuid": uuid, "sessionId": session, "timestamp": AT, "cwd": "/work/billing"}
    return {"type": role, "message": {"role": role, "content": content}, **fields, **more}


def codex(kind, **payload):
    return {"timestamp": AT, "type": kind, "payload": payload}


def message(role, text):
    return codex("response_item", type="message", role=role, content=[{"type": "input_text", "text": text}])


def said(person):
    return [(event["session"], event["type"], event["text"]) for event in person.listed("memory.list")]


def test_claude_codes_speech_comes_once_whether_a_fork_copies_it_or_a_hook_had_it(
    campus, imported, hook, home, quadrangle
):
    turns = [
        claude("a", "user", [{"type": "text", "text": f"yes{wrapped('Injected')}"}]),
        claude("b", "assistant", [{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": "Done."}]),
        claude("c", "user", "yes"),
    ]
    noise = [
        claude("d", "user", [{"type": "tool_result", "content": "output"}]),
        claude("e", "user", "<command-name>/clear</command-name>"),
        *(claude(flag, "user", "No", **{flag: True}) for flag in ("isMeta", "isSidechain", "isCompactSummary")),
        {"type": "summary"},
        claude("f", "user", "Confidential", cwd=str(home / "secret/deep")),
        claude("h", "assistant", "Still confidential"),
    ]
    logs = home / ".claude/projects/billing"
    first = write(logs / "1.jsonl", *turns, *noise, '{"type": "user", "mess')
    write(logs / "2.jsonl", *({**turn, "sessionId": "two"} for turn in turns), claude("g", "user", "More", "two"))
    quadrangle(None, "exclude", home / "secret")
    hook(campus.mia.agent(), "claude-code", "Stop", last_assistant_message="Done.")

    report = imported("claude-code", None)
    assert [problem["place"] for problem in report["problems"]] == [f"{first}:12"]
    assert said(campus.mia) == [("one", "prompt", "yes")] * 2 + [("two", "prompt", "More"), ("one", "reply", "Done.")]
    campus.mia("memory.forget", session="one")
    assert (imported("claude-code", logs)["stored"], len(said(campus.mia))) == (0, 1)


def test_each_form_of_codexs_log_gives_the_same_two_turns(campus, imported, home):
    injected = [message("developer", "Rules"), message("user", "# AGENTS.md instructions for /work")]
    asked, answered = message("user", "Which cache?"), message("assistant", "Valkey.")
    items = [
        codex("event_msg", type="item_completed", item={"type": kind, "content": [{"type": "Text", "text": text}]})
        for kind, text in (("UserMessage", "Which cache?"), ("AgentMessage", "Valkey."))
    ]
    events = [
        codex("event_msg", type=kind, message=text)
        for kind, text in (("user_message", "Which cache?"), ("agent_message", "Valkey."))
    ]
    forms = {
        "bare": [*injected, asked, answered],
        "events": [*injected, message("user", "Other context"), asked, *events, answered],
        "items": [*injected, asked, *items, answered],
    }
    for name, lines in forms.items():
        opening = [codex("session_meta", id=name, cwd="/work/billing"), codex("turn_context", turn_id=name)]
        plain = write(home / f".codex/sessions/2030/rollout-{name}.jsonl", *opening, *lines)
    write(plain.with_name("sub.jsonl"), codex("session_meta", source={"subagent": "review"}), *events)
    plain.with_suffix(".jsonl.zst").write_bytes(zstd.compress(plain.read_bytes()))
    plain.rename(plain.with_name("damaged.jsonl.zst"))

    assert [problem["reason"][:21] for problem in imported("codex", None)["problems"]] == ["It cannot be unpacked"]
    turns = [("prompt", "Which cache?"), ("reply", "Valkey.")]
    assert sorted(said(campus.mia)) == [(name, *turn) for name in forms for turn in turns]
