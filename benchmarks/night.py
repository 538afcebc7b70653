"""A night's routines for 100 people and for 1,000, without a model, and search meanwhile beside search at rest."""

import argparse
import random
import sqlite3
import statistics
import time
from collections.abc import Callable
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks import locomo
from benchmarks.scale import events_like
from benchmarks.served import Caller, served

_NIGHT = ("evening-wrap", "retrospective", "draft-proposals", "consolidate")
_EVENTS_EACH, _TEAM = 20, 10


def p95(person: Caller, questions: list[str], go_on: Callable[[int], bool]) -> float:
    times: list[float] = []
    while go_on(len(times)):
        started = time.perf_counter()
        person("recall.search", query=questions[len(times) % len(questions)])
        times.append(time.perf_counter() - started)
        time.sleep(0.25)
    return 1000 * statistics.quantiles(times, n=20)[-1]


def night(count: int, samples: list[locomo.Conversation]) -> float:
    turns = [turn for sample in samples for turn in sample.turns.values()]
    questions = random.Random(0).sample([question for sample in samples for question, _ in sample.questions], 200)
    with served(embedding_model="off") as server, closing(sqlite3.connect(server.data / "quadrangle.db", 60)) as db:
        admin = server.admin
        admin.record(events_like(turns, 1500, 0))
        for number in range(count):
            person, team = admin.invite(f"person{number}"), f"team{number // _TEAM}"
            if number % _TEAM == 0:
                admin("teams.create", slug=team, name=team, steward="admin@example.edu", template=False)
                admin("pages.put", vault=team, path="VPN.md", content="Restart the client.\n")
            admin("members.set", team=team, email=f"person{number}@example.edu", role="member")
            today = [{"text": event["text"]} for event in events_like(turns[:200], _EVENTS_EACH - 1, number)]
            person.record([*today, {"text": f"We decided to renew the VPN lease every {number} hours."}])
        while db.execute("SELECT count(DISTINCT person_id) FROM routines").fetchone()[0] <= count:
            time.sleep(1)
        at_rest = p95(admin, questions, lambda done: done < 100)

        # The server keeps the real time, so the night is brought forward instead.
        tick = (datetime.now(UTC) - timedelta(minutes=1)).strftime("%Y-%m-%d %H:%M:%S.000000")
        with db:
            db.execute("UPDATE routines SET next_at = NULL")
            due = db.execute(f"UPDATE routines SET next_at = ? WHERE name IN {_NIGHT}", [tick]).rowcount
        ended, started = "SELECT count(*) FROM runs WHERE outcome <> 'waiting'", time.perf_counter()
        busy = p95(admin, questions, lambda _: db.execute(ended).fetchone()[0] < due)
        seconds = time.perf_counter() - started
        assert db.execute("SELECT DISTINCT outcome FROM runs").fetchall() == [("ok",)]
    print(f"{count:,} people, {due:,} runs: {seconds:.0f} s; ", end="")
    print(f"search p95 {busy:.0f} ms, {busy / at_rest:.2f} times that at rest", flush=True)
    return seconds / count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--locomo", type=Path, required=True, help="LoCoMo's JSON file, for sentences and questions")
    parser.add_argument("--people", type=int, nargs="+", default=[100, 1000])
    arguments = parser.parse_args()
    each = [night(count, locomo.read(arguments.locomo)) for count in arguments.people]
    print(f"For each person, the last takes {each[-1] / each[0]:.2f} times as long as the first")


if __name__ == "__main__":
    main()
