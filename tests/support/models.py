"""The real embedding model, and waiting for its background work."""

import os
import threading
from functools import partial

import pytest

from core.settings import Settings

DEFAULT = Settings.model_fields["embedding_model"].default


def model_folder(name=DEFAULT):
    """Download a model and return its folder. If that fails, skip the test, or fail it in CI."""
    from recall.vectors.encoder import find_model

    try:
        return find_model(name)[0]
    except Exception as error:
        reason = f"{name} could not be downloaded ({type(error).__name__}), so search by meaning is not tested"
        if os.environ.get("CI"):
            pytest.fail(reason, pytrace=False)
        pytest.skip(reason)


def until(condition):
    """Poll until another thread makes `condition` true, and fail the test after about a minute."""
    for _ in range(3000):
        if condition():
            return
        threading.Event().wait(0.02)
    pytest.fail("The background work did not get there.")


def settle(*callers):
    """Wait until each caller can search by meaning and has no passage waiting to be embedded."""
    for caller in callers:
        until(partial(_is_embedded, caller))


def _is_embedded(caller):
    """Return whether the model is ready and has embedded all of the caller's passages."""
    status = caller("recall.status")
    return bool(status["semantic"]) and not status["pending"]
