from contextlib import ExitStack

import pytest

from backups.create import back_up
from core.settings import Settings
from service.restore import restore
from tests.support.server import Server


@pytest.fixture
def target(cluster, tmp_path):
    """Provide the settings to restore into: a folder that does not exist, and an empty database."""
    url = cluster.create() if cluster else None
    yield Settings(data=tmp_path / "restored", database_url=url)
    if cluster:
        cluster.drop(url)


@pytest.fixture
def serve(screener):
    """Provide a function that starts a server on the given settings. The servers stop when the test ends."""
    with ExitStack() as running:
        yield lambda settings: running.enter_context(Server(settings.data, settings.database_url, screener))


@pytest.fixture
def file(tmp_path):
    """Return the path for a backup file, in a folder that is otherwise empty."""
    (tmp_path / "backups").mkdir()
    return tmp_path / "backups/campus.tar.zst"


@pytest.fixture
def serve_restored_copy(server, file, target, serve):
    """Provide a function that backs the server up, restores the backup, and starts a server on the result."""

    def back_up_restore_and_serve():
        """Return a running server on a restored backup."""
        back_up(server.settings, file)
        restore(target, file, clock=server.clock)
        return serve(target)

    return back_up_restore_and_serve


@pytest.fixture
def restore_campus(campus, server, file, target, serve):
    """Provide a function that restores the backup in `file`, and returns the campus of a server on the result."""

    def restore_and_serve(settings=target, **options):
        """Return the people as callers of the restored server."""
        restore(settings, file, clock=server.clock, **options)
        restored = serve(settings)
        restored.clock.now = server.clock.now
        return campus.on(restored)

    return restore_and_serve
