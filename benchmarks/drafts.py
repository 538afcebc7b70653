"""How often a decision leads to a draft for the right page, without a model, and to a job that shows that page.

Each line of the cases file is a JSON object with the `decision`. If the decision makes a page wrong, the object also
has that `page`, the `stale` texts that must go, and `wanted` patterns that the added lines must match.
"""

import argparse
import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

from benchmarks.server import Caller, run_server

TEAM = "platform"

Case = dict[str, Any]


def prepare(admin: Caller, vault: Path, decisions: list[str]) -> None:
    """Create a team with the vault's pages, record the decisions, and run the routine until it drafts no more."""
    admin("teams.create", slug=TEAM, name="Platform", steward="admin@example.edu", template=False)
    for page in sorted(vault.rglob("*.md")):
        admin("pages.put", vault=TEAM, path=page.relative_to(vault).as_posix(), content=page.read_bytes().decode())
    admin.record([{"text": decision, "type": "decision"} for decision in decisions])
    admin.wait_until_indexed()
    while "Drafted," in admin("routines.run", name="draft-proposals")["text"]:
        pass


def judge(case: Case, drafts: list[dict[str, Any]]) -> str:
    """Return what became of a case, given its drafts as proposals.get returns them."""
    if not case["page"]:
        return "needs no change: drafted" if drafts else "needs no change: silent"
    if not drafts:
        return "needs a change: silent"
    draft = next((draft for draft in drafts if draft["path"] == case["page"]), None)
    if draft is None:
        return "needs a change: wrong page"
    added = "\n".join(line for line in draft["diff"].splitlines() if line.startswith("+"))
    is_stale = any(text in draft["content"] for text in case["stale"])
    has_wanted = all(re.search(pattern, added, re.IGNORECASE) for pattern in case["wanted"])
    return "needs a change: mended" if has_wanted and not is_stale else "needs a change: right page, not mended"


def score_drafts(person: Caller, cases: list[Case]) -> None:
    """Print each case's outcome with the lines that its drafts change, and then the totals."""
    entries = person("proposals.list", team=TEAM, state="draft", limit=1000)["items"]
    drafts = [person("proposals.get", id=entry["id"]) for entry in entries]
    outcomes: Counter[str] = Counter()
    for case in cases:
        own_drafts = [draft for draft in drafts if draft["source"]["text"] == case["decision"]]
        outcome = judge(case, own_drafts)
        outcomes[outcome] += 1
        print(f"[{outcome}] {case['decision']}")
        for draft in own_drafts:
            changed_lines = [line for line in draft["diff"].splitlines() if line.startswith(("+", "-"))]
            print("", draft["path"], *changed_lines, sep="\n    ")
    for outcome, count in sorted(outcomes.items()):
        print(f"{count:3} {outcome}")


def score_jobs(agent: Caller, cases: list[Case]) -> None:
    """Claim every `revise` job, and print how many show the right page, and how many its stale text too."""
    inputs = {}
    while (job := agent("model_jobs.claim", kind="revise"))["id"]:
        inputs[job["input"]["decision"]["text"]] = job["input"]
    changing_cases = [case for case in cases if case["page"]]
    with_page = 0
    with_text = 0
    for case in changing_cases:
        pages = inputs[case["decision"]]["pages"]
        shown = ["\n".join(page["excerpts"]) for page in pages if page["page"] == f"{TEAM}/{case['page']}"]
        has_text = bool(shown) and all(text in shown[0] for text in case["stale"])
        with_page += bool(shown)
        with_text += has_text
        if not has_text:
            print(f"[job lacks the {'text' if shown else 'page'}] {case['decision']}")
    mean_chars = sum(len(json.dumps(each)) for each in inputs.values()) // len(inputs)
    print(f"Of {len(changing_cases)} jobs, {with_page} show the page and {with_text} its stale text.")
    print(f"An input has {mean_chars:,} characters on average.")


def main() -> None:
    """Run the benchmark on a folder of pages and a file of cases."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vault", type=Path)
    parser.add_argument("cases", type=Path)
    arguments = parser.parse_args()
    cases = [json.loads(line) for line in arguments.cases.read_text(encoding="utf-8").splitlines()]
    with run_server() as server:
        admin = server.admin
        prepare(admin, arguments.vault, [case["decision"] for case in cases])
        score_drafts(admin, cases)
        score_jobs(Caller(admin.port, admin("tokens.create", name="reader", kind="agent")["token"]), cases)


if __name__ == "__main__":
    main()
