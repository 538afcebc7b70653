import base64
import json
from datetime import timedelta
from operator import itemgetter

import pytest

from memory.provenance import hash_quote
from quadrangle import Client, full_export, full_import
from tests.support.extraction import BUDGET_MEETING, do_job, extract, meet, note, texts
from tests.support.rhythm import meeting, run
from tests.support.server import Server

pytestmark = pytest.mark.slow


def summarize_memory(person):
    """Return what the person would notice of their memory, without ids, which differ between servers."""
    events_by_id = {event["id"]: event for event in person.listed("memory.list")}
    facts = []
    for fact in person.listed("facts.list", history=True):
        evidence_texts = [events_by_id[event_id]["text"] for event_id in fact["evidence"]]
        facts.append((fact["value"], fact["valid_from"], fact["locked"], evidence_texts))
    return {
        "events": list(map(itemgetter("text", "at", "agent", "private", "attachment"), events_by_id.values())),
        "facts": sorted(facts),
        "disputes": len(person.listed("facts.list", disputed=True)),
        "tasks": list(map(itemgetter("text", "state"), person.listed("tasks.list"))),
        "routines": list(map(itemgetter("name", "schedule", "enabled"), person.listed("routines.list"))),
        "history": person.clone("me").git("log", "--format=%H"),
        "settings": itemgetter("time_zone", "zones")(person("me.get")),
    }


def test_an_export_arrives_whole_on_another_server_and_a_second_import_adds_nothing(
    campus, server, quadrangle, home, screener
):
    mia = campus.mia
    agent = mia.agent(name="Scout")
    [event_id] = agent("memory.record", events=[{"text": "Zoë moved to Elm"}])["ids"]
    mia("memory.record", events=[{"text": "A secret wish", "private": True}])
    agent("attachments.add", name="plan.txt", content=base64.b64encode(b"The kestrel plan").decode())
    meeting(mia, "Stand-up", "Mia Lindqvist: I'll order the cable by Friday.")
    [turn] = mia.listed("memory.list", source="transcript")
    mia("memory.record", events=[{"text": "A cable is coming", "type": "recap", "data": {"quotes": [turn["id"]]}}])
    run(mia, "meeting-debrief")
    for year, value in ((2028, "Oak"), (2029, "Elm")):
        agent(
            "facts.set",
            subject="Zoë",
            predicate="desk",
            value=value,
            evidence=[event_id],
            valid_from=f"{year}-01-01T00:00:00Z",
        )
    for author, value in ((mia, "tea"), (agent, "coffee")):
        author("facts.set", subject="Me", predicate="drinks", value=value)
    mia.clone("me").commit({"Diary.md": "One\r\n", "loose.png": b"\x89PNG"}).commit({"Diary.md": "Two\r\n"}).push()
    mia("routines.create", name="watch", schedule="0 8 * * 1", prompt="Vendors")
    mia("routines.update", name="self-check", enabled=False)
    mia("me.update", time_zone="Asia/Tokyo")
    mia("zones.set", vault="me", zones=["on-prem"])
    assert "1 attachments and 2 commits" in quadrangle(mia, "export", "--to", home / "my data")

    with Server(home / "other", None, screener) as other:
        new_account = other.organization("west")
        assert "no rows.jsonl" in quadrangle(new_account, "import", "export", home, status=1)
        for _ in range(2):
            assert "These do not move: team memberships" in quadrangle(
                new_account, "import", "export", home / "my data"
            )
            assert summarize_memory(new_account) == summarize_memory(mia)
        assert [token["kind"] for token in new_account.listed("tokens.list")] == ["human"]
        [turn] = new_account.listed("memory.list", source="transcript")
        assert len(new_account("memory.forget", id=turn["id"])["events"]) == 2


@pytest.fixture
def new_account(home, screener):
    """Yield a person with another name, on another server."""
    with Server(home / "other", None, screener) as other:
        yield other.organization("west")


@pytest.fixture
def export(campus, home):
    """Return a function that exports a person's memory to a new folder, and returns that folder."""

    def write_folder(person=campus.mia):
        folder = home / f"export {len(list(home.glob('export *')))}"
        full_export.export_to_folder(Client(person.server.url, person.token), folder)
        return folder

    return write_folder


