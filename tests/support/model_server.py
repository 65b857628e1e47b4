"""A scripted model behind a real HTTP server on loopback.

    with ModelServer([Reply(status=429, headers={"Retry-After": "1"}), {"verdict": "pass"}]) as server:
        ... server.choice, or server.environment for a command ...
        assert "refund" in server.requests[0].prompt

A script is a list, whose last reply repeats, or a function from a `Request` to a reply. A reply is text, a dict (sent
as JSON text) or a `Reply`. The server speaks OpenAI Chat Completions, streamed or not, and enough of OpenAI
Responses, Anthropic Messages and Gemini for a text answer.
"""

import json
import socket
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from misstep.infra.llm.choice import ModelChoice

_CHUNK = 8  # characters in one event of a stream
_LONGEST_PAUSE = 60  # seconds; it only stops a hung test


@dataclass
class Reply:
    text: str | dict | None = None
    tool_calls: list[tuple[str, dict | str]] = field(default_factory=list)  # name and arguments
    finish_reason: str | None = None
    usage: tuple[int, int] | None = (100, 20)
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    body: dict | str | None = None  # sent in place of a completion
    delay: float = 0
    pause: tuple[int, threading.Event] | None = None  # a stream stops after this many characters until the event is set


def error(status, message="scripted error", *, code=None, headers=None):
    return Reply(status=status, body={"error": {"message": message, "code": code}}, headers=headers or {})


@dataclass
class Request:
    path: str
    headers: dict[str, str]  # names in lower case
    body: dict

    @property
    def messages(self):
        return self.body["messages"]

    @property
    def instructions(self):
        return "\n".join(_text(m) for m in self.messages if m["role"] in ("system", "developer"))

    @property
    def prompt(self):
        """The latest user message."""
        return next(_text(message) for message in reversed(self.messages) if message["role"] == "user")

    @property
    def tool_names(self):
        return [tool["function"]["name"] for tool in self.body.get("tools", [])]


def _text(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


class ModelServer:
    def __init__(self, script=("",)):
        self.script = script
        self.requests = []
        self.most_at_once = 0
        self._in_flight = 0
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._http = _Server(("127.0.0.1", 0), _Handler)
        self._http.answer = self._answer
        self.origin = f"http://127.0.0.1:{self._http.server_port}"
        self.url = f"{self.origin}/v1"
        self.choice = ModelChoice("openai:scripted", self.url)
        self.environment = {"MISSTEP_MODEL": self.choice.name, "MISSTEP_MODEL_BASE_URL": self.url}

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_exception):
        self._closing.set()
        self._http.shutdown()
        self._http.server_close()

    def _answer(self, request):
        with self._lock:
            number = len(self.requests)
            self.requests.append(request)
            self._in_flight += 1
            self.most_at_once = max(self.most_at_once, self._in_flight)
        try:
            reply = self.script(request) if callable(self.script) else self.script[min(number, len(self.script) - 1)]
            reply = reply if isinstance(reply, Reply) else Reply(reply)
            self._closing.wait(reply.delay)
            return reply, number
        finally:
            with self._lock:
                self._in_flight -= 1


