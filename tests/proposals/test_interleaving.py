"""Several people push, propose and decide at once. Each edit fills a slot of its own, so every one must survive."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

PAGES, SLOTS, STEPS = ("a.md", "b.md"), 20, 9


class Teammate:
    def __init__(self, caller, seed, slots):
        self.caller, self.dice, self.slots = caller, random.Random(seed), slots
        self.checkout, self.edits, self.proposed = caller.clone("platform"), set(), {}

    def work(self):
        for _ in range(STEPS):
            self.dice.choice([self.edit, self.propose, self.propose_by_file, self.decide, self.decide_by_file])()
        self.sync()

    def filled(self, read):
        path, slot = self.slots.pop()
        return path, read(path).replace(f"empty {slot}\n", f"filled {slot}\n"), (path, slot)

    def sync(self):
        for _ in range(50):
            # A file that two people decided on is a conflict, which a person settles by taking the deletion.
            if self.checkout.attempt("pull", "--no-rebase", "--no-edit").returncode:
                conflicts = self.checkout.git("diff", "--name-only", "--diff-filter=U").split()
                assert all(path.startswith("proposals/") for path in conflicts)
                self.checkout.commit(dict.fromkeys(conflicts))
            if self.checkout.attempt("push").returncode == 0:
                return
        raise AssertionError("The push never went through.")

    def edit(self):
        path, content, edit = self.filled(self.checkout.read)
        self.checkout.commit({path: content})
        self.edits.add(edit)
        if self.dice.random() < 0.6:
            self.sync()

    def propose(self):
        base = self.caller("pages.get", vault="platform", path=PAGES[0])["commit"]
        path, content, edit = self.filled(
            lambda path: self.caller("pages.get", vault="platform", path=path, commit=base)["content"]
        )
        self.caller("proposals.create", team="platform", path=path, content=content, base=base, summary=str(edit))
        self.proposed[str(edit)] = edit

    def propose_by_file(self):
        self.sync()
        path, content, edit = self.filled(self.checkout.read)
        self.checkout.commit({f"proposals/{edit[1]}{path}": f'---\ntarget: {path}\nsummary: "{edit}"\n---\n{content}'})
        self.proposed[str(edit)] = edit

    def decide(self):
        if waiting := self.caller.listed("proposals.list", team="platform", state="open"):
            proposal = self.dice.choice(waiting)
            verb = self.dice.choice(["approve", "approve", "reject"])
            reply = self.caller.post(f"proposals.{verb}", {"id": proposal["id"], "revision": proposal["revision"]})
            assert reply.status_code == 200 or "needs an open proposal" in reply.text

    def decide_by_file(self):
        self.sync()
        if files := sorted(self.checkout.folder.glob("proposals/2030-*.md")):
            file = self.dice.choice(files)
            self.checkout.commit(
                {f"proposals/{file.name}": file.read_text().replace("status: open", "status: approved")}
            )
            self.sync()


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "at_once"), [(1, 1), (2, 3)])
def test_every_pushed_and_every_approved_edit_is_in_the_vault_and_no_other(campus, seed, at_once):
    for path in PAGES:
        content = "".join(f"empty {slot}\n\n-\n\n" for slot in range(SLOTS))
        campus.sam("pages.put", vault="platform", path=path, content=content)
    slots = random.Random(seed).sample([(path, slot) for path in PAGES for slot in range(SLOTS)], 3 * STEPS)
    people = (campus.sam, campus.mia, campus.rita)
    for person in people:
        campus.sam("members.set", team="platform", email=person.email, role="steward")
    team = [Teammate(person, 10 * seed + number, slots[number::3]) for number, person in enumerate(people)]
    with ThreadPoolExecutor(at_once) as pool:
        list(pool.map(Teammate.work, team))

    proposed = {summary: edit for mate in team for summary, edit in mate.proposed.items()}
    states = {each["summary"]: each["state"] for each in campus.sam.listed("proposals.list", team="platform")}
    assert states.keys() == proposed.keys()
    approved = {proposed[summary] for summary, state in states.items() if state == "approved"}
    final = campus.sam.clone("platform")
    filled = {(path, slot) for path, slot in slots if f"filled {slot}\n" in final.read(path)}
    assert filled == approved.union(*(mate.edits for mate in team)) != set()
    assert len(list(final.folder.glob("proposals/*.md"))) == list(states.values()).count("open")
    assert all(campus.sam("pages.get", vault="platform", path=path)["content"] == final.read(path) for path in PAGES)
