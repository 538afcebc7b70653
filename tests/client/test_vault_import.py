import json
import re

from tests.support.callers import Checkout
from tests.support.campus import PAGE, TEXT
from tests.support.samples import CARD, PRIVATE_KEY


def create_repository(folder):
    """Create an empty git repository whose branch is `master`, and return its checkout."""
    folder.mkdir()
    Checkout(folder).git("init", "--initial-branch=master")
    return Checkout(folder)


def test_a_repository_comes_with_its_history_and_a_report_once_its_example_is_allowed(campus, quadrangle, tmp_path):
    source = create_repository(tmp_path / "our vault").commit({"keys.md": f"Example:\n{PRIVATE_KEY}"}, "The first")
    old = f"---\ntarget: {PAGE}\nsummary: Old\n---\nOld\n"
    source.commit({"keys.md": None, "Café.md": f"Pay with\n{CARD}\n", "proposals/old.md": old, ".gitignore": "x\n"})
    command = ("vault", "import", source.folder, "platform")
    refusal = quadrangle(campus.sam, *command, status=1)
    [fingerprint] = re.findall(r"keys\.md:2: .* --allow (\w+)", refusal)

    report = json.loads(quadrangle(campus.sam, *command, "--allow", fingerprint, "--json"))
    assert report["commits"] == 2
    assert report["unopened"] == ["proposals/old.md"]
    assert report["findings"] == [{"path": "Café.md", "line": 2, "kind": "CREDIT_CARD"}]
    assert campus.sam.listed("proposals.list", team="platform") == []
    clone = campus.mia.clone("platform")
    assert "The first" in clone.git("log")
    assert clone.read(PAGE) == TEXT
    assert clone.read("proposals/old.md") == old
    assert "has this history already" in quadrangle(campus.sam, *command, status=1)


def test_a_folder_comes_without_local_state_is_left_as_it_was_and_overwrites_nothing(campus, quadrangle, tmp_path):
    folder = tmp_path / "notes"
    for path in ("a.md", ".obsidian/app.json", ".obsidian/workspace.json", ".trash/b.md", PAGE):
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(b"One\r\n")
    (folder / ".gitattributes").write_text("* text=auto")
    create_repository(folder / ".obsidian/plugin").commit({"main.js": ""})
    before = sorted(folder.rglob("*"))
    assert PAGE in quadrangle(campus.mia, "vault", "import", folder, "platform", status=1)
    report = quadrangle(campus.mia, "vault", "import", folder, "me")
    assert "Imported 4 files" in report
    assert "of its own: .obsidian/plugin/" in report
    assert campus.mia("pages.get", vault="me", path="a.md")["content"] == "One\r\n"
    assert sorted(folder.rglob("*")) == before
    assert "neither a folder" in quadrangle(campus.mia, "vault", "import", tmp_path / "absent", "me", status=1)


def test_the_report_names_a_file_that_is_only_an_lfs_pointer(campus, quadrangle, tmp_path):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12345\n"
    source = create_repository(tmp_path / "source").commit({"plan.png": pointer, "plan.md": "![[plan.png]]\n"})
    report = json.loads(quadrangle(campus.mia, "vault", "import", source.folder, "me", "--json"))
    assert report["notes"] == ["Only a Git LFS pointer was imported. Add the file itself with git: plan.png"]