def dead_url():
    """A loopback address on which this process was listening a moment ago, and nothing is now."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"http://127.0.0.1:{listener.getsockname()[1]}/v1"


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = Request(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        reply, number = self.server.answer(request)
        content_type, payload = _encode(request, reply, number)
        data = payload.encode()
        with suppress(ConnectionError):  # the client may have timed out
            self.send_response(reply.status)
            for name, value in {"Content-Type": content_type, "Content-Length": len(data), **reply.headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            held_at = _pause_at(data, reply)
            self.wfile.write(data[:held_at])
            if reply.pause:
                reply.pause[1].wait(_LONGEST_PAUSE)
            self.wfile.write(data[held_at:])

    def log_message(self, *_arguments):
        pass


def _pause_at(data, reply):
    if not reply.pause:
        return len(data)
    events = data.split(b"\n\n")[: 1 + reply.pause[0] // _CHUNK]
    return sum(len(event) + 2 for event in events)


def _encode(request, reply, number):
    if isinstance(reply.body, str):
        return "text/html", reply.body
    if reply.body is not None or reply.status != 200:
        return "application/json", json.dumps(reply.body or error(reply.status).body)
    route = request.path.partition("?")[0]
    for ending, dialect in _OTHER_DIALECTS.items():
        if route.endswith(ending):
            return dialect(request, reply)
    return (_chat_stream if request.body.get("stream") else _chat)(request, reply, number)


def _as_text(value):
    return json.dumps(value) if isinstance(value, dict) else value


def _events(events):
    return "text/event-stream", "".join(f"data: {_as_text(event)}\n\n" for event in events)


def _chat_parts(request, reply, number):
    calls = [
        {"id": f"call_{number}_{index}", "type": "function", "function": {"name": name, "arguments": _as_text(given)}}
        for index, (name, given) in enumerate(reply.tool_calls)
    ]
    usage = reply.usage and {
        "prompt_tokens": reply.usage[0],
        "completion_tokens": reply.usage[1],
        "total_tokens": sum(reply.usage),
    }
    envelope = {"id": f"chat_{number}", "created": 1_700_000_000, "model": request.body["model"]}
    return envelope, calls, reply.finish_reason or ("tool_calls" if calls else "stop"), usage


def _chat(request, reply, number):
    envelope, calls, finish, usage = _chat_parts(request, reply, number)
    message = {"role": "assistant", "content": _as_text(reply.text), "tool_calls": calls or None}
    choice = {"index": 0, "message": message, "finish_reason": finish}
    return "application/json", json.dumps(
        {**envelope, "object": "chat.completion", "choices": [choice], "usage": usage}
    )


def _chat_stream(request, reply, number):
    envelope, calls, finish, usage = _chat_parts(request, reply, number)
    envelope["object"] = "chat.completion.chunk"
    text = _as_text(reply.text) or ""
    deltas = [{"role": "assistant"}, *({"content": text[at : at + _CHUNK]} for at in range(0, len(text), _CHUNK))]
    deltas += [{"tool_calls": [{"index": index, **call}]} for index, call in enumerate(calls)]
    chunks = [{**envelope, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas]
    chunks.append({**envelope, "choices": [{"index": 0, "delta": {}, "finish_reason": finish}]})
    return _events([*chunks, {**envelope, "choices": [], "usage": usage}, "[DONE]"])


def _responses(request, reply):
    content = [{"type": "output_text", "text": _as_text(reply.text), "annotations": []}]
    usage = {
        "input_tokens": reply.usage[0],
        "output_tokens": reply.usage[1],
        "total_tokens": sum(reply.usage),
        "input_tokens_details": {"cached_tokens": 0},
        "output_tokens_details": {"reasoning_tokens": 0},
    }
    message = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": content}
    response = {"id": "resp_1", "object": "response", "created_at": 1_700_000_000, "model": request.body["model"]}
    return "application/json", json.dumps({**response, "status": "completed", "output": [message], "usage": usage})


def _anthropic(request, reply):
    block = {"type": "text", "text": _as_text(reply.text)}
    usage = {"input_tokens": reply.usage[0], "output_tokens": reply.usage[1]}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": request.body["model"], "usage": usage}
    return "application/json", json.dumps(
        {**message, "content": [block], "stop_reason": reply.finish_reason or "end_turn"}
    )


def _gemini(_request, reply):
    content = {"role": "model", "parts": [{"text": _as_text(reply.text)}]}
    usage = {"promptTokenCount": reply.usage[0], "candidatesTokenCount": reply.usage[1]}
    candidate = {"content": content, "finishReason": reply.finish_reason or "STOP"}
    return "application/json", json.dumps({"candidates": [candidate], "usageMetadata": usage})


_OTHER_DIALECTS = {"/responses": _responses, "/messages": _anthropic, ":generateContent": _gemini}
