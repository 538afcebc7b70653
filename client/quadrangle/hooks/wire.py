"""Calls an operation over a bare socket, since loading even `http.client` would take a quarter of a hook's time.

It knows only the usual case: no proxy, and a reply that states its length. The rest goes to the full HTTP library.
"""

import json
import os
import re
import socket
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from quadrangle.connection import Connection
from quadrangle.errors import QuadrangleError, reply_or_error

Reply = tuple[int, str | None, bytes]

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Wire:
    def __init__(self, connection: Connection) -> None:
        self._url = connection.url
        self._headers = {"Authorization": f"Bearer {connection.token}", "Content-Type": "application/json"}

    def call(self, operation: str, /, **fields: Any) -> dict[str, Any]:
        """Only for operations that are safe to repeat."""
        return reply_or_error(self._url, *self._send("POST", f"/api/v1/{operation}", json.dumps(fields).encode()))

    def is_alive(self) -> bool:
        try:
            return self._send("GET", "/healthz", b"")[0] == 200
        except QuadrangleError:
            return False

    def _send(self, method: str, path: str, body: bytes) -> Reply:
        try:
            return self._directly(method, path, body) or self._by_library(method, path, body)
        except (OSError, ValueError) as error:
            raise QuadrangleError("unreachable", f"Cannot reach {self._url}: {error}") from error

    def _directly(self, method: str, path: str, body: bytes) -> Reply | None:
        address = urlsplit(self._url + path)
        host, secure = address.hostname, address.scheme == "https"
        proxied = any(name.lower() in (f"{address.scheme}_proxy", "all_proxy") for name in os.environ)
        if host is None or (proxied and host not in _LOOPBACK):
            return None
        headers = {**self._headers, "Host": address.netloc, "Content-Length": len(body), "Connection": "close"}
        lines = [f"{method} {address.path} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items()), "\r\n"]
        with socket.create_connection((host, address.port or (443 if secure else 80))) as plain:
            if (line := _secured(plain, host) if secure else plain) is None:
                return None
            with line:
                line.sendall("\r\n".join(lines).encode() + body)
                head, _, content = b"".join(iter(lambda: line.recv(2**16), b"")).partition(b"\r\n\r\n")
        text = head.decode("latin-1").lower()
        status, stated = re.match(r"http/1\.[01] (\d{3})", text), dict(re.findall(r"\n([\w-]+): *([^\r]*)", text))
        if status is None or stated.get("content-length") != str(len(content)):
            return None
        return int(status[1]), stated.get("content-type"), content

    def _by_library(self, method: str, path: str, body: bytes) -> Reply:
        import httpx2

        try:
            reply = httpx2.request(method, self._url + path, content=body, headers=self._headers)
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise OSError(error) from error
        return reply.status_code, reply.headers.get("content-type"), reply.content


def _secured(plain: socket.socket, host: str) -> socket.socket | None:
    """Reading the system's bundle of certificates takes 100 ms, while its folder of them is read only as needed."""
    import ssl

    if (folder := ssl.get_default_verify_paths().capath) and not os.environ.get("SSL_CERT_FILE"):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(capath=folder)
        with suppress(ssl.SSLCertVerificationError):
            return context.wrap_socket(plain, server_hostname=host)
        return None
    import truststore

    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_socket(plain, server_hostname=host)