def load(person, folder):
    """Import an export folder, let the server's own extraction finish, and return the import's result."""
    result = full_import.import_from_folder(Client(person.server.url, person.token), folder)
    extract(person.server)
    return result


def rewrite_rows(folder, change):
    """Replace each record of an export with what `change` makes of its table and its row, unless that is None."""
    path = folder / full_export.ROWS_FILE
    records = [change(**json.loads(line)) for line in path.read_text().splitlines()]
    path.write_text("".join(f"{json.dumps(record)}\n" for record in records if record))


def summarize_items(person):
    """Return the person's decisions, commitments and facts, without what differs between servers."""
    lists = [("facts.list", {"history": True})]
    for operation in ("decisions.list", "commitments.list"):
        lists += [(operation, {}), (operation, {"status": "dismissed"})]
    summaries = []
    for operation, filters in lists:
        for item in person.listed(operation, **filters):
            summary = {name: value for name, value in item.items() if name not in ("id", "revision")}
            for name in summary.keys() & {"evidence", "done_evidence", "quotes"}:
                summary[name] = [entry["quote"] if isinstance(entry, dict) else "cited" for entry in item[name]]
            summaries.append({**summary, "replaced_by": bool(item.get("replaced_by"))})
    return sorted(summaries, key=json.dumps)


@pytest.fixture
def reader(campus):
    """Return Mia, whose agent has read two meetings and not a third, and who has reviewed some of what it found."""
    mia = campus.mia
    agent = mia.agent(name="Scout")
    meet(mia, "budget", *BUDGET_MEETING, "Mia Lindqvist: I'll order the cable by Friday.", days_ago=3)
    do_job(
        agent,
        decisions=[
            {"text": "The tansy contract ends.", "quotes": ["we are not renewing it"]},
            {"text": "The greenhouse lease runs for 25 months.", "quotes": ["run for twenty five months"]},
            {"text": "The budget is 40,000.", "quotes": ["the budget is 40,000"]},
        ],
        commitments=[{"text": "Order the cable.", "owner": "Mia Lindqvist", "quotes": ["order the cable"]}],
        facts=[{"subject": "Cleo Marsh", "predicate": "desk", "value": "Elm 12", "quotes": ["I sit in Elm 12"]}],
        entities=[{"name": "Cleo Marsh", "kind": "person", "quotes": ["I sit in Elm 12"]}],
    )
    contract, lease, budget = (find_decision(mia, word) for word in ("tansy", "lease", "budget"))
    [cable] = mia.listed("commitments.list")
    meet(mia, "later", "Ben Ruiz: The lease is twelve months after all.", "Mia Lindqvist: I ordered the cable.")
    do_job(
        agent,
        decisions=[{"text": "The lease is 12 months.", "replaces": lease["id"], "quotes": ["lease is twelve months"]}],
        completions=[{"text": "Ordered the cable.", "closes": cable["id"], "quotes": ["I ordered the cable"]}],
    )
    mia("decisions.update", id=contract["id"], text="We let the tansy contract run out.")
    mia("decisions.update", id=budget["id"], status="dismissed")
    note(mia, "We decided to use Valkey for the session cache.", days_ago=9, private=True)
    return mia


def find_decision(person, word):
    """Return the person's one decision that has a word."""
    [decision] = [each for each in person.listed("decisions.list") if word in each["text"]]
    return decision


def test_items_arrive_with_their_quotes_extractors_and_reviews_and_only_once(reader, new_account, export):
    folder = export()
    expected = summarize_items(reader)
    assert {item.get("status") for item in expected} == {"current", "replaced", "dismissed", "done", None}
    for _ in range(2):
        assert load(new_account, folder)["refused"] == {}
        assert summarize_items(new_account) == expected
    assert [row["text"] for row in new_account.server.rows()["entities"]] == ["Cleo Marsh"]


def test_only_what_no_model_had_read_waits_for_one_after_a_move(reader, new_account, export):
    load(new_account, export())
    job = new_account("model_jobs.claim")
    assert [event["text"] for event in job["input"]["events"]] == ["We decided to use Valkey for the session cache."]
    assert new_account("extraction.status")["waiting"] == 1


