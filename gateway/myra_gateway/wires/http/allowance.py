"""How much synthesis and transcription callers may have under way on this replica, over all wires."""

import contextlib
from collections.abc import Iterator
from typing import Annotated
from uuid import UUID

from fastapi import Depends
from starlette.requests import HTTPConnection

from myra_gateway.pure.limits import Limits
from myra_gateway.wires.http.errors import Refusal


class Allowance:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._callers: list[UUID] = []
        self._held_bytes = 0

    @contextlib.contextmanager
    def call(self, user_id: UUID, upload_bytes: int = 0) -> Iterator[None]:
        if self._callers.count(user_id) >= self._limits.calls_at_once:
            raise Refusal(429, "too_many_calls", f"A user may have {self._limits.calls_at_once} calls at once.")
        if self._held_bytes + upload_bytes > self._limits.uploads_bytes:
            raise Refusal(429, "busy", "This gateway has no room for another file. Try again shortly.")
        self._callers.append(user_id)
        self._held_bytes += upload_bytes
        try:
            yield
        finally:
            self._callers.remove(user_id)
            self._held_bytes -= upload_bytes


async def _allowance(connection: HTTPConnection) -> Allowance:
    allowance: Allowance = connection.app.state.allowance
    return allowance


Allowed = Annotated[Allowance, Depends(_allowance)]
