"""A loopback server that speaks OpenAI's and Anthropic's wire, and says what it is told to."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

HANG = object()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.requests.append({"path": self.path, "headers": self.headers, "body": body})
        reply = server.replies.pop(0) if len(server.replies) > 1 else server.replies[0]
        if reply is HANG:
            self.rfile.read(1)  # Until the client hangs up.
            return
        reply = {"text": reply} if isinstance(reply, str) else reply
        status = reply.get("status", 200)
        answer = {"error": {"type": "error", "message": reply.get("text", "no")}}
        if status == 200:
            wrap = _anthropic if "/messages" in self.path else _openai
            answer = wrap(body["model"], reply.get("text"), reply.get("cut"))
        data = reply.get("raw") or json.dumps(answer).encode()
        self.send_response(status)
        headers = {"Content-Type": "application/json", "Content-Length": len(data)}
        for name, value in (headers | reply.get("headers", {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


def _openai(model, text, cut):
    message = {"role": "assistant", "content": text}
    return {
        **{"id": "1", "object": "chat.completion", "created": 1, "model": model},
        "choices": [{"index": 0, "message": message, "finish_reason": "length" if cut else "stop"}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110},
    }


def _anthropic(model, text, cut):
    return {
        **{"id": "1", "type": "message", "role": "assistant", "model": model},
        "content": [{"type": "text", "text": text}] if text else [],
        "stop_reason": "max_tokens" if cut else "end_turn",
        "usage": {"input_tokens": 100, "output_tokens": 10},
    }


@pytest.fixture
def model_server(monkeypatch, tmp_path):
    """Set `replies`: texts, HANG, or dicts of text, status, headers, cut and raw.

    The last one is repeated. `requests` has what came in.
    """
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.requests, server.replies = [], [""]
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
