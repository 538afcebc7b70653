"""Calls an operation with the standard library, which loads in a third of the time of the full client."""

import json
import os
import ssl
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any
from urllib.parse import urlsplit

from quadrangle.connection import Connection
from quadrangle.errors import QuadrangleError, reply_or_error

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Wire:
    def __init__(self, connection: Connection) -> None:
        self._connection, self._address = connection, urlsplit(connection.url)
        self._http: HTTPConnection | None = None

    def call(self, operation: str, /, **fields: Any) -> dict[str, Any]:
        try:
            reply = self._send("POST", f"/api/v1/{operation}", json.dumps(fields).encode())
        except (OSError, HTTPException, ValueError) as error:
            raise QuadrangleError("unreachable", f"Cannot reach {self._connection.url}: {error}") from error
        return reply_or_error(self._connection.url, *reply)

    def is_alive(self) -> bool:
        try:
            return self._send("GET", "/healthz", None)[0] == 200
        except (OSError, HTTPException, ValueError):
            return False

    def _send(self, method: str, path: str, body: bytes | None) -> tuple[int, str | None, bytes]:
        headers = {"Authorization": f"Bearer {self._connection.token}", "Content-Type": "application/json"}
        if self._is_proxied():
            import httpx2

            try:
                whole = httpx2.request(method, self._connection.url + path, content=body, headers=headers)
            except httpx2.HTTPError as error:
                raise OSError(error) from error
            return whole.status_code, whole.headers.get("content-type"), whole.content
        self._http = self._http or self._connect()
        self._http.request(method, self._address.path + path, body, headers)
        reply = self._http.getresponse()
        return reply.status, reply.getheader("content-type"), reply.read()

    def _connect(self) -> HTTPConnection:
        if self._address.scheme == "http":
            return HTTPConnection(self._address.netloc)
        import truststore

        return HTTPSConnection(self._address.netloc, context=truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT))

    def _is_proxied(self) -> bool:
        proxies = (f"{self._address.scheme}_proxy", "all_proxy")
        return self._address.hostname not in _LOOPBACK and any(name.lower() in proxies for name in os.environ)
