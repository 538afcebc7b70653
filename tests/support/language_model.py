"""A scripted stand-in for a language model, on loopback. It speaks enough of three APIs for real agents to run."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class LanguageModel(ThreadingHTTPServer):
    """Answers with `reply`. If `tool` is (name, arguments), it first calls that tool of the Quadrangle server.

    Without streaming, `reply` may be a function of the request, and a number from it is an HTTP status.
    """

    def __init__(self, reply, tool=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.reply, self.tool, self.requests = reply, tool, []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    @property
    def read(self):
        """All that the agent has sent."""
        return json.dumps(self.requests)

    def endpoint(self, zone="on-prem", **more):
        return {"url": f"{self.url}/v1", "model": "scripted", "zone": zone, **more}

    def next_call(self, request):
        """The tool to call now, as this agent names it, with its namespace if it has one."""
        for offered in request.get("tools") or () if self.tool else ():
            for each in offered.get("tools", [offered]):
                if (name := each.get("function", each).get("name", "")).endswith(self.tool[0]):
                    arguments, self.tool = json.dumps(self.tool[1]), None
                    return name, arguments, offered["name"] if each is not offered else None
        return None


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        stream = _APIS.get(self.path.partition("?")[0].rpartition("/")[2])
        if stream is None or not (request.get("stream") or stream is _completions):
            self.send_error(404)
            return
        self.server.requests.append(request)
        if not request.get("stream"):
            self._whole(self.server.reply(request) if callable(self.server.reply) else self.server.reply)
            return
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in stream(self.server.reply, self.server.next_call(request), len(self.server.requests)):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def _whole(self, reply):
        self.send_response(reply if isinstance(reply, int) else 200)
        self.send_header("Retry-After", "0")
        self.end_headers()
        usage = {"prompt_tokens": 30, "completion_tokens": 7}
        self.wfile.write(json.dumps({"choices": [{"message": {"content": reply}}], "usage": usage}).encode())

    def log_message(self, *_):
        pass


def _messages(reply, call, number):
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "scripted", "content": []}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply}
    if call:
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": call[1]}
    yield {"type": "message_start", "message": {**message, "usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage}
    yield {"type": "message_stop"}


def _responses(reply, call, number):
    content = [{"type": "output_text", "text": reply}]
    item = {"type": "message", "id": f"msg_{number}", "role": "assistant", "content": content}
    if call:
        name, arguments, namespace = call
        item = {
            "type": "function_call",
            "call_id": "call",
            "name": name,
            "arguments": arguments,
            "namespace": namespace,
        }
    yield {"type": "response.created", "response": {"id": f"resp_{number}"}}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": f"resp_{number}"}}


def _completions(reply, call, number):
    delta = {"role": "assistant", "content": reply}
    if call:
        function = {"name": call[0], "arguments": call[1]}
        delta = {
            "role": "assistant",
            "tool_calls": [{"index": 0, "id": "call", "type": "function", "function": function}],
        }
    chunk = {"id": f"chat_{number}", "object": "chat.completion.chunk", "model": "scripted", "created": 0}
    yield {**chunk, "choices": [{"index": 0, "delta": delta}]}
    yield {**chunk, "choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}]}


_APIS = {"messages": _messages, "responses": _responses, "completions": _completions}
