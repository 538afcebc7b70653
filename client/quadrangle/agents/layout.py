"""Keeps a settings file as its owner wrote it. Libraries that promise that still drop comments and respell values."""

from collections.abc import Callable
from difflib import SequenceMatcher


def like_old(old: str, new: str, means_the_same: Callable[[str], bool]) -> str:
    """`new`, with each difference from `old` undone that makes none to the settings, and with every comment."""
    before, after = (f"{text.rstrip()}\n".lstrip("\n").splitlines(keepends=True) for text in (old, new))
    runs = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    parts = ["".join(after[start:end]) for *_, start, end in runs]
    for number, (kind, start, end, _, _) in enumerate(runs):
        if kind == "equal":
            continue
        was, written = before[start:end], parts[number]
        comments = "".join(line for line in was if line.lstrip().startswith("#") and line not in after)
        for attempt in ("".join(was), *([written + comments] if comments else ())):
            if means_the_same("".join([*parts[:number], attempt, *parts[number + 1 :]])):
                parts[number] = attempt
                break
    return "".join(parts)
