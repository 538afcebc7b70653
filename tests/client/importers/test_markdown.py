import json
import os
import subprocess
from datetime import UTC, datetime

import pytest

from tests.support.programs import QUADRANGLE


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def test_pages_keep_their_bytes_paths_links_and_dates(campus, imported, home):
    text = "\ufeffKestrel: see [[Plan]] ![[rack.png]]\r\n"
    files = {"ideas/Café.md": text.encode(), "Plan.md": b"---\ndate: 2029-05-01\n---\nKestrel", "rack.png": b"\x89"}
    left_out = {".obsidian/a.md": b"", "latin.md": b"caf\xe9", "proposals/a.md": b"A", "plan.md": b"Twin"}
    folder = write(home / "notes", files | left_out)
    (folder / "link.md").symlink_to(write(home, {"outside.md": b"Outside"}) / "outside.md")
    os.utime(folder / "ideas/Café.md", (0, datetime(2028, 2, 3, tzinfo=UTC).timestamp()))

    report = imported("markdown", folder)
    assert (report["stored"], report["bad"]) == (3, 3)
    page = campus.mia("pages.get", vault="me", path="ideas/Café.md")
    assert (page["content"], page["links"], page["attachments"]) == (text, ["Plan.md"], ["rack.png"])
    for _ in range(2):
        assert sorted(hit["at"][:10] for hit in campus.mia.search("kestrel")) == ["2028-02-03", "2029-05-01"]
        position = ""
        while position := campus.mia.server.operate("north", "recall.rebuild", after=position).store:
            pass


def test_a_second_import_updates_pages_but_undoes_no_edit_and_no_deletion(campus, imported, home):
    names = ("file.md", "vault.md", "both.md", "deleted.md", "locked.md")
    folder = write(
        home / "notes", {name: b"---\nlocked: true\n---\n" if "locked" in name else b"Old" for name in names}
    )
    imported("markdown", folder)
    write(folder, dict.fromkeys(("file.md", "both.md", "locked.md"), b"File"))
    for name in ("vault.md", "both.md"):
        campus.mia("pages.put", vault="me", path=name, content="Vault")
    campus.mia("pages.delete", vault="me", path="deleted.md")

    report = imported("markdown", folder, "--detailed-exit-codes", caller=campus.mia.agent(), status=9)
    assert sorted(bad["place"].rpartition("/")[2] for bad in report["problems"]) == ["both.md", "locked.md"]
    paths = [page["path"] for page in campus.mia.listed("pages.list", vault="me")]
    contents = {path: campus.mia("pages.get", vault="me", path=path)["content"][:5] for path in paths}
    assert contents == {"both.md": "Vault", "file.md": "File", "locked.md": "---\nl", "vault.md": "Vault"}


def test_another_folder_overwrites_no_page_and_can_have_a_folder_of_its_own(campus, imported, home):
    work, own = (write(home / name, {"Today.md": name.encode()}) for name in ("work", "own"))
    imported("markdown", work)
    assert "another folder" in imported("markdown", own, status=1)["problems"][0]["reason"]
    imported("markdown", own, "--into", "own")
    contents = [campus.mia("pages.get", vault="me", path=path)["content"] for path in ("Today.md", "own/Today.md")]
    assert contents == ["work", "own"]


@pytest.mark.slow
def test_watching_sends_only_what_is_new_until_it_is_stopped(campus, server, home):
    folder = write(home / "log", {"a.jsonl": b'{"text": "One"}\n'})
    environment = {**os.environ, "QUADRANGLE_URL": server.url, "QUADRANGLE_TOKEN": campus.mia.token}
    command = [QUADRANGLE, "import", "jsonl", folder, "--watch", "--json"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as watcher:
        try:
            first = json.loads(watcher.stdout.readline())
            write(folder, {"a.jsonl": b'{"text": "One"}\n{"text": "Two"}\n'})
            second = json.loads(watcher.stdout.readline())
        finally:
            watcher.terminate()
    assert [(each["stored"], each["known"]) for each in (first, second)] == [(1, 0), (1, 0)]
    assert (watcher.returncode, len(campus.mia.listed("memory.list"))) == (0, 2)
