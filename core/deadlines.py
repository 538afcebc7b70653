"""Deadlines for blocking calls to other programs.

A socket's timeout restarts at every byte, and does not cover a name lookup. A deadline here covers the whole call.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from typing import TypeVar

T = TypeVar("T")


def call_with_deadline(function: Callable[[], T], seconds: float) -> T:
    """Return the function's result, or raise `TimeoutError` once it has taken `seconds`.

    A late function is abandoned, not stopped. It must hold no lock, and its sockets need timeouts of their own.
    """
    return start_in_thread(function).result(seconds)


def start_in_thread(function: Callable[[], T]) -> Future[T]:
    """Start a function in a thread of its own, which never delays the process's exit, and return its future result."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        """Give the function's result or its error to the future."""
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=copy_context().run, args=[run], name="deadline", daemon=True).start()
    return future
