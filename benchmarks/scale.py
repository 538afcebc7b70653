"""One person's search as their store grows tenfold twice, and beside a hundred other people's stores."""

import argparse
import random
import re
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from benchmarks import locomo
from benchmarks.served import Caller, Served, served, taking_turns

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


def report(stores: dict[str, tuple[Served, Caller]], questions: list[str]) -> None:
    people = [person for _, person in stores.values()]
    searches = taking_turns([lambda query, p=p: p("recall.search", query=query) for p in people], questions)
    contexts = taking_turns([lambda prompt, p=p: p("context.get", prompt=prompt) for p in people], questions)
    graphs = taking_turns(people, ["graph.get"] * 3)
    for (name, (server, _)), search, context, graph in zip(stores.items(), searches, contexts, graphs, strict=True):
        print(f"{name}: search {search:.1f} ms ({search / searches[0]:.2f} times the first), ", end="")
        print(f"context {context:.1f} ms, graph {graph:.0f} ms, peak memory {server.peak_megabytes():.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--locomo", type=Path, required=True, help="LoCoMo's JSON file, for sentences and questions")
    parser.add_argument("--sizes", type=int, nargs="+", default=[1500, 15_000, 150_000])
    parser.add_argument("--each-other", type=int, default=1500, help="events in each of the 100 other stores")
    arguments = parser.parse_args()
    samples = locomo.read(arguments.locomo)
    turns = [turn for sample in samples for turn in sample.turns.values()]
    questions = random.Random(0).sample([question for sample in samples for question, _ in sample.questions], 200)
    cases = {f"{size:,} events": [size] for size in arguments.sizes}
    cases[f"{arguments.sizes[0]:,} events beside 100 stores"] = [arguments.sizes[0], *[arguments.each_other] * 100]
    with ExitStack() as running:
        stores, everyone = {}, []
        for name, sizes in cases.items():
            server = running.enter_context(served())
            people = [server.admin.invite(f"person{number}") for number in range(len(sizes))]
            for number, (person, size) in enumerate(zip(people, sizes, strict=True)):
                person.record(events_like(turns, size, number))
            stores[name], everyone = (server, people[0]), everyone + people
        for person in everyone:
            person.settle()
        report(stores, questions)


if __name__ == "__main__":
    main()
