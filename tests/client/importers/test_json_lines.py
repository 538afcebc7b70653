import json

from quadrangle import Client, QuadrangleError


def write(path, *lines):
    path.write_bytes(
        b"".join((line if isinstance(line, bytes) else json.dumps(line).encode()) + b"\r\n" for line in lines)
    )
    return path


def test_events_facts_nodes_and_edges_come_in_and_each_bad_line_is_named(campus, imported, home):
    file = write(
        home / "all.jsonl",
        b'\xef\xbb\xbf{"text": "Local", "at": "2030-01-01T09:00"}',
        {"memory": "From elsewhere", "created_at": "2030-01-02T09:00:00Z", "user_id": "mia"},
        *({"subject": "Ada", "predicate": "desk", "value": desk} for desk in (12, 14)),
        *({"type": "edge", "source": "n1", "target": target, "label": "runs"} for target in ("n2", "payroll")),
        {"type": "node", "id": "n1", "name": "Ada Park", "kind": "person"},
        {"type": "entity", "id": "n2", "name": "Atlas", "entityType": "project", "observations": ["Ships in May"]},
        b"",
        *(
            b"{torn",
            b"[]",
            b'{"text": "caf\xe9"}',
            {"text": "A", "at": "Monday"},
            {"subject": "Ada"},
            {"id": "e5", "message": "Down"},
        ),
        {"from": "Ada", "to": "Elm", "relationType": "desk"},
    )
    report = imported("jsonl", file, "--time-zone", "Asia/Tokyo")
    reasons = {int(bad["place"].rpartition(":")[2]): bad["reason"] for bad in report["problems"]}
    assert (sorted(reasons), reasons[13][:11]) == (list(range(10, 17)), "at: must be")
    events = [(event["text"], event["at"][:13], event["data"]) for event in campus.mia.listed("memory.list")]
    assert events[:2] == [("Local", "2030-01-01T00", None), ("From elsewhere", "2030-01-02T09", {"user_id": "mia"})]
    graph = campus.mia("graph.get", name="Ada Park")
    assert {(edge["source"], edge["type"], edge["target"]) for edge in graph["edges"]} >= {
        ("Ada Park", "runs", "Atlas"),
        ("Ada Park", "runs", "payroll"),
    }

    campus.mia("facts.set", subject="Ada", predicate="desk", value="20")
    campus.mia("memory.forget", id=campus.mia.listed("facts.list", subject="Atlas")[0]["id"])
    before = campus.mia.listed("facts.list", history=True)
    assert (imported("jsonl", file)["stored"], campus.mia.listed("facts.list", history=True)) == (0, before)


def test_an_import_that_is_cut_off_goes_on_without_doubles(campus, imported, home, monkeypatch):
    file, call = write(home / "many.jsonl", *({"text": f"Note {number}"} for number in range(600))), Client.call

    def losing_the_reply(client, operation, **fields):
        reply = call(client, operation, **fields)
        if operation == "memory.record":
            raise QuadrangleError("unreachable", "The connection broke.")
        return reply

    with monkeypatch.context() as patch:
        patch.setattr(Client, "call", losing_the_reply)
        imported("jsonl", file, "--detailed-exit-codes", status=3)
    report = imported("jsonl", file)
    assert (report["known"], report["stored"]) == (500, 100)


def test_an_export_imports_into_another_persons_memory_with_its_privacy(campus, imported, quadrangle, home):
    campus.sam("memory.record", events=[{"text": "Open"}, {"text": "Closed", "private": True}])
    campus.sam("facts.set", subject="Ada", predicate="desk", value="Elm", private=True)
    (home / "export.jsonl").write_text(quadrangle(campus.sam, "export"))
    assert (imported("jsonl", home / "export.jsonl")["stored"], len(campus.mia.listed("facts.list"))) == (3, 1)
    agent = campus.mia.agent()
    assert ([event["text"] for event in agent.listed("memory.list")], agent.listed("facts.list")) == (["Open"], [])