def test_a_moved_task_still_shares_the_state_of_its_commitment(campus, new_account, export):
    meet(campus.mia, "stand-up", "Mia Lindqvist: I'll order the cable by Friday.")
    [commitment] = campus.mia.listed("commitments.list")
    campus.mia("tasks.create", commitment=commitment["id"], needs_go=True)
    assert load(new_account, export())["tasks"] == 1
    [moved_commitment] = new_account.listed("commitments.list")
    assert moved_commitment["reviewed_at"] is None
    new_account("commitments.update", id=moved_commitment["id"], status="done")
    assert [task["state"] for task in new_account.listed("tasks.list")] == ["done"]


def test_learned_guidance_moves_and_is_still_forgotten_with_its_prompt(campus, new_account, export):
    prompt_id = note(campus.mia, "Never use jargon in a summary.", type="prompt")
    line = {"key": f"lesson:{prompt_id}:0", "text": "Never use jargon.", "private": False, "evidence": [prompt_id]}
    campus.mia("moves.add_guidance", lines=[line])
    folder = export()
    load(new_account, folder)
    [moved_line] = new_account.listed("guidance.list")
    new_account("memory.forget", id=moved_line["evidence"][0])
    load(new_account, folder)
    assert new_account.listed("guidance.list") == []


def test_an_export_that_is_read_as_json_lines_asserts_no_extracted_fact(reader, new_account, export, run_import):
    reader("facts.set", subject="Ben Ruiz", predicate="desk", value="Oak 3")
    run_import("jsonl", export() / full_export.ROWS_FILE, caller=new_account)
    assert [fact["value"] for fact in new_account.listed("facts.list") if fact["locked"]] == ["Oak 3"]


def test_names_that_were_split_stay_apart_after_a_move(campus, new_account, export):
    people = {"people": ["Ada Okafor"], "aliases": {"Ada Okafor": ["@okafor"]}}
    note(campus.mia, "The roof is done.", source="transcript", private=False, session="roof", data=people)
    campus.mia("facts.set", subject="@okafor", predicate="desk", value="Elm")
    assert len(campus.mia.listed("facts.list", subject="Ada Okafor")) == 1
    campus.mia("graph.split", name="@okafor")
    load(new_account, export())
    assert new_account.listed("facts.list", subject="Ada Okafor") == []


def test_a_moved_memory_moves_on_whole(reader, new_account, export):
    load(new_account, export())
    third_account = new_account.server.organization("east")
    load(third_account, export(new_account))
    assert summarize_items(third_account) == summarize_items(reader)


def test_a_forgotten_item_is_not_extracted_again_after_a_move(reader, new_account, export):
    reader("memory.forget", id=find_decision(reader, "Valkey")["id"])
    load(new_account, export())
    new_account("extraction.rerun")
    extract(new_account.server)
    assert "Valkey" in str(texts(new_account, "memory.list"))
    assert "Valkey" not in str(texts(new_account, "decisions.list"))


def test_an_item_that_is_forgotten_after_a_move_does_not_come_back_with_a_repeat(reader, new_account, export):
    folder = export()
    load(new_account, folder)
    new_account("memory.forget", id=find_decision(new_account, "tansy")["id"])
    load(new_account, folder)
    assert "tansy" not in str(texts(new_account, "decisions.list"))


def test_keys_move_so_that_an_old_log_neither_repeats_nor_revives_an_event(campus, new_account, export):
    events = [{"text": "Kept", "key": "hook", "other_keys": ["log"]}, {"text": "Regretted", "key": "regret"}]
    campus.mia("memory.forget", id=campus.mia("memory.record", events=events)["ids"][1])
    load(new_account, export())
    third_account = new_account.server.organization("east")
    load(third_account, export(new_account))
    for person in (new_account, third_account):
        person("memory.record", events=[{"text": "Kept", "key": "log"}, events[1], {"text": "New", "key": "new"}])
        assert texts(person, "memory.list") == ["Kept", "New"]


@pytest.mark.parametrize(("review", "expected"), [("dismiss", []), ("forget", []), ("edit", ["Valkey it is."])])
def test_a_review_replaces_what_the_new_server_had_extracted_itself(campus, new_account, export, review, expected):
    for person in (campus.mia, new_account):
        note(person, "We decided to use Valkey for the session cache.", key="same")
    decision_id = find_decision(campus.mia, "Valkey")["id"]
    if review == "forget":
        campus.mia("memory.forget", id=decision_id)
    else:
        change = {"status": "dismissed"} if review == "dismiss" else {"text": "Valkey it is."}
        campus.mia("decisions.update", id=decision_id, **change)
    load(new_account, export())
    assert texts(new_account, "decisions.list") == expected


