"""Backups that lack a damaged repository, and backups that are encrypted."""

import errno
import io
import os
import shutil
import subprocess

import pytest
from pyrage import x25519

from backups import archive, encryption
from backups.create import back_up
from core.errors import Invalid
from service.commands import backups
from service.restore import restore
from tests.support.backups import faults_in
from tests.support.campus import PAGE

# More than a pipe holds, and more than one of age's chunks.
CONTENT = os.urandom(300_000)
on_sqlite = pytest.mark.parametrize("cluster", [None], ids=["sqlite"])


def write_encrypted(file, recipient):
    """Write an archive whose one member is CONTENT."""
    archive.write(file, [(archive.MANIFEST_NAME, io.BytesIO(CONTENT))], [recipient])


def read_contents(file, *identities):
    """Return the contents of an archive's members."""
    return [content.read() for _, content in archive.read(file, identities=identities)]


@pytest.mark.slow
@on_sqlite
def test_a_damaged_repository_is_named_and_all_the_rest_is_backed_up(campus, server, file, target, serve, capsys):
    [desk_id] = [team["id"] for team in server.rows()["teams"] if team["slug"] == "desk"]
    for loose_object in server.settings.data.glob(f"vaults/*/{desk_id}.git/objects/??/*"):
        loose_object.unlink()
    with pytest.raises(SystemExit) as exit_info:
        backups.backup(file, server.settings.data)
    assert f"{desk_id}.git" in str(exit_info.value.code)

    backups.restore(file, data=target.data)
    assert f"{desk_id}.git, which was damaged" in capsys.readouterr().out
    restored = campus.on(serve(target))
    assert restored.sam("pages.get", vault="platform", path=PAGE)
    assert restored.stranger("pages.get", vault="platform", path=PAGE)
    [fault] = faults_in(target)
    assert f"desk store {desk_id}: its repository is missing" in fault


@pytest.mark.slow
@on_sqlite
def test_an_encrypted_backup_restores_only_with_its_identity(server, file, target, restore_campus):
    identity = x25519.Identity.generate()
    back_up(server.settings, file, recipients=[identity.to_public()])
    with pytest.raises(Invalid, match="Name the file"):
        restore(target, file)
    with pytest.raises(Invalid, match="another key"):
        restore(target, file, identities=[x25519.Identity.generate()])
    assert restore_campus(identities=[identity]).sam("pages.get", vault="platform", path=PAGE)


@pytest.mark.parametrize("lost_bytes", [1, 100_000])
def test_an_encrypted_file_that_is_cut_short_is_refused(lost_bytes, file):
    identity = x25519.Identity.generate()
    write_encrypted(file, identity.to_public())
    assert read_contents(file, identity) == [CONTENT]
    file.write_bytes(file.read_bytes()[:-lost_bytes])
    with pytest.raises(Invalid, match="cut short"):
        read_contents(file, identity)


@pytest.mark.parametrize("size", [10, len(CONTENT)])
def test_a_full_disk_fails_an_encrypted_backup(size):
    class FullDisk(io.BytesIO):
        def write(self, content):
            raise OSError(errno.ENOSPC, "No space left on device")

    recipient = x25519.Identity.generate().to_public()
    with pytest.raises(OSError, match="No space"), encryption.encrypting(FullDisk(), [recipient]) as stream:
        stream.write(CONTENT[:size])


def test_a_secret_key_given_as_a_recipient_is_refused_and_not_repeated():
    secret_key = str(x25519.Identity.generate())
    with pytest.raises(Invalid, match="public key") as error:
        encryption.parse_recipients([secret_key])
    assert secret_key not in error.value.detail


@pytest.mark.slow
@pytest.mark.thorough
@pytest.mark.skipif(not shutil.which("age"), reason="Install the package age.")
def test_the_age_program_reads_what_a_backup_writes_and_the_reverse(file, tmp_path):
    key_file = tmp_path / "key.txt"
    subprocess.run(["age-keygen", "-o", key_file], check=True, capture_output=True)
    public_key = subprocess.check_output(["age-keygen", "-y", key_file], text=True)
    write_encrypted(file, *encryption.parse_recipients([public_key]))
    subprocess.run(["age", "-d", "-i", key_file, "-o", tmp_path / "plain", file], check=True)
    assert read_contents(tmp_path / "plain") == [CONTENT]
    subprocess.run(["age", "-e", "-i", key_file, "-o", tmp_path / "again", tmp_path / "plain"], check=True)
    assert read_contents(tmp_path / "again", *encryption.read_identities(key_file)) == [CONTENT]
