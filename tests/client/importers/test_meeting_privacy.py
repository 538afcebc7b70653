"""Which meetings an import keeps private, what it says of them, and that it respects a choice. All are fictional."""

import json
import shlex

import pytest

from quadrangle import cli
from tests.client.importers.test_calendars import write_calendar

PAIR = "Ada Park: How was the scan?\nBen Ito: I need an operation.\nAda Park: Take the leave.\nBen Ito: Thanks.\n"
GROUP = PAIR + "Cy Diaz: I can cover.\n"


def write_captions(*speakers):
    """Return captions in which each speaker says one sentence, with Teams' voice tags."""
    cues = [f"00:0{number}.000 --> 00:0{number}.900\n<v {name}>Point {number}." for number, name in enumerate(speakers)]
    return "\n\n".join(["WEBVTT", *cues])


def list_shared_titles(person):
    """Return the titles of the meetings and appointments that an agent without private access reads."""
    return {event["data"]["title"] for event in person.agent().listed("memory.list")}


@pytest.fixture
def run_command(monkeypatch, capsys):
    """Return a function that runs a command line with the sign-in of the last import, and returns its output."""

    def run(command_line):
        monkeypatch.setattr("sys.argv", shlex.split(command_line))
        with pytest.raises(SystemExit) as exit_info:
            cli.main()
        assert exit_info.value.code == 0
        return capsys.readouterr().out

    return run


def test_only_files_with_three_recognized_people_are_shared(campus, run_import, home):
    files = {
        "numbered.vtt": write_captions("Speaker 1", "Speaker 2", "Speaker 3"),
        "rejoined.vtt": write_captions("Ada Park", "Ben Ito", "Ada Park (2)", "ben ito", "Ada's iPhone"),
        "bot.vtt": write_captions("Ada Park", "Ben Ito", "Otter.ai"),
        "unknown.txt": PAIR + "Unknown Speaker: Hello?\nUnknown Speaker: Hello?\n",
        "topics.md": "Workload: too high\n\nFamily: a hard month\n\nBlood Pressure: better\n",
        "aside.md": PAIR + "Prognosis: good\n",
        "listed.md": "Attendees: Ada Park, Ben Ito, Ada (2), Fireflies.ai\n\nPay\n",
        "blank line.md": "\ufeff\n---\nprivate: true\n---\n" + GROUP.replace("cover", "help"),
        "group.txt": GROUP,
        "group captions.vtt": write_captions("Xolani Dube", "Thandiwe Moyo", "Ruaridh Innes"),
    }
    for name, text in files.items():
        (home / name).write_text(text)
    report = run_import("transcript", home)
    assert list_shared_titles(campus.mia) == {"group", "group captions"}
    reasons = {meeting["title"]: meeting["reason"] for meeting in report["kept_private"]}
    assert len(reasons) == len(files) - 2
    assert reasons["rejoined"] == "only two people in it were recognized"
    assert reasons["blank line"] == "it is marked as private"


def test_an_appointment_with_guests_is_shared_only_if_three_people_come(campus, run_import, home):
    pair = "ORGANIZER;CN=Ada Park:mailto:ada@example.edu\nATTENDEE;CN=Ben Ito:mailto:ben@example.edu\n"
    third = "ATTENDEE;CN=Cy Diaz:mailto:cy@example.edu\n"
    details_by_title = {
        "Group": pair + third,
        "Holiday": "",
        "Second address": pair + "ATTENDEE;CN=Ben Ito:mailto:ben@example.org\n",
        "Recorded": pair + "ATTENDEE:mailto:fred@fireflies.ai\n",
        "Declined": pair + third.replace("CN=", "PARTSTAT=DECLINED;CN="),
        "Guests hidden": pair.partition("ATTENDEE")[0],
        "Ada / Ben": "",
        "Category": pair + third + "CATEGORIES:Work,Private\n",
    }
    entries = []
    for title, details in details_by_title.items():
        entries.append(f"UID:{title}\nSUMMARY:{title}\nDTSTART:20300311T090000Z\nRRULE:FREQ=DAILY;COUNT=2\n{details}")
    file = write_calendar(home / "work.ics", *entries)
    report = run_import("calendar", file)
    assert list_shared_titles(campus.mia) == {"Group", "Holiday"}

    [declined] = [meeting for meeting in report["kept_private"] if meeting["title"] == "Declined"]
    assert campus.mia("memory.share", **declined["share"])["changed"] == 2
    run_import("calendar", file)
    assert list_shared_titles(campus.mia) == {"Group", "Holiday", "Declined"}


def test_the_turns_in_json_lines_follow_the_same_rule(campus, run_import, home):
    lines = []
    for session, text in {"pair": PAIR, "group": GROUP}.items():
        for turn in text.splitlines():
            actor, words = turn.split(": ")
            lines.append(json.dumps({"source": "transcript", "session": session, "actor": actor, "text": words}))
    (home / "turns.jsonl").write_text("\n".join(lines))
    report = run_import("jsonl", home / "turns.jsonl")
    assert [event["session"] for event in campus.mia.agent().listed("memory.list")] == ["group"] * 5
    assert [meeting["share"] for meeting in report["kept_private"]] == [{"session": "pair"}]


def test_the_printed_command_shares_a_meeting_and_a_later_import_leaves_it_shared(
    campus, run_import, run_command, home
):
    file = home / "Ada's catch-up.txt"
    file.write_text(PAIR)
    run_import("transcript", file)
    lines = run_command(f"quadrangle import transcript {shlex.quote(str(file))}").splitlines()
    assert lines[-2] == f"{file}: only two people in it were recognized."

    assert run_command(lines[-1]) == "Events shared with your agents: 4.\n"
    assert run_import("transcript", file)["kept_private"] == []
    assert list_shared_titles(campus.mia) == {"Ada's catch-up"}


def test_a_meeting_that_was_made_private_stays_so_when_its_file_grows(campus, run_import, run_command, home):
    file = home / "sync.txt"
    file.write_text(GROUP)
    run_import("transcript", file)
    [meeting] = campus.mia.listed("meetings.list")
    run_command(f"quadrangle make-private --session '{meeting['session']}'")

    file.write_text(GROUP + "Cy Diaz: One more thing.\n")
    assert run_import("transcript", file, "--no-private")["stored"] == 1
    assert list_shared_titles(campus.mia) == set()


def test_a_later_import_hides_a_meeting_unless_it_was_shared_by_choice(campus, run_import, home):
    (home / "chosen.txt").write_text(PAIR)
    (home / "group.txt").write_text(GROUP)
    run_import("transcript", home / "chosen.txt", "--no-private")
    run_import("transcript", home)
    assert list_shared_titles(campus.mia) == {"chosen", "group"}

    run_import("transcript", home / "group.txt", "--private")
    assert list_shared_titles(campus.mia) == {"chosen"}
