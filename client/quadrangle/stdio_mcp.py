"""Serves MCP on standard input and output by relaying each request to the server's stateless `/mcp` endpoint.

The server's MCP library answers, so both transports have the same tools and the client needs no MCP library, which
would be larger than the client itself.
"""

import base64
import json
import re
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

from quadrangle.client import Client
from quadrangle.errors import QuadrangleError, parse_reply
from quadrangle.json_values import JsonObject, as_object
from quadrangle.other_programs import check_mcp_client

_MAX_CONCURRENT_REQUESTS = 8
_PARSE_ERROR = -32700
_INTERNAL_ERROR = -32603
_PROTOCOL_VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
# For each method, the parameter that the `Mcp-Name` header repeats.
_NAME_PARAMETERS = {"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}


class McpBridge:
    """A relay between an MCP client on standard input and output and the server's HTTP endpoint.

    With `for_one_agent`, the token was made for one agent, and nothing is relayed once the client has named another.
    """

    def __init__(self, client: Client, *, all_tools: bool = False, for_one_agent: bool = False) -> None:
        self._client = client
        self._for_one_agent = for_one_agent
        self._refusal: QuadrangleError | None = None
        self._path = "/mcp?tools=all" if all_tools else "/mcp"
        self._negotiated_version: str | None = None
        self._output_lock = threading.Lock()
        # Ids are kept as their `repr`, which is hashable for any JSON value and tells 1 from "1".
        self._pending_ids: set[str] = set()

    def serve(self) -> None:
        """Relay the requests on standard input until it closes.

        A server without sessions has no use for responses or notifications, so those are never relayed.
        """
        with ThreadPoolExecutor(_MAX_CONCURRENT_REQUESTS) as workers:
            for line in sys.stdin.buffer:
                if not line.strip():
                    continue
                try:
                    message = dict(json.loads(line))
                except (ValueError, TypeError, RecursionError):
                    self._write(_build_protocol_error(None, _PARSE_ERROR, "Each line must be one JSON-RPC message."))
                    continue
                if message.get("method") == "notifications/cancelled":
                    cancelled_id = as_object(message.get("params")).get("requestId")
                    self._pending_ids.discard(repr(cancelled_id))
                elif "id" in message and "method" in message:
                    self._check_client(message)
                    self._pending_ids.add(repr(message["id"]))
                    workers.submit(self._relay, message)

    def send_request(self, request: JsonObject) -> JsonObject:
        """Send one JSON-RPC request to the server and return the reply, which describes the error if the call fails."""
        if self._refusal:
            return _build_failure_reply(request, self._refusal)
        try:
            response = self._client.post(self._path, request, self._build_headers(request))
            content_type = response.headers.get("content-type")
            # The protocol's own errors are JSON replies too, but come with a status of 400 or 404.
            status = 200 if content_type == "application/json" else response.status_code
            reply = parse_reply(self._client.url, status, content_type, response.content)
        except QuadrangleError as error:
            return _build_failure_reply(request, error)
        if request["method"] == "initialize":
            self._negotiated_version = reply.get("result", {}).get("protocolVersion")
        return {**reply, "id": request["id"]}

    def _check_client(self, request: JsonObject) -> None:
        """Refuse this request and all later ones if it shows that the token is not the client's own."""
        if not self._for_one_agent:
            return
        try:
            check_mcp_client(request)
        except QuadrangleError as error:
            self._refusal = error

    def _relay(self, request: JsonObject) -> None:
        """Send a request and write its reply, skipping whichever steps remain once the request is cancelled."""
        request_id = repr(request["id"])
        if request_id not in self._pending_ids:
            return
        reply = self.send_request(request)
        if request_id in self._pending_ids:
            self._pending_ids.discard(request_id)
            self._write(reply)

    def _write(self, reply: JsonObject) -> None:
        """Write a reply to standard output as one uninterrupted line."""
        with self._output_lock:
            print(json.dumps(reply), flush=True)

    def _build_headers(self, request: JsonObject) -> dict[str, str]:
        """Build the HTTP headers, which repeat the request's version, method and name since MCP revision 2026-07-28."""
        method = str(request["method"])
        params = as_object(request.get("params"))
        repeated_values = {
            "MCP-Protocol-Version": as_object(params.get("_meta")).get(_PROTOCOL_VERSION_KEY, self._negotiated_version),
            "Mcp-Method": method,
            "Mcp-Name": params.get(_NAME_PARAMETERS.get(method, "")),
        }
        headers = {"Accept": "application/json, text/event-stream"}
        for name, value in repeated_values.items():
            if isinstance(value, str):
                headers[name] = _encode_header_value(value)
        return headers


def _encode_header_value(value: str) -> str:
    """Return a value unchanged if a header can carry it, or else in MCP's base64 form."""
    if re.fullmatch(r"(?!=\?)[!-~]+", value):
        return value
    encoded = base64.b64encode(value.encode(errors="replace")).decode()
    return f"=?base64?{encoded}?="


def _build_failure_reply(request: JsonObject, error: QuadrangleError) -> JsonObject:
    """Build the reply to a request that the server refused or never got.

    A failed tool call becomes a tool error, which the model reads. A protocol error often reaches only a log.
    """
    if request["method"] != "tools/call":
        return _build_protocol_error(request["id"], _INTERNAL_ERROR, f"{error} Run `quadrangle doctor`.")
    advice = "Send less at a time." if error.code == "too_large" else "Tell the person to run `quadrangle doctor`."
    content = [{"type": "text", "text": json.dumps({**error.problem, "instead": advice})}]
    result = {"content": content, "isError": True, "resultType": "complete"}
    return {"jsonrpc": "2.0", "id": request["id"], "result": result}


def _build_protocol_error(request_id: object, code: int, message: str) -> JsonObject:
    """Build a JSON-RPC error reply."""
    return {"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": message}}
