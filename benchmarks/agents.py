"""The prompt hook as a whole process beside a bare Python, and importing ten times as many events."""

import argparse
import json
import os
import random
import socket
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks import locomo
from benchmarks.scale import events_like
from benchmarks.served import Caller, served, taking_turns

_COMMAND = str(Path(sysconfig.get_path("scripts")) / "quadrangle")
_PROMPTS_IN_A_SESSION = 10
# A child's own peak would include this process's, from before it was replaced.
_WITH_PEAK = (
    "import atexit, re, sys; from quadrangle.__main__ import main; "
    "atexit.register(lambda: print(re.search(r'VmHWM:\\s+(\\d+)', open('/proc/self/status').read())[1])); main()"
)


def environment(home: Path, port: int, token: str) -> dict[str, str]:
    address = {"QUADRANGLE_URL": f"http://127.0.0.1:{port}", "QUADRANGLE_TOKEN": token}
    return {"PATH": os.environ["PATH"], "HOME": str(home), **address}


def time_hooks(home: Path, events: list[dict[str, Any]], prompts: list[str]) -> None:
    with served() as server, socket.create_server(("127.0.0.1", 0)) as silent:
        server.admin.record(events)
        server.admin.settle()
        variables = environment(home, server.admin.port, server.admin.token)
        subprocess.run([_COMMAND, "connect", "claude-code", "--yes"], env=variables, check=True, capture_output=True)
        [group] = json.loads((home / ".claude/settings.json").read_text())["hooks"]["UserPromptSubmit"]
        command, answers = group["hooks"][0]["command"].split(), []

        def fire(event: str, number: int, command: list[str] = command, variables: dict[str, str] = variables) -> bytes:
            session, text = (
                str(number // _PROMPTS_IN_A_SESSION),
                "prompt" if "Prompt" in event else "last_assistant_message",
            )
            feed = json.dumps({"hook_event_name": event, "session_id": session, "cwd": "/atlas", text: prompts[number]})
            return subprocess.run(command, input=feed.encode(), env=variables, check=True, capture_output=True).stdout

        python, prompt, stop = taking_turns(
            [
                lambda _: subprocess.run([sys.executable, "-c", "pass"], env=variables, check=True),
                lambda number: answers.append(fire("UserPromptSubmit", number)),
                lambda number: fire("Stop", number),
            ],
            range(len(prompts)),
        )
        print(
            f"Python {python:.0f} ms; the prompt hook {prompt:.0f} ms, {prompt - python:.0f} more; Stop {stop:.0f} ms"
        )
        print(f"{sum(map(bool, answers))} of {len(answers)} prompts got context, from {len(events):,} events")
        away = environment(home, silent.getsockname()[1], "qda_none")
        [unanswered] = taking_turns([lambda number: fire("UserPromptSubmit", number, command[:3], away)], range(5))
        print(f"With a server that never answers: {unanswered:.0f} ms")


def time_import(home: Path, person: Caller, events: list[dict[str, Any]]) -> tuple[float, float]:
    """Seconds, and the importer's peak memory in megabytes."""
    file = home / "events.jsonl"
    file.write_text("".join(f"{json.dumps(event)}\n" for event in events))
    command, started = [sys.executable, "-c", _WITH_PEAK, "import", "jsonl", str(file), "--json"], time.perf_counter()
    printed = subprocess.check_output(
        command, env=environment(home, person.port, person.token), stderr=subprocess.DEVNULL
    )
    report, peak = printed.splitlines()
    assert json.loads(report)["stored"] == len(events), report
    return time.perf_counter() - started, int(peak) * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--locomo", type=Path, required=True, help="LoCoMo's JSON file, for sentences and questions")
    parser.add_argument("--remembered", type=int, default=1500, help="events in the store that the hook searches")
    parser.add_argument("--sizes", type=int, nargs="*", default=[15_000, 150_000], help="events to import")
    arguments = parser.parse_args()
    samples = locomo.read(arguments.locomo)
    turns = [turn for sample in samples for turn in sample.turns.values()]
    prompts = random.Random(0).sample([question for sample in samples for question, _ in sample.questions], 60)
    with tempfile.TemporaryDirectory() as folder:
        time_hooks(Path(folder), events_like(turns, arguments.remembered, 0), prompts)
        times = []
        for size in arguments.sizes:
            with served() as server:
                seconds, peak = time_import(Path(folder), server.admin, events_like(turns, size, 0))
                times.append(seconds)
                print(f"{size:,} events: {seconds:.0f} s ({seconds / times[0]:.1f} times the first), ", end="")
                print(f"importer {peak:.0f} MB, server {server.peak_megabytes():.0f} MB", flush=True)


if __name__ == "__main__":
    main()
