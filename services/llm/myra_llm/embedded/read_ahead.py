"""Reads histories into CTranslate2's cache while no reply is at work, and empties it by loading the model again."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import ctranslate2
import structlog
from prometheus_client import Counter, Gauge

from myra_llm.embedded.prefixes import Prefixes, Tokens
from myra_llm.embedded.prompt import Prompt, Prompter
from myra_llm.engine import Chat, Hint
from myra_protos.common.v1.priority_pb2 import PRIORITY_BACKGROUND
from myra_service.heap import return_freed_memory
from myra_service.scheduler import Scheduler

# What users said does not stay in memory for longer than a pause in a conversation.
IDLE_S = 120
# More than the cache has room for. The oldest give way.
_MOST_HINTS = 8
# A reply that waits for its history to be read reads it itself after this long.
_LONGEST_READ_S = 60

_HELD = Gauge("myra_llm_prepared_tokens", "Tokens of conversations that the embedded engine has read ahead and holds.")
_SAVED = Counter("myra_llm_reused_tokens", "Tokens of prompts that a reply found already read, by Prepare.")

log = structlog.get_logger()


class ReadAhead:
    def __init__(
        self, generator: ctranslate2.Generator, prompter: Prompter, scheduler: Scheduler, prefixes: Prefixes
    ) -> None:
        self._generator = generator
        self._prompter = prompter
        self._scheduler = scheduler
        self._prefixes = prefixes
        self._hints: deque[Hint] = deque(maxlen=_MOST_HINTS)
        self._replies = 0
        self._stirred = asyncio.Event()
        self._loading = asyncio.Lock()
        self._task = asyncio.create_task(self._run())

    async def aclose(self) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])
        while self._scheduler.load:  # A thread cannot be cancelled, and ends within one read.
            await asyncio.sleep(0.01)
        del self._generator

    def note(self, hint: Hint) -> None:
        self._hints.append(hint)
        self._stirred.set()

    @asynccontextmanager
    async def standing_back(self, chat: Chat) -> AsyncIterator[None]:
        """For the length of a reply, the model stays loaded and no reading begins."""
        for hint in [each for each in self._hints if each.foretold(chat)]:
            self._hints.remove(hint)
        self._replies += 1
        try:
            async with self._loading:
                if not self._generator.model_is_loaded:  # Its files could not be read at the last reload.
                    await self._scheduler.run(chat.priority, self._generator.load_model)
            yield
        finally:
            self._replies -= 1
            self._stirred.set()

    def cached_length(self, salt: str, prompt: Prompt) -> int:
        """How much of a prompt to pass as the static one. Blocks if that is being read: to start again takes longer."""
        tokens = tuple(prompt.tokens)
        if found := self._prefixes.claim(salt, tokens):
            length, entry = found
            entry.read.wait(_LONGEST_READ_S)
            _SAVED.inc(length)
            return length
        return prompt.system_length if self._prefixes.admit_system(tokens[: prompt.system_length]) else 0

    async def warm_workers(self) -> None:
        """After a load, each worker's first call also builds its table of positions, in the time of three tokens."""
        rows = [[self._prompter.any_token]] * self._generator.num_generators
        await self._scheduler.run(
            PRIORITY_BACKGROUND,
            lambda: self._generator.generate_batch(
                rows, max_batch_size=1, max_length=1, include_prompt_in_result=False
            ),
        )

    async def _run(self) -> None:
        while True:
            try:
                await self._work_once()
            except Exception:
                log.exception("reading ahead failed")

    async def _work_once(self) -> None:
        try:
            async with asyncio.timeout(IDLE_S if self._prefixes.conversation_tokens else None):
                await self._stirred.wait()
        except TimeoutError:
            await self._clear()
        self._stirred.clear()
        # Newest first, and only that one may make room: an older one would push it out again.
        followed = 0
        while self._hints and not self._replies:
            await self._follow(self._hints.pop(), may_make_room=not followed)
            followed += 1
        if followed and not self._replies:
            await self._scheduler.run(PRIORITY_BACKGROUND, return_freed_memory)

    async def _follow(self, hint: Hint, *, may_make_room: bool) -> None:
        tokens, system_length = await asyncio.to_thread(self._prompter.foreseen, hint)
        system, tokens = tokens[:system_length], self._prefixes.fitted(tokens)
        is_wanted = len(tokens) > system_length and self._prefixes.wants(hint.cache_salt, tokens)
        if is_wanted and may_make_room and not self._prefixes.has_room(tokens) and self._prefixes.may_clear():
            await self._clear()
        # Also by itself, for the conversations that begin meanwhile.
        if not self._replies and self._prefixes.admit_system(system):
            await self._read(system)
        if self._replies:
            self._hints.append(hint)
        elif is_wanted and (entry := self._prefixes.admit(hint.cache_salt, tokens)):
            try:
                await self._read(tokens)
            finally:
                entry.read.set()
            _HELD.set(self._prefixes.conversation_tokens)

    async def _read(self, tokens: Tokens) -> None:
        await self._scheduler.run(
            PRIORITY_BACKGROUND,
            lambda: self._generator.generate_batch(
                [[self._prompter.any_token]], static_prompt=list(tokens), max_length=1, include_prompt_in_result=False
            ),
        )

    async def _clear(self) -> None:
        async with self._loading:
            if self._replies:
                return
            await self._scheduler.run(PRIORITY_BACKGROUND, self._reload)
        if not self._replies:
            await self.warm_workers()

    def _reload(self) -> None:
        self._generator.unload_model()
        # It declines in silence while a worker is still winding up.
        if not self._generator.model_is_loaded:
            self._prefixes.clear()
            _HELD.set(0)
            self._generator.load_model()
            return_freed_memory()
