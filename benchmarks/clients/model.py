"""A model that makes a fixed list of tool calls, in the streaming form of four APIs, and keeps what it was sent."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

_DONE = "Done."


class Call(NamedTuple):
    name: str
    arguments: dict | str
    """Text, for a tool that takes no JSON."""
    namespace: str | None = None


def _messages(call, key):
    if call:
        block = {"type": "tool_use", "id": f"toolu_{key}", "name": call.name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": _DONE}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{key}", "type": "message", "role": "assistant", "model": "mock", "content": []}
    return [
        {"type": "message_start", "message": message | {"usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


def _responses(call, key):
    if not call:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": _DONE}]}
    elif isinstance(call.arguments, str):
        item = {"type": "custom_tool_call", "call_id": f"call_{key}", "name": call.name, "input": call.arguments}
    else:
        item = {"type": "function_call", "call_id": f"call_{key}", "name": call.name, "namespace": call.namespace}
        item["arguments"] = json.dumps(call.arguments)
    return [
        {"type": "response.created", "response": {"id": f"resp_{key}"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"resp_{key}"}},
    ]


def _generate(call, _key):
    part = {"functionCall": {"name": call.name, "args": call.arguments}} if call else {"text": _DONE}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


def _completions(call, key):
    delta = {"content": _DONE}
    if call:
        function = {"name": call.name, "arguments": json.dumps(call.arguments)}
        delta = {"tool_calls": [{"index": 0, "id": f"call_{key}", "type": "function", "function": function}]}
    choice = {"index": 0, "delta": delta, "finish_reason": "tool_calls" if call else "stop"}
    return [{"id": f"chat_{key}", "choices": [choice]}]


_APIS = {
    "/messages": _messages,
    "/responses": _responses,
    ":streamGenerateContent": _generate,
    "/chat/completions": _completions,
}


class Model(ThreadingHTTPServer):
    def __init__(self, calls, on_first_turn):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.turns = []
        self._calls = iter(calls)
        self._on_first_turn = on_first_turn
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def next_call(self, body):
        """A request without tools is an aside, such as for a title, and does not advance the script."""
        if not json.loads(body).get("tools"):
            return None
        self.turns.append(body)
        if len(self.turns) == 1:
            self._on_first_turn()
        return next(self._calls, None)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        api = next((api for end, api in _APIS.items() if self.path.partition("?")[0].endswith(end)), None)
        if not api:
            self.send_error(404)
            return
        events = api(self.server.next_call(body), len(self.server.turns))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass
