"""A conversation as it is stored, kept up to date during a session."""

import asyncio
import contextlib
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable
from datetime import UTC, datetime

from myra_client.errors import MyraError, SessionClosed
from myra_client.events import AnswerEnd, Cancelled, Event, Turn
from myra_client.records import Conversation, Message

# The session's events wait meanwhile.
_REFETCH_S = 5


class ConversationView:
    def __init__(self, conversation: Conversation, fetch: Callable[[str], Awaitable[Conversation]]) -> None:
        self._fetch = fetch
        self.id = conversation.id
        self.messages = conversation.messages
        # The last read failed, so messages may be missing or out of date until the next one.
        self.is_stale = False

    async def follow(self, events: AsyncIterable[Event]) -> AsyncIterator[Event]:
        """Passes a session's events on, each once `messages` shows its effect. So it is with the session's end."""
        try:
            async for event in events:
                match event:
                    case Turn():
                        self._take(event)
                    # An interrupted answer leaves no trace, and a read would delay the answer that replaces it.
                    case AnswerEnd() if event.code != "interrupted":
                        await self._try_refetch()
                    case Cancelled():
                        await self._try_refetch()
                    case _:
                        pass
                yield event
        except SessionClosed:
            await self._try_refetch()
            raise
        # Even a clean close may have stored an unfinished answer, which no frame announces.
        await self._try_refetch()

    async def refetch(self) -> None:
        self.is_stale = True
        self.messages = (await self._fetch(self.id)).messages
        self.is_stale = False

    async def _try_refetch(self) -> None:
        """A failed read must neither end the session nor hide why it ended."""
        with contextlib.suppress(MyraError, TimeoutError):
            async with asyncio.timeout(_REFETCH_S):
                await self.refetch()

    def _take(self, turn: Turn) -> None:
        """From the frame alone, because the first audio is close behind it."""
        messages = {message.id: message for message in self.messages}
        known = messages.get(turn.message_id) or Message(
            id=turn.message_id,
            role="user",
            content="",
            parent_id=self.messages[-1].id if self.messages else None,
            model=None,
            stopped_partial=False,
            created_at=datetime.now(UTC),
        )
        messages[known.id] = known.model_copy(update={"content": turn.text})
        self.messages = list(messages.values())
