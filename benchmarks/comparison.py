"""Quadrangle over HTTP beside mem0 and Basic Memory in their own processes, on one conversation, in one run."""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks import locomo
from benchmarks.quality import turn_finder
from benchmarks.served import median_milliseconds, served

_BATCHED = 5000


def peer(python: Path, script: str, conversation: locomo.Conversation) -> dict[str, Any]:
    turns = {label: turn["text"] for label, turn in conversation.turns.items()}
    with tempfile.TemporaryDirectory() as folder:
        task, result = Path(folder) / "task.json", Path(folder) / "result.json"
        task.write_text(json.dumps({"turns": turns, "questions": [question for question, _ in conversation.questions]}))
        command = [python.absolute(), Path(__file__).with_name("peers") / script, task, result]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        measured = json.loads(result.read_bytes())
    return {**measured, "recall": mean(conversation.recalls(measured["found"].__getitem__))}


def quadrangle(conversation: locomo.Conversation) -> dict[str, Any]:
    turns = list(conversation.turns.values())
    with served() as server:
        find = turn_finder(server.admin.invite("reader"), conversation)
        search = median_milliseconds(find, (question for question, _ in conversation.questions))
        recall = mean(conversation.recalls(find))
        writer = server.admin.invite("writer")
        write = median_milliseconds(lambda turn: writer("memory.record", events=[turn]), turns)
        writer.settle()
        start = time.perf_counter()
        server.admin.invite("importer").record([turns[number % len(turns)] for number in range(_BATCHED)])
        return {"recall": recall, "search": search, "write": write, "batched": _BATCHED / (time.perf_counter() - start)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--locomo", type=Path, required=True, help="LoCoMo's JSON file")
    parser.add_argument("--mem0", type=Path, help="the python of an environment that has mem0")
    parser.add_argument("--basic-memory", type=Path, help="the python of an environment that has Basic Memory")
    arguments = parser.parse_args()
    conversation = locomo.read(arguments.locomo)[0]
    ours = quadrangle(conversation)
    print(f"{len(conversation.turns)} turns, {len(conversation.questions)} questions")
    print("Quadrangle: recall@10 {recall:.3f}, search {search:.1f} ms, write {write:.1f} ms".format(**ours), end="")
    print(f", in batches {ours['batched']:.0f} events/s", flush=True)
    for name in ("mem0", "basic_memory"):
        if python := getattr(arguments, name):
            theirs = peer(python, f"with_{name}.py", conversation)
            print(name + ": recall@10 {recall:.3f}, search {search:.1f} ms, write {write:.1f} ms".format(**theirs))
            ratios = (
                ours["search"] / theirs["search"],
                ours["write"] / theirs["write"],
                ours["batched"] * theirs["write"],
            )
            print(
                f"  ours to theirs: search {ratios[0]:.2f}, write {ratios[1]:.2f}, batched rate {ratios[2] / 1000:.0f}"
            )


if __name__ == "__main__":
    main()
