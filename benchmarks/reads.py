"""Measures what a receipt, and the watch for private content, add to an agent's read. The notes are generated."""

import time
from functools import partial
from typing import Any

from benchmarks.server import Caller, run_server
from benchmarks.timing import time_interleaved

EVENT_COUNT = 2000
ROUNDS = 60
READS: list[tuple[str, dict[str, Any]]] = [
    ("memory.list", {"limit": 1}),
    ("memory.list", {"limit": 100}),
    ("pages.get", {"vault": "me", "path": "Plan.md"}),
    ("graph.get", {}),
    ("recall.search", {"query": "project 7"}),
]


def create_agent(person: Caller, *, private: bool) -> Caller:
    """Return a caller with a new agent token of the person's."""
    return Caller(person.port, person("tokens.create", name="Agent", kind="agent", private=private)["token"])


def measure_medians(callers: list[Caller], operation: str, fields: dict[str, Any]) -> list[float]:
    """Return each caller's median milliseconds for a read."""
    actions = [partial(_read, caller, operation) for caller in callers]
    return time_interleaved(actions, [fields] * ROUNDS)


def _read(caller: Caller, operation: str, fields: dict[str, Any]) -> None:
    """Make one read."""
    caller(operation, **fields)


def main() -> None:
    """Print each read's time for a person, and the ratios for an agent without and with private access."""
    with run_server(embedding_model="off") as server:
        person = server.admin
        person.record([{"text": f"Note {number} on [[Project {number % 40}]]."} for number in range(EVENT_COUNT)])
        person("pages.put", vault="me", path="Plan.md", content="# Plan\n\nSee [[Project 7]].\n")
        while person("extraction.status")["pending"]:
            time.sleep(1)
        callers = [person, create_agent(person, private=False), create_agent(person, private=True)]
        for operation, fields in READS:
            own, ordinary, trusted = measure_medians(callers, operation, fields)
            print(f"{operation} {fields}: {own:.1f} ms, x{ordinary / own:.2f}, x{trusted / own:.2f}")
        assert not callers[-1]("me.get")["has_read_private"], "the memory has nothing private"


if __name__ == "__main__":
    main()
