"""The git surface: smart HTTP at `/git/<org>/<vault>.git`."""

import base64
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import anyio.from_thread
import fastapi
from fastapi.responses import PlainTextResponse, Response, StreamingResponse
from starlette.requests import ClientDisconnect

from core import limits
from core.errors import Invalid, Problem
from service import pkt_lines
from service.dispatch import Dispatcher, Request
from service.transport import address_of, bearer_token, problem_headers
from service.validation import Streamed

_NO_CACHE = {"Cache-Control": "no-store"}
_INFLATE_AT_ONCE = 2**20


def routes(dispatcher: Dispatcher) -> fastapi.APIRouter:
    router = fastapi.APIRouter(prefix="/git/{org}/{vault}.git")

    def call(http: fastapi.Request, operation: str, **fields: Any) -> Any:
        wanted = http.headers.get("git-protocol", "").split(":")
        body = Streamed(http.path_params, protocol="version=2" if "version=2" in wanted else "", **fields)
        return dispatcher.dispatch(Request(operation, body, _token(http), "git", address_of(http)))

    @router.get("/info/refs")
    def advertise(http: fastapi.Request, service: str = "") -> Response:
        return _answer(lambda: _advertisement(service, lambda operation: call(http, operation).chunks))

    @router.post("/git-upload-pack")
    def fetch(http: fastapi.Request) -> Response:
        return _answer(
            lambda: _stream(call(http, "git.fetch", request=_body(http, limits.REQUEST)).chunks, "upload-pack-result")
        )

    @router.post("/git-receive-pack")
    def push(http: fastapi.Request) -> Response:
        return _answer(lambda: _receive(http, call))

    return router


def _answer(respond: Callable[[], Response]) -> Response:
    """Git shows a plain-text error to its user."""
    try:
        return respond()
    except Problem as problem:
        detail = "Give any user name, and a token as the password." if problem.status == 401 else problem.detail
        return PlainTextResponse(f"{detail}\n", problem.status, problem_headers(problem, "Basic"))


def _stream(chunks: Iterator[bytes], kind: str) -> Response:
    return StreamingResponse(chunks, media_type=f"application/x-git-{kind}", headers=_NO_CACHE)


def _advertisement(service: str, call: Callable[[str], Iterator[bytes]]) -> Response:
    operation = {"git-upload-pack": "git.fetch", "git-receive-pack": "git.offer"}.get(service)
    if operation is None:
        raise Invalid("This server speaks only git's smart HTTP protocol.")
    refs = b"".join(call(operation))
    if not refs.startswith(pkt_lines.line(b"version 2\n")):
        refs = pkt_lines.line(f"# service={service}\n".encode()) + pkt_lines.FLUSH + refs
    return Response(refs, media_type=f"application/x-{service}-advertisement", headers=_NO_CACHE)


def _receive(http: fastapi.Request, call: Callable[..., Any]) -> Response:
    push = pkt_lines.read_push(_body(http, limits.PUSH))
    if not push.updates:
        # Before a large push, git tries its credentials on an empty one.
        call(http, "git.offer")
        return _stream(iter(()), "receive-pack-result")
    try:
        report = pkt_lines.report(push, call(http, "git.push", updates=push.updates, pack=push.pack).warnings, None)
    except Problem as problem:
        if problem.status in (401, 404, 429):
            raise
        report = pkt_lines.report(push, [problem.detail], problem.code)
        # Git reads the answer only once it has sent everything.
        with suppress(Problem):
            for _ in push.pack:
                pass
    return _stream(iter([report]), "receive-pack-result")


def _token(http: fastapi.Request) -> str | None:
    scheme, _, encoded = http.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "basic":
        return bearer_token(http)
    try:
        return base64.b64decode(encoded).decode().partition(":")[2]
    except ValueError:
        return None


def _body(http: fastapi.Request, limit: limits.Limit) -> Iterator[bytes]:
    """The request's body, inflated if need be, and read only as far as a handler asks for it."""
    chunks = _received(http)
    size = 0
    for chunk in _inflated(chunks) if http.headers.get("content-encoding") in ("gzip", "x-gzip") else chunks:
        size += len(chunk)
        limit.check(size)
        yield chunk


def _received(http: fastapi.Request) -> Iterator[bytes]:
    stream = http.stream()

    async def following() -> bytes | None:
        return await anext(stream, None)

    try:
        yield from iter(lambda: anyio.from_thread.run(following), None)
    except ClientDisconnect:
        raise Invalid("The connection closed before the request was complete.") from None


def _inflated(chunks: Iterator[bytes]) -> Iterator[bytes]:
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 16)
    try:
        for chunk in chunks:
            while chunk and not inflater.eof:
                yield inflater.decompress(chunk, _INFLATE_AT_ONCE)
                chunk = inflater.unconsumed_tail
        yield inflater.flush()
    except zlib.error:
        raise Invalid("The request's gzip encoding is damaged.") from None
