"""The one HTTP client of connectors. It reaches only allowed hosts, at their pace, and within size and time limits."""

import math
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from email.utils import parsedate_to_datetime
from functools import partial
from typing import Any

import httpx2
from pydantic_core import from_json

from core import limits
from core.deadlines import call_with_deadline

_MAX_REDIRECTS = 5
_MAX_REQUESTS_PER_RUN = 300
_MAX_RUN_SECONDS = 60
_MAX_UNINTERRUPTED_SECONDS = 300
_MAX_REPLY_SECONDS = 60
_SOCKET_TIMEOUT_SECONDS = 20

# A short wait is slept through within the sync run. A longer wait ends the run.
_MAX_SHORT_WAIT_SECONDS = 5
_MAX_SHORT_WAITS = 2
_DEFAULT_RETRY_WAIT_SECONDS = 300
# Services have been seen to ask for a wait of centuries.
_MAX_RETRY_WAIT_SECONDS = 3600

_MAX_QUOTED_ORIGIN_CHARS = 200
_REDIRECT_STATUSES = (301, 302, 303, 307, 308)
_RETRYABLE_STATUSES = (429, 502, 503, 504)
_ADVICE_BY_STATUS = {
    401: "It does not accept the credential. Give a new one.",
    403: "The credential has expired, or may not read this.",
    404: "Check the address, and that the credential may read it.",
}


class ConnectorError(Exception):
    """A failure whose message is shown to the connector's owner.

    An address can hold a secret, so the message names no more of an address than its host.
    """


class ReplyTooLarge(ConnectorError):
    """A reply that exceeds the size limit."""


class RetryLater(Exception):
    """The end of a sync run that has work left.

    `wait_seconds` is the pause that the service asked for. It is zero if the run ended for a reason of its own.
    """

    def __init__(self, wait_seconds: float = 0) -> None:
        self.wait_seconds = wait_seconds


@dataclass(frozen=True)
class Reply:
    """An HTTP response that has been read in full. `url` is the address that answered, after any redirects."""

    status: int
    headers: httpx2.Headers
    content: bytes
    url: httpx2.URL

    def json(self) -> Any:
        """Parse the body as JSON, or raise `ConnectorError`."""
        try:
            return from_json(self.content)
        except ValueError:
            message = f"{self.url.host} did not answer with JSON. The address may lead to a sign-in page."
            raise ConnectorError(message) from None


def get_origin(url: httpx2.URL) -> str:
    """Return the address's scheme, host and port, such as `https://wiki.example.edu:8443`."""
    return f"{url.scheme}://{url.netloc.decode().lower()}"


def check_host(allowed_hosts: Iterable[str], url: httpx2.URL) -> None:
    """Raise `ConnectorError` unless one of the allowed hosts covers the address."""
    for allowed_host in allowed_hosts:
        if allowed_host and _covers(allowed_host, url):
            return
    origin = get_origin(url)[:_MAX_QUOTED_ORIGIN_CHARS]
    raise ConnectorError(f"The operator does not allow {origin}. Ask them to add it to QUADRANGLE_FETCH_HOSTS.")


def _covers(allowed_host: str, url: httpx2.URL) -> bool:
    """Return whether an entry of the allow list, such as `wiki.example.edu` or `*.example.net`, covers the address.

    A wildcard covers only HTTPS, where a name that points into the campus network would lack a certificate.
    """
    if "://" not in allowed_host:
        allowed_host = f"https://{allowed_host}"
    allowed_origin = get_origin(httpx2.URL(allowed_host.replace("*.", "")))
    if "*." not in allowed_host:
        return get_origin(url) == allowed_origin
    parent_domain = allowed_origin.removeprefix("https://")
    return url.scheme == "https" and get_origin(url).endswith(f".{parent_domain}")


