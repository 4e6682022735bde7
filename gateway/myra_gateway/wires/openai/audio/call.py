"""A request whose work lasts."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from http import HTTPStatus

import structlog
from fastapi import Response
from starlette.types import Receive, Scope, Send

from myra_gateway.ports.access import Principal
from myra_gateway.pure.codes import Close
from myra_gateway.session import Resources
from myra_gateway.session.streams import Stream
from myra_gateway.wires.http.errors import Refusal, as_refusal
from myra_gateway.wires.http.gates import refusal_of

log = structlog.get_logger()


@contextlib.asynccontextmanager
async def stoppable(resources: Resources, caller: Principal, *, converses: bool) -> AsyncIterator[None]:
    """Like a socket, the block holds up a drain, and ends with a shutdown or with its caller's access."""
    stopped_by: list[Close] = []

    def stop(close: Close) -> None:
        if not stopped_by:
            stopped_by.append(close)
            scope.reschedule(0)

    try:
        async with asyncio.timeout(None) as scope:
            with resources.streams.connected(Stream(caller, converses, stop)):
                yield
    except TimeoutError:
        if scope.expired():
            raise refusal_of(stopped_by[0]) from None
        raise
    finally:
        # A check of access that began during the block may end after it.
        stopped_by.append(Close.STOPPED)


class Outlet:
    """The body of a response. Its status goes out with its first bytes, so any earlier refusal has its own."""

    def __init__(self, send: Send, patience_s: float) -> None:
        self._send = send
        self._patience_s = patience_s
        self.is_open = False

    async def write(self, media_type: str, body: bytes, *, is_last: bool = False) -> None:
        if not self.is_open:
            self.is_open = True
            headers = {"content-type": media_type, "cache-control": "no-store", "x-accel-buffering": "no"}
            headers |= {"content-length": str(len(body))} if is_last else {}
            raw = [(name.encode(), value.encode()) for name, value in headers.items()]
            await self._send({"type": "http.response.start", "status": 200, "headers": raw})
        try:
            async with asyncio.timeout(self._patience_s):
                await self._send({"type": "http.response.body", "body": body, "more_body": not is_last})
        except TimeoutError:
            raise Refusal(499, "hung_up", "The caller stopped reading.") from None


class Written(Response):
    """A fault after the first bytes breaks the connection off, so that a part cannot pass for the whole."""

    def __init__(self, work: Callable[[Outlet], Awaitable[None]], patience_s: float) -> None:
        super().__init__()
        self._work = work
        self._patience_s = patience_s

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        outlet = Outlet(send, self._patience_s)
        try:
            await self._work(outlet)
        except Exception as error:
            if not outlet.is_open:
                raise
            if as_refusal(error).status == HTTPStatus.INTERNAL_SERVER_ERROR:
                log.exception("call failed")
