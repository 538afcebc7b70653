"""A real PostgreSQL of the tests' own, on a Unix socket in a temporary folder."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import psycopg

from tests.support.programs import program


class Postgres:
    def __init__(self, folder):
        self.folder = folder

    def url(self, database):
        return f"postgresql://quadrangle@/{database}?host={self.folder}"

    def create(self, like=None):
        """The URL of a new database: empty, or a copy of the one at the URL `like`."""
        name = f"test_{uuid4().hex}"
        self._run(f"CREATE DATABASE {name} TEMPLATE {_name(like) if like else 'template1'}")
        return self.url(name)

    def drop(self, url):
        self._run(f"DROP DATABASE {_name(url)} WITH (FORCE)")

    def _run(self, statement):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(statement)


def _name(url):
    return psycopg.conninfo.conninfo_to_dict(url)["dbname"]


@contextmanager
def started():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    programs = (
        program("initdb", folders=debian, install="install PostgreSQL to run the suite on it too").resolve().parent
    )
    folder = Path(tempfile.mkdtemp(prefix="quadrangle-pg-"))
    # PostgreSQL refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    if user:
        shutil.chown(folder, user)

    def run(name, *arguments):
        command = [programs / name, "-D", folder / "data", *arguments]
        subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

    run("initdb", "--username=quadrangle", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")
    run("pg_ctl", "start", "--wait", "-l", folder / "log", "-o", f"-k {folder} -c listen_addresses= -c fsync=off")
    try:
        yield Postgres(folder)
    finally:
        run("pg_ctl", "stop", "--mode=immediate")
        shutil.rmtree(folder)
