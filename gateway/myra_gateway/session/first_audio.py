"""Lets the answers that nobody hears yet go first.

The synthesiser's own priorities do not reach far enough: on one machine, a later sentence also takes the cores from
the model that is writing another caller's first.
"""

import asyncio
import contextlib
from uuid import UUID


class FirstAudioGate:
    def __init__(self) -> None:
        self._starting: set[UUID] = set()
        self._is_clear = asyncio.Event()

    def enter(self, answer_id: UUID) -> None:
        self._starting.add(answer_id)
        self._is_clear.clear()

    def leave(self, answer_id: UUID) -> None:
        self._starting.discard(answer_id)
        if not self._starting:
            self._is_clear.set()

    async def give_way(self, spare_s: float) -> None:
        """Waits until no answer is at work on its first audio, for as long as there is time to spare."""
        if self._starting and spare_s > 0:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(spare_s):
                    await self._is_clear.wait()
