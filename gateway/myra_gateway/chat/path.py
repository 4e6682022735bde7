"""The way from a question to a stored answer."""

import contextlib
from collections.abc import AsyncGenerator, Iterator
from dataclasses import dataclass
from uuid import UUID, uuid4

import structlog

from myra_gateway.chat.history import HistoryWindow
from myra_gateway.chat.persona import persona
from myra_gateway.chat.reply import MayAct, Reply
from myra_gateway.ports.access import Access, Principal
from myra_gateway.ports.services.llm import MODEL_NAME, Line, Llm
from myra_gateway.ports.store import ConversationNotFound, ConversationReadOnly, StorageFault, Store
from myra_gateway.ports.store.records import Author, Message
from myra_gateway.pure.codes import AnswerCode, AnswerError
from myra_gateway.pure.dialogue.effects import Question
from myra_gateway.pure.redaction import Redactor

log = structlog.get_logger()


@dataclass(frozen=True)
class Thread:
    """Who is talking, and in which conversation."""

    principal: Principal
    conversation_id: UUID

    @property
    def cache_salt(self) -> str:
        return str(self.principal.tenant_id)


class Chat:
    def __init__(self, store: Store, access: Access, llm: Llm, window: HistoryWindow) -> None:
        self._store = store
        self._access = access
        self._llm = llm
        self._window = window

    def spoken(self, thread: Thread, question: Question, may_act: MayAct) -> Reply:
        return Reply(self, thread, question, may_act)

    async def history(self, thread: Thread, question: Question) -> list[Line]:
        """Checks access afresh, as for every answer."""
        user_id, token_id = thread.principal.user_id, thread.principal.token_id
        try:
            with _as_answer_errors():
                principal = (await self._access.current([token_id])).get(token_id)
                if principal is None or not principal.may_write:
                    raise AnswerError(AnswerCode.ANSWER_UNAVAILABLE)
                last = self._window.max_messages
                stored = await self._store.messages.of_writable(user_id, thread.conversation_id, last)
        except StorageFault:
            log.exception("history could not be read")
            raise AnswerError(AnswerCode.ANSWER_UNAVAILABLE) from None
        return self._window.lines(stored, question)

    async def prepare(self, thread: Thread, language: str) -> None:
        """Has the model read the conversation while nobody waits, so a long one is answered as soon as a new one."""
        try:
            stored = await self._recent(thread)
        except StorageFault:
            return
        if lines := self._window.lines(stored, Question(uuid4(), "", language))[:-1]:
            await self._llm.prepare(persona(language), lines, thread.cache_salt)

    async def reply(self, thread: Thread, lines: list[Line], language: str) -> AsyncGenerator[str]:
        """The answer's text as it is written, with credentials taken out. Closing the generator stops the model."""
        guard = Redactor()
        deltas = self._llm.generate(persona(language), lines, thread.cache_salt)
        async with contextlib.aclosing(deltas):
            async for delta in deltas:
                if text := guard.feed(delta):
                    yield text
        if text := guard.finish():
            yield text

    async def keep(self, thread: Thread, question: Question, text: str, *, partial: bool) -> UUID | None:
        """Stores an answer. A storage fault gives None: the answer was still heard."""
        try:
            with _as_answer_errors():
                message = await self._store.messages.append(
                    thread.principal.user_id,
                    thread.conversation_id,
                    Author.ASSISTANT,
                    text,
                    parent_id=question.message_id,
                    model=MODEL_NAME,
                    stopped_partial=partial,
                )
        except StorageFault:
            log.exception("answer could not be stored", bytes=len(text.encode()))
            return None
        return message.id

    async def _recent(self, thread: Thread) -> list[Message]:
        return await self._store.messages.of(
            thread.principal.user_id, thread.conversation_id, self._window.max_messages
        )


@contextlib.contextmanager
def _as_answer_errors() -> Iterator[None]:
    try:
        yield
    except ConversationNotFound:
        raise AnswerError(AnswerCode.CONVERSATION_NOT_OWNED) from None
    except ConversationReadOnly:
        raise AnswerError(AnswerCode.CONVERSATION_READ_ONLY) from None
