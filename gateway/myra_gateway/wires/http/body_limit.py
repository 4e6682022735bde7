"""Refuses a large request body without reading it all."""

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send


class BodyLimit:
    """Starlette has one of these, but it answers in plain text."""

    def __init__(self, app: ASGIApp, limit_bytes: int) -> None:
        self._app = app
        self._limit_bytes = limit_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received_bytes = 0

        def check(size_bytes: int) -> None:
            if size_bytes > self._limit_bytes:
                raise HTTPException(413, f"A request body may have at most {self._limit_bytes} bytes")

        async def limited() -> Message:
            nonlocal received_bytes
            check(int(Headers(scope=scope).get("content-length", 0)))
            message = await receive()
            received_bytes += len(message.get("body", b""))
            check(received_bytes)
            return message

        await self._app(scope, limited if scope["type"] == "http" else receive, send)
