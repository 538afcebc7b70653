"""One person's search as their store grows tenfold twice, and beside a hundred other people's stores."""

import argparse
import random
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from benchmarks import locomo
from benchmarks.served import Caller, median_milliseconds, served

_TURNS_IN_A_SESSION = 25


def events_like(turns: list[dict[str, Any]], count: int, seed: int) -> list[dict[str, Any]]:
    """Each joins two real sentences. So every word gets commoner with the store, the hard case for search."""
    sentences = [each for turn in turns for each in re.split(r"(?<=[.!?]) ", turn["text"].partition(": ")[2])]
    dice, start = random.Random(seed), datetime(2022, 1, 1, tzinfo=UTC)
    return [
        {
            "text": " ".join(dice.sample(sentences, 2)),
            "actor": dice.choice(turns)["actor"],
            "session": f"{seed}-{number // _TURNS_IN_A_SESSION}",
            "at": (start + timedelta(days=730) * number / count).isoformat(),
        }
        for number in range(count)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--locomo", type=Path, required=True, help="LoCoMo's JSON file, for sentences and questions")
    parser.add_argument("--sizes", type=int, nargs="+", default=[1500, 15_000, 150_000])
    parser.add_argument("--each-other", type=int, default=1500, help="events in each of the 100 other stores")
    arguments = parser.parse_args()
    samples = locomo.read(arguments.locomo)
    turns = [turn for sample in samples for turn in sample.turns.values()]
    questions = random.Random(0).sample([question for sample in samples for question, _ in sample.questions], 200)

    def timed(person: Caller, operation: str = "recall.search", field: str = "query") -> float:
        return median_milliseconds(lambda question: person(operation, **{field: question}), questions)

    with served() as server:
        small = server.admin.invite("small")
        small.record(events_like(turns, arguments.sizes[0], 0))
        small.settle()
        alone = timed(small)
        others = [server.admin.invite(f"other{number}") for number in range(100)]
        for number, other in enumerate(others):
            other.record(events_like(turns, arguments.each_other, 1000 + number))
        for other in others:
            other.settle()
        beside = timed(small)
        print(f"{arguments.sizes[0]:,} events: {alone:.1f} ms alone, {beside:.1f} ms beside 100 stores", end="")
        print(f" of {arguments.each_other:,} ({beside / alone:.2f} times)", flush=True)
    with served() as server:
        growing, held, earlier = server.admin.invite("growing"), 0, None
        for size in arguments.sizes:
            growing.record(events_like(turns, size - held, size))
            growing.settle()
            held, now = size, timed(growing)
            print(f"{size:,} events: search {now:.1f} ms ({now / (earlier or now):.2f} times the last)", end="")
            print(f", context {timed(growing, 'context.get', 'prompt'):.1f} ms", end="")
            print(f", graph {median_milliseconds(growing, ['graph.get'] * 3):.0f} ms", end="")
            print(f", peak memory {server.peak_megabytes():.0f} MB", flush=True)
            earlier = now


if __name__ == "__main__":
    main()
