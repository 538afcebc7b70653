"""Files that must be refused, and backups that must not appear."""

import errno
import io
import json
import tarfile

import pytest

from backups import archive
from backups.archive import zstd
from backups.create import back_up
from core.errors import Conflict, Invalid
from core.settings import Settings
from policy import revocation_log
from service.restore import restore
from tenancy.lifecycle.erasure import Erasure
from tests.migrations.stored_data import FIXTURES

VALID_BACKUP = FIXTURES / "format-1/backup.tar.zst"


def write_altered_backup(file, extra_members=(), **manifest_changes):
    """Write the valid backup with a changed manifest or extra members, and with correct checksums."""
    members = [(name, content.read()) for name, content in archive.read(VALID_BACKUP)]
    manifest_name, manifest_bytes = members[0]
    manifest = json.loads(manifest_bytes) | manifest_changes
    members[0] = (manifest_name, json.dumps(manifest).encode())
    members.extend(extra_members)
    archive.write(file, ((name, io.BytesIO(content)) for name, content in members))


def write_with_edited_tar(file, edit):
    """Write the valid backup after passing its uncompressed bytes through `edit`, without updating its checksums."""
    tar = zstd.decompress(VALID_BACKUP.read_bytes())
    file.write_bytes(zstd.compress(edit(tar)))


def flip_bit(content, offset):
    """Return the bytes with the lowest bit at the offset inverted."""
    return content[:offset] + bytes([content[offset] ^ 1]) + content[offset + 1 :]


def insert_symlink(tar):
    """Return the tar bytes with an added symbolic link that points outside the data folder."""
    link = tarfile.TarInfo("secret.key")
    link.type = tarfile.SYMTYPE
    link.linkname = "../outside"
    offset = tar.index(b"erasures.jsonl")
    return tar[:offset] + link.tobuf() + tar[offset:]


def edit_text(tar):
    """Return the tar bytes with one stored word replaced by another of the same length."""
    return tar.replace(b"WireGuard", b"Tailscale")


def drop_checksums(tar):
    """Return the tar bytes up to the checksum file."""
    return tar[: tar.index(b"SHA256SUMS")]


# For each kind of bad file: a function that writes it, and a part of the error message.
BAD_FILES = {
    "empty": (lambda file: file.write_bytes(b""), "not a Quadrangle backup"),
    "foreign": (lambda file: file.write_bytes(b"SQLite format 3\0"), "not a Quadrangle backup"),
    "another tar": (lambda file: archive.write(file, [("notes", io.BytesIO())]), "not a Quadrangle backup"),
    "truncated": (lambda file: file.write_bytes(VALID_BACKUP.read_bytes()[:-1]), "cut short"),
    "flipped bit": (lambda file: file.write_bytes(flip_bit(VALID_BACKUP.read_bytes(), 5000)), "damaged"),
    "edited": (lambda file: write_with_edited_tar(file, edit_text), "damaged"),
    "no checksums": (lambda file: write_with_edited_tar(file, drop_checksums), "cut short"),
    "symlink": (lambda file: write_with_edited_tar(file, insert_symlink), "damaged"),
    "path traversal": (
        lambda file: write_altered_backup(file, [("vaults/../../outside", b"")]),
        "no Quadrangle backup has",
    ),
    "newer format": (lambda file: write_altered_backup(file, format=2, counters=None), "upgrade"),
    "newer revision": (lambda file: write_altered_backup(file, revision="9999"), "upgrade"),
    "older revision": (lambda file: write_altered_backup(file, revision="0006"), "Open it with the first release"),
}


@pytest.mark.parametrize("kind", BAD_FILES)
def test_a_bad_file_is_refused_before_anything_is_written(kind, file, tmp_path):
    write_bad_file, message = BAD_FILES[kind]
    write_bad_file(file)
    with pytest.raises(Invalid, match=message):
        restore(Settings(data=tmp_path / "restored"), file)
    assert list(tmp_path.iterdir()) == [file.parent]


def test_a_full_disk_leaves_no_file_and_a_backup_replaces_none(file):
    def members_until_disk_is_full():
        """Yield one member, and then fail as a full disk does."""
        yield archive.MANIFEST_NAME, io.BytesIO(b"{}")
        assert not file.exists()
        raise OSError(errno.ENOSPC, "No space left on device")

    def members_during_another_backup():
        """Yield one member, and then create the target file as a concurrent backup would."""
        yield archive.MANIFEST_NAME, io.BytesIO(b"{}")
        file.write_text("Another backup")

    with pytest.raises(OSError, match="No space"):
        archive.write(file, members_until_disk_is_full())
    assert list(file.parent.iterdir()) == []
    for members in (members_during_another_backup(), []):
        with pytest.raises(Conflict, match="never replaces"):
            archive.write(file, members)
    assert [path.read_text() for path in file.parent.iterdir()] == ["Another backup"]


def test_a_mistyped_folder_gives_no_backup(file, tmp_path):
    with pytest.raises(Conflict, match="holds no store"):
        back_up(Settings(data=tmp_path / "mistyped"), file)
    assert list(file.parent.iterdir()) == []
    assert not (tmp_path / "mistyped").exists()


def test_the_revocation_log_survives_half_a_line_and_is_not_mistaken_for_another_file(tmp_path):
    entry = Erasure(person_id="b", account=True).to_entry("a")
    log = tmp_path / revocation_log.FILE_NAME
    log.write_text((f"{entry.model_dump_json()}\n" * 2)[:-20])
    assert list(revocation_log.read(log)) == [entry]
    with revocation_log.open_locked(log) as file:
        revocation_log.append(file, [entry])
    assert list(revocation_log.read(log)) == [entry] * 2
    with pytest.raises(Invalid, match="Line 1"):
        list(revocation_log.read(VALID_BACKUP))
