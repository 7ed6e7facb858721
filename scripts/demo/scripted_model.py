"""A server on loopback that speaks Chat Completions, and takes its replies from a script."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer

from stage import Json

BYTES_PER_TOKEN = 4


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: Json


Reply = str | Call
Script = Callable[[list[Json]], Reply]


def stream(reply: Reply, request_bytes: int) -> str:
    delta: Json
    if isinstance(reply, Call):
        function = {"name": reply.tool, "arguments": json.dumps(reply.arguments)}
        call = {"index": 0, "id": f"call_{request_bytes}", "type": "function", "function": function}
        delta, reason = {"tool_calls": [call]}, "tool_calls"
    else:
        delta, reason = {"content": reply}, "stop"
    usage = {
        "prompt_tokens": request_bytes // BYTES_PER_TOKEN,
        "completion_tokens": len(json.dumps(delta)) // BYTES_PER_TOKEN,
    }
    chunk = {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}], "usage": usage}
    return f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"


@contextmanager
def serving(script: Script) -> Iterator[str]:
    """Yields the address of a server that answers each conversation as `script` says."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["Content-Length"]))
            events = stream(script(json.loads(body)["messages"]), len(body))
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            self.wfile.write(events.encode())

        def log_message(self, format: str, *args: object) -> None:
            """Keeps the requests out of the demo's output."""

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
