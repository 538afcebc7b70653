"""Reads LoCoMo (Maharana and others, 2024; CC BY-NC 4.0), which you download yourself. Its authors labelled it."""

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

_ADVERSARIAL = 5


@dataclass(frozen=True)
class Conversation:
    """`turns` has an event for each turn's label, and `questions` the labels of each question's evidence."""

    turns: dict[str, dict[str, Any]]
    questions: list[tuple[str, set[str]]]

    def recalls(self, search: Callable[[str], Iterable[str]]) -> list[float]:
        """For each question, the share of its evidence among the labels that `search` returns."""
        return [len(evidence.intersection(search(question))) / len(evidence) for question, evidence in self.questions]


def read(file: Path) -> list[Conversation]:
    return [_conversation(sample) for sample in json.loads(file.read_bytes())]


def _conversation(sample: dict[str, Any]) -> Conversation:
    sessions, turns = sample["conversation"], {}
    for session in sorted((name for name in sessions if re.fullmatch(r"session_\d+", name)), key=lambda n: int(n[8:])):
        at = datetime.strptime(sessions[f"{session}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
        for turn in sessions[session]:
            text = f"{turn['speaker']}: {turn['text']}"
            text += f" [photo: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
            turns[turn["dia_id"]] = {"text": text, "at": at.isoformat(), "actor": turn["speaker"], "session": session}
    asked = [each for each in sample["qa"] if each["category"] != _ADVERSARIAL]
    cited = [turns.keys() & re.findall(r"D\d+:\d+", " ".join(each.get("evidence", []))) for each in asked]
    return Conversation(
        turns, [(each["question"], labels) for each, labels in zip(asked, cited, strict=True) if labels]
    )
