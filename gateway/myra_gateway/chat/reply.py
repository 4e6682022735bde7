"""One answer, from its question to its stored text."""

import contextlib
from collections.abc import AsyncGenerator, Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING
from uuid import UUID

from myra_gateway.ports.services.llm import Line
from myra_gateway.pure.dialogue.effects import Question

if TYPE_CHECKING:
    from myra_gateway.chat.path import Chat, Thread

MayAct = Callable[[], Awaitable[bool]]


@dataclass(frozen=True)
class Flush:
    """The text so far is whole, and a tool is about to be called. What follows begins a new paragraph."""


class Reply:
    def __init__(self, chat: "Chat", thread: "Thread", question: Question, may_act: MayAct) -> None:
        self._chat = chat
        self._thread = thread
        self._question = question
        self._may_act = may_act
        self._lines: list[Line] | None = None

    async def open(self) -> None:
        self._lines = self._lines or await self._chat.history(self._thread, self._question)

    async def pieces(self) -> AsyncGenerator[str | Flush]:
        await self.open()
        async with contextlib.aclosing(
            self._chat.reply(self._thread, self._lines or [], self._question.language)
        ) as text:
            async for piece in text:
                yield piece

    async def keep(self, text: str, *, partial: bool) -> UUID | None:
        return await self._chat.keep(self._thread, self._question, text, partial=partial)

    async def cut(self, message_id: UUID, text: str) -> None:
        thread = self._thread
        await self._chat._store.messages.rewrite(thread.principal.user_id, thread.conversation_id, message_id, text)

    def meter(self, outcome: str, *, heard_s: float = 0, spoken_s: float = 0) -> None:
        """There is no request log yet."""
