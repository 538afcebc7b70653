"""Rate limits, counted in this process."""

import math
import time

from limits import RateLimitItem, parse
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter

from core.errors import RateLimited

WITHOUT_TOKEN = parse("60/minute")
PASSWORD_GUESSES = parse("10/minute")


class Rates:
    def __init__(self, setting: str) -> None:
        self._each_token = None if setting == "off" else parse(setting)
        self._limiter = FixedWindowRateLimiter(MemoryStorage())

    def count(self, key: str, rate: RateLimitItem | None = None) -> None:
        """Count one call against `rate`, or against the rate for each token, and refuse it past that."""
        if self._each_token is None:
            return
        rate = rate or self._each_token
        if not self._limiter.hit(rate, key):
            wait = max(1, math.ceil(self._limiter.get_window_stats(rate, key).reset_time - time.time()))
            raise RateLimited(f"The limit is {rate}. Try again in {wait} seconds.", retry_after=wait)
