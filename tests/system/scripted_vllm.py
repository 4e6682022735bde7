"""Stands in for `vllm serve`: an API, and a second process that, like a hung engine, ignores SIGTERM."""

import json
import os
import signal
import sys
import time
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingUnixStreamServer


class Api(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer("application/json", json.dumps({"data": [{"id": "myra"}]}))

    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        self.answer("text/event-stream", 'data: {"choices": [{"delta": {"content": "Hi."}}]}\n\ndata: [DONE]\n\n')

    def log_message(self, *_):
        """A Unix socket's client has no address to log."""

    def answer(self, kind, body):
        is_allowed = self.path == "/health" or self.headers["authorization"] == f"Bearer {os.environ['VLLM_API_KEY']}"
        self.send_response(200 if is_allowed else 401)
        self.send_header("content-type", kind)
        self.end_headers()
        self.wfile.write(body.encode())


if __name__ == "__main__":
    record, behaviour, *options = sys.argv[1:]
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if not (engine := os.fork()):
        time.sleep(120)
        sys.exit()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    started = {
        name: os.environ.get(name) for name in ("HF_HUB_OFFLINE", "VLLM_NO_USAGE_STATS", "VLLM_USE_FLASHINFER_SAMPLER")
    }
    Path(f"{record}.new").write_text(json.dumps({"pids": [os.getpid(), engine], "options": options, **started}))
    Path(f"{record}.new").rename(record)
    if behaviour == "load":
        time.sleep(120)
    elif behaviour == "serve":
        ThreadingUnixStreamServer(options[options.index("--uds") + 1], Api).serve_forever()
    sys.exit(behaviour)
