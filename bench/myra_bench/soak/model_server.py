"""Stands where vLLM would. It says one long sentence and never ends its reply, so every answer is there to cancel."""

import asyncio
import contextlib
import json
import re
from collections.abc import AsyncIterator

# Its synthesis takes far longer than a caller needs to interrupt it.
_SENTENCE = (
    "That page begins with the weather over the northern hills and the harbour towns along the coast and goes on with "
    "the timetable of the ferries between the islands and the opening hours of the markets in every village on the way "
    "and it ends with a long list of the birds that were seen there during the last weeks of the summer. There is more"
)


def _head(content_type: str) -> bytes:
    return f"HTTP/1.1 200 OK\r\nContent-Type: {content_type}\r\nConnection: close\r\n\r\n".encode()


class ModelServer:
    url: str

    def __init__(self) -> None:
        self._awaited: dict[int, asyncio.Event] = {}

    def expect(self, page: int) -> asyncio.Event:
        """Is set once a reply has begun to a question that ends by asking for this page."""
        self._awaited[page] = asyncio.Event()
        return self._awaited[page]

    async def answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(asyncio.IncompleteReadError, ConnectionError):
            length = re.search(rb"(?i)content-length: (\d+)", await reader.readuntil(b"\r\n\r\n"))
            if length is None:
                writer.write(_head("application/json") + b'{"data": [{"id": "myra"}]}')
                return
            question = json.loads(await reader.readexactly(int(length[1])))["messages"][-1]["content"]
            chunk = json.dumps({"choices": [{"delta": {"content": _SENTENCE}}]})
            writer.write(_head("text/event-stream") + f"data: {chunk}\n\n".encode())
            if pages := re.findall(r"page (\d+)", question):
                self._awaited.pop(int(pages[-1]), asyncio.Event()).set()
                await reader.read()
            else:  # The service's first request, which must end.
                writer.write(b"data: [DONE]\n\n")


@contextlib.asynccontextmanager
async def serving_model() -> AsyncIterator[ModelServer]:
    model = ModelServer()
    async with await asyncio.start_server(model.answer, "127.0.0.1", 0) as server:
        model.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
        yield model
