"""Calls a server's operations by name."""

import json
import re
from collections.abc import Iterator
from typing import Any, Self
from urllib.parse import quote

import httpx2

from quadrangle import profile
from quadrangle.errors import QuadrangleError


class Client:
    def __init__(self, url: str, token: str, *, timeout: float = 60) -> None:
        self.url, token = url.strip().rstrip("/"), token.strip()
        if not re.match(r"https?://[^/]", self.url, re.IGNORECASE):
            raise QuadrangleError("invalid", "The server's address must start with https:// or http://.")
        if not re.fullmatch(r"[!-~]+", token):
            raise QuadrangleError("unauthenticated", "That is not a token. Copy it again, without anything around it.")
        self.token = token
        self._http = httpx2.Client(headers={"Authorization": f"Bearer {token}"}, timeout=timeout)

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
        headers = {"Content-Type": "application/json"}
        if idempotency_key is not None:
            headers["Idempotency-Key"] = quote(str(idempotency_key))
        address = f"{self.url}/api/v1/{quote(operation, safe='', errors='replace')}"
        try:
            reply = self._http.post(address, content=json.dumps(fields), headers=headers)
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise QuadrangleError("unreachable", f"Cannot reach {self.url}: {error}") from error
        kind = reply.headers.get("content-type")
        if reply.status_code == 200 and kind == "application/json":
            return dict(reply.json())
        if kind == "application/problem+json":
            raise QuadrangleError(**reply.json())
        raise QuadrangleError(
            "unreachable", f"{self.url} answered with status {reply.status_code}, and not as Quadrangle. Check the URL."
        )

    def items(self, operation: str, /, **fields: Any) -> Iterator[dict[str, Any]]:
        """Every item of a list, fetched a page at a time."""
        while True:
            page = self.call(operation, **fields)
            yield from page["items"]
            if page["next"] is None:
                return
            fields["cursor"] = page["next"]
