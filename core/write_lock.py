"""The lock that SQLite's writers take in turn, in the order in which they asked for it."""

import threading
from collections import deque


class FairLock:
    """A lock that goes to the thread that has waited longest.

    With `threading.Lock`, a thread that releases the lock and asks again at once usually gets it back.
    """

    def __init__(self) -> None:
        # The first turn is the holder's. Each other thread waits for its own turn to be released.
        self._turns: deque[threading.Lock] = deque()
        self._turns_lock = threading.Lock()

    def __enter__(self) -> None:
        turn = threading.Lock()
        with self._turns_lock:
            if self._turns:
                turn.acquire()
            self._turns.append(turn)
        try:
            turn.acquire()
        except BaseException:
            self._leave(turn)
            raise

    def __exit__(self, *_: object) -> None:
        self._leave(self._turns[0])

    def _leave(self, turn: threading.Lock) -> None:
        """Take a turn out of the queue and, if it was the holder's, wake the next thread."""
        with self._turns_lock:
            was_holder = self._turns[0] is turn
            self._turns.remove(turn)
            if was_holder and self._turns:
                self._turns[0].release()