class Fetcher:
    """The HTTP client for one sync run of one connector.

    A run has a budget of requests and of time, so that connectors share the worker. Once either is spent, the next
    request raises `RetryLater`.

    Attributes:
        request_interval_seconds: The minimum time between the starts of two requests.
    """

    def __init__(self, allowed_hosts: Iterable[str], now: datetime) -> None:
        self.request_interval_seconds = 0.0
        self._allowed_hosts = list(allowed_hosts)
        self._now = now
        self._requests_left = _MAX_REQUESTS_PER_RUN
        self._deadline = time.monotonic() + _MAX_RUN_SECONDS
        self._last_sent_at = -math.inf
        self._authorized_origin = ""
        self._authorization = ""
        self._client = httpx2.Client(timeout=_SOCKET_TIMEOUT_SECONDS, headers={"User-Agent": "Quadrangle"})

    def close(self) -> None:
        """Close the open connections."""
        self._client.close()

    def set_authorization(self, url: str, authorization: str) -> None:
        """Set the `Authorization` header for requests to the origin of `url`.

        No other origin gets the header, wherever a redirect or a link to the next page leads.
        """
        self._authorized_origin = get_origin(httpx2.URL(url))
        self._authorization = authorization

    @contextmanager
    def uninterrupted(self) -> Iterator[None]:
        """Give a fresh budget to a block of requests that are of use only together.

        A block that spends this budget raises `ConnectorError`, since a later run would get no further. Afterwards, the
        block's requests count against the run's own budget.
        """
        run_requests_left = self._requests_left
        run_deadline = self._deadline
        self._requests_left = _MAX_REQUESTS_PER_RUN
        self._deadline = time.monotonic() + _MAX_UNINTERRUPTED_SECONDS
        try:
            yield
        except RetryLater as retry:
            if retry.wait_seconds:
                raise
            raise ConnectorError("A thread has more replies than can be fetched in one go.") from None
        requests_sent = _MAX_REQUESTS_PER_RUN - self._requests_left
        self._requests_left = run_requests_left - requests_sent
        self._deadline = run_deadline

    def get(self, url: str, *, also_accept: Iterable[int] = (), headers: Mapping[str, str] | None = None) -> Reply:
        """Send a GET request, and return the reply if its status is 200 or in `also_accept`."""
        return self._request("GET", httpx2.URL(url), {200, *also_accept}, headers or {}, form=None)

    def post(self, url: str, form: Mapping[str, str], *, also_accept: Iterable[int] = ()) -> Reply:
        """Post a form, and return the reply if its status is 200 or in `also_accept`. Redirects are not followed."""
        return self._request("POST", httpx2.URL(url), {200, *also_accept}, headers={}, form=form)

    def _request(
        self,
        method: str,
        url: httpx2.URL,
        accepted_statuses: set[int],
        headers: Mapping[str, str],
        form: Mapping[str, str] | None,
    ) -> Reply:
        """Spend one request of the budget, following redirects and retrying after short waits.

        Raise `RetryLater` if the budget is spent or the service needs a longer pause, and `ConnectorError` for any
        other status that is not accepted.
        """
        if self._requests_left <= 0 or time.monotonic() > self._deadline:
            raise RetryLater
        self._requests_left -= 1
        redirect_count = 0
        wait_count = 0
        while True:
            reply = self._send(method, url, headers, form)
            if reply.status in accepted_statuses:
                return reply
            if reply.status in _REDIRECT_STATUSES and method == "GET" and redirect_count < _MAX_REDIRECTS:
                url = url.join(reply.headers.get("location", ""))
                redirect_count += 1
                continue
            if reply.status not in _RETRYABLE_STATUSES:
                raise ConnectorError(_describe_refusal(reply))
            wait_seconds = min(_parse_retry_wait(reply, self._now), _MAX_RETRY_WAIT_SECONDS)
            if wait_seconds > _MAX_SHORT_WAIT_SECONDS or wait_count == _MAX_SHORT_WAITS:
                raise RetryLater(max(wait_seconds, _MAX_SHORT_WAIT_SECONDS))
            wait_count += 1
            time.sleep(wait_seconds)

    def _send(self, method: str, url: httpx2.URL, headers: Mapping[str, str], form: Mapping[str, str] | None) -> Reply:
        """Check the host, keep the interval between requests, send one request and read its reply."""
        check_host(self._allowed_hosts, url)
        time.sleep(max(0, self._last_sent_at + self.request_interval_seconds - time.monotonic()))
        self._last_sent_at = time.monotonic()
        if get_origin(url) == self._authorized_origin:
            headers = {**headers, "Authorization": self._authorization}
        request = self._client.build_request(method, url, headers=headers, data=form)
        try:
            return call_with_deadline(partial(self._fetch_reply, request), _MAX_REPLY_SECONDS)
        except TimeoutError:
            raise ConnectorError(f"{url.host} took more than {_MAX_REPLY_SECONDS} seconds to answer.") from None
        except httpx2.HTTPError as error:
            if "CERTIFICATE" in str(error):
                raise ConnectorError(f"{url.host} has a certificate that this server does not trust.") from None
            raise ConnectorError(f"{url.host} gave no complete answer ({type(error).__name__}).") from None

    def _fetch_reply(self, request: httpx2.Request) -> Reply:
        """Send a request, and read and decompress its reply, stopping as soon as the reply passes the size limit."""
        content = bytearray()
        with closing(self._client.send(request, stream=True)) as response:
            for chunk in response.iter_bytes():
                content += chunk
                if len(content) > limits.FETCHED_REPLY.maximum:
                    raise ReplyTooLarge(limits.FETCHED_REPLY.build_error(request.url.host).detail)
        return Reply(response.status_code, response.headers, bytes(content), request.url)


def _parse_retry_wait(reply: Reply, now: datetime) -> float:
    """Return how many seconds a reply asks the client to wait, which its header gives as a number or as a time."""
    header = reply.headers.get("retry-after") or reply.headers.get("x-ratelimit-reset") or ""
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", header):
        return float(header)
    for parse_time in (parsedate_to_datetime, datetime.fromisoformat):
        with suppress(ValueError, TypeError):
            return max((parse_time(header) - now).total_seconds(), 0)
    return _DEFAULT_RETRY_WAIT_SECONDS


def _describe_refusal(reply: Reply) -> str:
    """Return the message for a reply with an unexpected status, with advice if the status is a common one."""
    advice = _ADVICE_BY_STATUS.get(reply.status, "")
    return f"{reply.url.host} answered with the status {reply.status}. {advice}".strip()
