"""An OpenAI-compatible server on loopback that does as a test says, faults included.

    async with ScriptedServer() as server:
        server.script(stream(text("Hi"), text(" there"), END), status(503))

Each chat request takes the next scripted reply, and `server.default` once there is none left. A reply is a list of
steps: bytes to send, an `asyncio.Event` to wait for, or HANG. The connection closes after the last.
"""

import asyncio
import json
from collections import deque
from contextlib import suppress

# Sends nothing more, and sets `server.hung_up` when the client closes the connection.
HANG = object()
DONE = b"data: [DONE]\n\n"


def event(**chunk):
    return b"data: " + json.dumps(chunk, ensure_ascii=False).encode() + b"\n\n"


def delta(finish_reason=None, **fields):
    return event(choices=[{"index": 0, "delta": fields, "finish_reason": finish_reason}])


def text(content):
    return delta(content=content)


END = delta("stop") + DONE


def stream(*steps):
    return [b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream; charset=utf-8\r\n\r\n", *steps]


def status(code, body=None, headers=""):
    content = json.dumps(body).encode()
    head = (
        f"HTTP/1.1 {code} Status\r\nContent-Type: application/json\r\nContent-Length: {len(content)}\r\n{headers}\r\n"
    )
    return [head.encode() + content]


class ScriptedServer:
    def __init__(self, models=("myra",), api_key=None, context_tokens=None):
        self.models = list(models)
        self.api_key = api_key
        self.context_tokens = context_tokens
        # A reply in place of the list of models.
        self.listing = None
        # A function from a request's body to its reply.
        self.default = lambda body: stream(text("Hello."), END)
        self.requests = []
        self.hung_up = asyncio.Event()
        self.port = 0
        self._replies = deque()
        self._connections = set()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/v1"

    def script(self, *replies):
        self._replies.extend(replies)

    async def start(self):
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", self.port)
        self.port = self._server.sockets[0].getsockname()[1]

    async def stop(self):
        self._server.close()
        for connection in self._connections:
            connection.cancel()
        await asyncio.gather(*self._connections, return_exceptions=True)

    async def __aenter__(self):
        await self.start()
        return self

    async def __aexit__(self, *_):
        await self.stop()

    def _accept(self, reader, writer):
        connection = asyncio.create_task(self._serve(reader, writer))
        self._connections.add(connection)
        connection.add_done_callback(self._connections.discard)
        connection.add_done_callback(lambda _: writer.close())

    async def _serve(self, reader, writer):
        with suppress(ConnectionError, asyncio.IncompleteReadError):
            for step in await self._reply_to(reader):
                if step is HANG:
                    with suppress(ConnectionError):
                        await reader.read()
                    self.hung_up.set()
                elif isinstance(step, asyncio.Event):
                    await step.wait()
                else:
                    writer.write(step)
                    await writer.drain()
                    await asyncio.sleep(0)

    async def _reply_to(self, reader):
        start, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
        headers = {name.lower(): value for name, value in (line.split(": ", 1) for line in lines)}
        body = await reader.readexactly(int(headers.get("content-length", 0)))
        if self.api_key and headers.get("authorization") != f"Bearer {self.api_key}":
            return status(401, {"error": "Unauthorized"})
        if start.startswith("GET /v1/models "):
            listed = [{"id": name, "max_model_len": self.context_tokens} for name in self.models]
            return self.listing or status(200, {"data": listed})
        if start.startswith("POST /v1/chat/completions "):
            self.requests.append(json.loads(body))
            return self._replies.popleft() if self._replies else self.default(self.requests[-1])
        return status(404, {"detail": "Not Found"})
