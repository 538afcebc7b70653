"""Claude Code's and Codex's logs. Only speech is kept: no tool calls, reasoning, summaries or subagents."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from quadrangle.conversation import Conversation, Role, project_of, spoken
from quadrangle.importers.records import Bad, Job, Note, Record, events, json_objects, lines_of, modified

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_EXCLUDED = Note("Turns left out, since their folder is excluded")
_ROLES: dict[str, Role] = {
    **dict.fromkeys(("user", "user_message", "UserMessage"), "prompt"),
    **dict.fromkeys(("assistant", "agent_message", "AgentMessage"), "reply"),
}
_NOT_SPEECH = ("isMeta", "isSidechain", "isCompactSummary", "isApiErrorMessage")
_COMMAND = re.compile(
    r"^<command-name>(/\S+)</command-name>[\s\S]{0,300}?<command-args>\s*([^<\s][^<]*)</", re.MULTILINE
)
_NOT_TYPED = ("<task-notification>", "[Request interrupted by user", "# AGENTS.md instructions")


def read_claude_code(path: Path, job: Job) -> Iterator[Record]:
    conversation, root, at, gate = None, "", modified(path).isoformat(), _Gate(job)
    for found in json_objects(path, lines_of(path, job), job):
        if isinstance(found, Bad):
            yield found
            continue
        place, line = found
        role, message = _claude_speech(line)
        if role is None or any(map(line.get, _NOT_SPEECH)):
            continue
        if not isinstance(message, dict):
            yield Bad(place, "It is a turn without a `message`.")
            continue
        session, folder = str(line.get("sessionId") or path.stem), str(line.get("cwd") or "")
        if conversation is None or conversation.session != session:
            conversation = Conversation("claude-code", session, None, bool(conversation and conversation.knows_private))
        text, root, at = _speech(message.get("content")), root or folder, line.get("timestamp") or at
        if text and message.get("model") != "<synthetic>":
            yield from gate.through(
                place, (root, folder), conversation.add(role, text, at, project_of(root), line.get("uuid"))
            )


def _claude_speech(line: dict[str, Any]) -> tuple[Role | None, object]:
    """A prompt that is typed while the model works is logged as an attachment."""
    attached = _object(line.get("attachment"))
    if attached.get("type") == "queued_command" and attached.get("commandMode", "prompt") == "prompt":
        return "prompt", {"content": attached.get("prompt")}
    return _ROLES.get(str(line.get("type"))), line.get("message")


def read_codex(path: Path, job: Job) -> Iterator[Record]:
    """Speech is logged up to three times. The model's input has what Codex injects, so it is the last resort."""
    announced = any('"user_message"' in line or '"UserMessage"' in line for line in _codex_lines(path, job))
    conversation, root, folder, turn = Conversation("codex", path.name.partition(".")[0]), "", "", None
    last, forms, gate = ("", ""), set[str](), _Gate(job)
    for found in json_objects(path, _codex_lines(path, job), job):
        if isinstance(found, Bad):
            yield found
            continue
        place, line = found
        payload = _object(line.get("payload", line))
        if line.get("type") == "session_meta" and not root:
            if "subagent" in _object(payload.get("source")):
                return
            conversation = Conversation("codex", str(payload.get("id") or conversation.session))
        folder = str(payload.get("cwd") or folder) if line.get("type") in ("session_meta", "turn_context") else folder
        root, turn = root or folder, payload.get("turn_id") or turn
        form, role, text = _codex_speech(payload)
        if role is None or not text or (announced and (form, role) == ("message", "prompt")):
            continue
        repeated = (role, text) == last and form not in forms
        last, forms = (role, text), {form, *(forms if repeated else ())}
        if not repeated:
            at = line.get("timestamp") or modified(path).isoformat()
            log_id = f"{turn or line.get('timestamp') or place} {role} {text}"
            yield from gate.through(place, (root, folder), conversation.add(role, text, at, project_of(root), log_id))


def _codex_speech(payload: dict[str, Any]) -> tuple[str, Role | None, str]:
    match form := str(payload.get("type")):
        case "user_message" | "agent_message":
            return form, _ROLES[form], _speech(payload.get("message"))
        case "item_completed":
            item = _object(payload.get("item"))
            return form, _ROLES.get(str(item.get("type"))), _speech(item.get("content") or item.get("text"))
        case "message":
            return form, _ROLES.get(str(payload.get("role"))), _speech(payload.get("content"))
    return form, None, ""


def _codex_lines(path: Path, job: Job) -> Iterator[str]:
    if path.suffix != ".zst":
        yield from lines_of(path, job)
        return
    try:
        with zstd.open(path, "rt", encoding=job.encoding, errors="surrogateescape") as file:
            yield from file
    except (zstd.ZstdError, EOFError) as error:
        raise ValueError(f"It cannot be unpacked: {error}") from None


class _Gate:
    """What a model has read stays with it, so a log is left out from its first turn in an excluded folder."""

    def __init__(self, job: Job) -> None:
        self._job, self._closed = job, False

    def through(self, place: str, folders: tuple[str, str], made: list[dict[str, Any]]) -> Iterator[Record]:
        self._closed = self._closed or any(map(self._job.exclusions.covers, filter(None, folders)))
        private = self._job.is_private(False)
        if self._closed:
            yield _EXCLUDED
        else:
            yield from events(place, ({**event, "private": event["private"] or private} for event in made))


def _speech(content: object) -> str:
    blocks = content if isinstance(content, list) else [{"type": "text", "text": content}]
    texts = (block.get("text") for block in map(_object, blocks) if str(block.get("type")).lower().endswith("text"))
    said = "\n".join(text for text in texts if isinstance(text, str) and not text.startswith(_NOT_TYPED))
    return " ".join(command.groups()) if (command := _COMMAND.search(said)) else spoken(said)


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
