"""Calls a server's operations by name."""

import json
import re
import time
from collections.abc import Iterator
from typing import Any, Self
from urllib.parse import quote

import httpx2

from quadrangle import profile
from quadrangle.api import Operations
from quadrangle.errors import QuadrangleError, reply_or_error


class Client(Operations):
    """Each operation is a typed method, such as `client.memory.record(events=[...])`."""

    def __init__(self, url: str, token: str | None, *, timeout: float = 60) -> None:
        self.url, self.token = url.strip().rstrip("/"), (token or "").strip()
        if not re.match(r"https?://[^/]", self.url, re.IGNORECASE):
            raise QuadrangleError("invalid", "The server's address must start with https:// or http://.")
        if token is not None and not re.fullmatch(r"[!-~]+", self.token):
            raise QuadrangleError("unauthenticated", "That is not a token. Copy it again, without anything around it.")
        headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {self.token}"} if token else {})
        self._http = httpx2.Client(headers=headers, timeout=timeout)
        super().__init__(self.call)

    @classmethod
    def from_environment(cls) -> Self:
        """Use `QUADRANGLE_URL` and `QUADRANGLE_TOKEN`, else the profile that `quadrangle login` saved."""
        found = profile.current()
        return cls(found.url, found.token)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def call(self, operation: str, /, *, idempotency_key: str | None = None, **fields: Any) -> dict[str, Any]:
        """Run one operation. A write that is repeated with the same `idempotency_key` takes effect once."""
        headers = {} if idempotency_key is None else {"Idempotency-Key": quote(str(idempotency_key))}
        reply = self.post(f"/api/v1/{quote(operation, safe='', errors='replace')}", fields, headers)
        return reply_or_error(self.url, reply.status_code, reply.headers.get("content-type"), reply.content)

    def call_patiently(self, operation: str, /, **fields: Any) -> dict[str, Any]:
        """The same, waiting out the rate limit."""
        while True:
            try:
                return self.call(operation, **fields)
            except QuadrangleError as error:
                if error.code != "rate_limited":
                    raise
                time.sleep(error.problem["retry_after"])

    def post(self, path: str, body: object, headers: dict[str, str]) -> httpx2.Response:
        try:
            return self._http.post(self.url + path, content=json.dumps(body), headers=headers)
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise QuadrangleError("unreachable", f"Cannot reach {self.url}: {error}") from error

    def items(self, operation: str, /, **fields: Any) -> Iterator[dict[str, Any]]:
        """Every item of a list, fetched a page at a time."""
        while True:
            page = self.call_patiently(operation, **fields)
            yield from page["items"]
            if page["next"] is None:
                return
            fields["cursor"] = page["next"]
