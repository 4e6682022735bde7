"""A set's tools, as real HTTP endpoints on loopback that note their calls."""

import contextlib
import json
import secrets
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from myra_bench.answers.questions import Tool
from myra_bench.answers.scoring import Call


@dataclass
class ToolServer:
    # By the tool's name.
    urls: dict[str, str] = field(default_factory=dict)
    calls: list[Call] = field(default_factory=list)


@contextlib.contextmanager
def serving_tools(tools: Mapping[str, Tool]) -> Iterator[ToolServer]:
    served = ToolServer()
    # A tool that a killed run left registered may name the same port, and must not count.
    names = {f"/{secrets.token_hex(8)}": name for name in tools}

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            if self.path not in names:
                self.send_error(HTTPStatus.NOT_FOUND)
                return
            name = names[self.path]
            served.calls.append(Call(name, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
            body = json.dumps(tools[name].result, default=str).encode()
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            """Each line would break the progress bar."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        served.urls = {name: f"http://127.0.0.1:{server.server_port}{path}" for path, name in names.items()}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield served
        finally:
            server.shutdown()