def test_a_review_on_the_new_server_outlasts_a_move(campus, new_account, export):
    for person in (campus.mia, new_account):
        note(person, "We decided to use Valkey for the session cache.", key="same")
    new_account("decisions.update", id=find_decision(new_account, "Valkey")["id"], text="Valkey it is.")
    load(new_account, export())
    assert texts(new_account, "decisions.list") == ["Valkey it is."]


def test_an_item_whose_quote_is_not_in_its_event_is_refused_and_costs_no_other(reader, new_account, export):
    def change_the_meeting(table, row):
        """Reword the turn about the contract."""
        if table == "events":
            row["text"] = row["text"].replace("are not renewing", "are now renewing")
        return {"table": table, "row": row}

    folder = export()
    rewrite_rows(folder, change_the_meeting)
    assert load(new_account, folder)["refused"] == {"Its quotes do not stand in their events.": 1}
    assert set(texts(reader, "decisions.list")) - set(texts(new_account, "decisions.list")) == {
        "We let the tansy contract run out."
    }


def test_a_moved_item_cannot_rest_on_another_persons_event(campus):
    text = "We decided to use Valkey."
    link = {"quote": text, "quote_hash": hash_quote(text)}
    for owner, refused_count in ((campus.sam, 1), (campus.mia, 0)):
        tombstone = {"id": "0" * 20, "evidence": [{"event": note(owner, text), **link}]}
        assert len(campus.mia("moves.add_items", tombstones=[tombstone])["refused"]) == refused_count


def test_the_events_of_an_abandoned_move_are_read_after_a_day(campus, server):
    campus.mia("moves.add_events", events=[{"text": "We decided to use Valkey for the session cache."}])
    for days, decision_count in ((0, 0), (2, 1)):
        server.clock.now += timedelta(days=days)
        server.operate("north", "extraction.tidy")
        extract(server)
        assert len(campus.mia.listed("decisions.list")) == decision_count


def test_an_export_of_the_first_release_keeps_its_evidence_and_is_read(campus, new_account, export):
    def write_as_first_release(table, row):
        """Return a record as the first release wrote it, or None if it had no such record."""
        if table == "provenance" and row["derived_kind"] == "fact":
            return {"table": "evidence", "row": {"fact_id": row["derived_id"], "event_id": row["source_id"]}}
        if table in ("provenance", "unread_events", "decisions"):
            return None
        return {"table": table, "row": {name: row[name] for name in row if not name.startswith("extractor")}}

    event_id = note(campus.mia, "We decided to use Valkey for the session cache.")
    campus.mia("facts.set", subject="Cache", predicate="runs on", value="Valkey", evidence=[event_id])
    folder = export()
    rewrite_rows(folder, write_as_first_release)
    load(new_account, folder)
    [event] = new_account.listed("memory.list")
    assert [fact["evidence"] for fact in new_account.listed("facts.list")] == [[event["id"]]]
    assert find_decision(new_account, "Valkey")["extractor"] == "built-in"


def test_a_turn_that_was_hidden_by_itself_stays_hidden_when_its_moved_meeting_is_shared(campus, new_account, export):
    turn_ids = meet(campus.mia, "budget", *BUDGET_MEETING)
    campus.mia("memory.make_private", ids=turn_ids[:1])
    campus.mia("memory.make_private", session="budget")
    load(new_account, export())
    assert new_account("memory.share", session="budget") == {"changed": 2, "still_private": 1}


def test_facts_move_whole_though_they_differ_in_how_many_values_their_predicate_takes(campus, new_account, export):
    speaks = {"subject": "Ada Okafor", "predicate": "speaks"}
    campus.mia("facts.set", **speaks, value="Igbo")
    for language in ("Latin", "Welsh"):
        campus.mia("facts.set", **speaks, value=language, many=True, private=True)
    new_account("facts.set", **speaks, value="Danish", many=True)
    load(new_account, export())
    assert {fact["value"] for fact in new_account.listed("facts.list")} == {"Igbo", "Latin", "Welsh", "Danish"}
