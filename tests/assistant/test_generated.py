def read(caller, name):
    return caller("pages.get", vault="me", path=f"generated/{name}.md")["content"]


def test_a_journal_follows_the_persons_days_and_each_readers_rights_and_is_never_committed(campus):
    mia, agent = campus.mia, campus.mia.agent()
    mia("me.update", time_zone="Europe/Stockholm")
    events = [
        {"text": "Fixed the lease\n# and more", "at": "2030-03-09T23:30:00Z", "source": "codex"},
        {"text": "#1on1 Asked for leave", "at": "2030-03-10T09:00:00Z"},
        {"text": "#private Only this", "at": "2030-03-11T09:00:00Z"},
    ]
    mia("memory.record", events=events)
    assert (
        read(agent, "journal/2030-03-10")
        == "# Sunday, 10 March 2030\n\n## codex\n\n- **00:30** Fixed the lease\n  # and more\n"
    )
    own = read(mia, "journal/2030-03-10")
    assert "Asked for leave" in own
    mia.refused(
        "screened", "proposals.create", team="platform", path="a.md", content=own.replace("#1on1", ""), summary="A"
    )
    listed = [page["path"] for page in agent.listed("pages.list", vault="me", folder="generated", limit=1)]
    assert listed == ["generated/decisions.md", "generated/facts.md", "generated/journal/2030-03-10.md"]
    for name in ("journal/2030-03-11", "journal/9999-12-31", "journal/soon", "other"):
        agent.refused("not_found", "pages.get", vault="me", path=f"generated/{name}.md")
    mia.agent(folders=["notes"]).refused("not_found", "pages.get", vault="me", path=listed[2])
    agent.refused("invalid", "pages.put", vault="me", path=listed[2], content="Mine")
    assert mia.listed("pages.list", vault="me") == []


def test_why_gives_the_decision_what_was_said_around_it_and_the_teams_page(campus):
    turns = ["Have we decided on PostgreSQL?", "We need row-level security.", "OK. We chose PostgreSQL over MySQL."]
    campus.mia("memory.record", events=[{"text": text, "session": "s", "actor": "Ada"} for text in turns])
    campus.mia("memory.record", events=[{"text": "PostgreSQL is slow today"}, {"text": "Use Helm", "type": "decision"}])
    campus.sam("pages.put", vault="platform", path="decisions/ADR-3.md", content="PostgreSQL, as the desk runs it.")
    agent = campus.mia.agent()
    found = {item["decision"]["path"]: item for item in agent("decisions.why", topic="postgresql")["items"]}
    assert set(found) == {None, "decisions/ADR-3.md"}
    assert [hit["text"] for hit in (*found[None]["discussion"], found[None]["decision"])] == turns
    assert all(text in read(agent, "why/PostgreSQL") for text in (*turns, "as the desk runs it"))
    assert [line for line in read(agent, "decisions").splitlines() if line.startswith("- ")] == [
        "- Use Helm",
        f"- **Ada** {turns[2]}",
    ]


def test_the_decision_log_has_a_decision_late_in_a_long_event_and_not_one_that_is_still_open(campus):
    texts = ["We have not decided on a vendor yet.", "We talked for a while. " * 50 + "We decided to use Terraform."]
    campus.mia("memory.record", events=[{"text": text} for text in texts])
    log = read(campus.mia, "decisions")
    assert (log.count("\n- "), "Terraform" in log, "vendor" in log) == (1, True, False)
    listed = campus.mia.listed("pages.list", vault="me", folder="generated/why")
    assert [page["path"] for page in listed] == ["generated/why/Terraform.md"]
