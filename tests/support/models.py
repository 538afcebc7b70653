"""The real embedding model, and waiting for its background work."""

import os
import threading

import pytest

from core.settings import Settings

DEFAULT = Settings.model_fields["embedding_model"].default


def model_folder():
    """Where the default model is, once downloaded. Without it, the test skips for a user and fails in CI."""
    from recall.vectors.model import DEFAULT_FILE, download

    try:
        return download(DEFAULT, DEFAULT_FILE)
    except Exception as error:
        reason = f"{DEFAULT} could not be downloaded ({type(error).__name__}), so search by meaning is not tested"
        return pytest.fail(reason, pytrace=False) if os.environ.get("CI") else pytest.skip(reason)


def until(condition):
    """Poll for something that another thread brings about."""
    for _ in range(3000):
        if condition():
            return
        threading.Event().wait(0.02)
    pytest.fail("The background work did not get there.")


def settle(*callers):
    for caller in callers:
        until(lambda caller=caller: (status := caller("recall.status"))["semantic"] and not status["pending"])
