"""Generation on worker threads, streamed to the event loop."""

import asyncio
import threading
from collections.abc import AsyncGenerator, Callable

import ctranslate2

from myra_llm.embedded.folder import ChatFormat
from myra_llm.embedded.prompt import Prompter
from myra_llm.embedded.reply import Reply, ends_in_a_loop, silent_ids
from myra_llm.engine import Chat, Event, invalid
from myra_protos.llm.v1.llm_pb2 import Finish
from myra_service.scheduler import Scheduler

# Room for a persona in each language several times over. A token costs 45 KiB at 135M parameters, and 224 KiB at 1.7B.
SYSTEM_CACHE_TOKENS = 2048
# Sampling from the whole vocabulary sorts it for every token, and its tail is where a small model's nonsense lies.
_TOP_K = 40
# Below this, sampling picks the best token anyway, and dividing by the temperature can overflow.
_LOWEST_SAMPLING_TEMPERATURE = 0.01


class SystemCache:
    """Admits system messages to CTranslate2's cache of prompt states until it is full, because that never evicts."""

    def __init__(self, capacity_tokens: int) -> None:
        self._free_tokens = capacity_tokens
        self._admitted: set[tuple[str, ...]] = set()
        self._lock = threading.Lock()

    def admit(self, tokens: list[str]) -> bool:
        key = tuple(tokens)
        with self._lock:
            if key not in self._admitted and 0 < len(key) <= self._free_tokens:
                self._admitted.add(key)
                self._free_tokens -= len(key)
            return key in self._admitted


class EmbeddedEngine:
    def __init__(self, generator: ctranslate2.Generator, chat_format: ChatFormat) -> None:
        self._generator = generator
        self._format = chat_format
        self._prompter = Prompter(chat_format)
        self._silent_ids = silent_ids(chat_format)
        self._system_cache = SystemCache(SYSTEM_CACHE_TOKENS)
        self._scheduler = Scheduler(generator.num_generators)
        self._generations: set[asyncio.Task[Finish]] = set()

    async def aclose(self) -> None:
        """Ends CTranslate2's threads. One that still wants the GIL while Python exits aborts the process."""
        await asyncio.gather(*self._generations, return_exceptions=True)
        del self._generator

    async def reply(self, chat: Chat) -> AsyncGenerator[Event, None]:
        if chat.tools or any(message.tool_calls or message.tool_call_id for message in chat.messages):
            raise invalid("The embedded engine cannot call tools. They need a server, named by MYRA_LLM_URL.")
        loop = asyncio.get_running_loop()
        # A place for each token and one for the end, so that a slow reader never holds a worker.
        deltas: asyncio.Queue[str | None] = asyncio.Queue(chat.max_tokens + 1)
        begun, abandoned = threading.Event(), threading.Event()

        def work() -> Finish:
            begun.set()
            return self._generate(chat, lambda text: loop.call_soon_threadsafe(deltas.put_nowait, text), abandoned)

        generation = asyncio.create_task(self._scheduler.run(chat.priority, work))
        self._generations.add(generation)
        generation.add_done_callback(self._generations.discard)
        generation.add_done_callback(lambda _: deltas.put_nowait(None))
        try:
            while (delta := await deltas.get()) is not None:
                yield delta
            yield generation.result()
        finally:
            abandoned.set()
            if not begun.is_set():
                generation.cancel()
            # Work that has begun ends at its next token, and is load until then.
            await asyncio.gather(generation, return_exceptions=True)

    def _generate(self, chat: Chat, send: Callable[[str], object], abandoned: threading.Event) -> Finish:
        prompt = self._prompter.prompt(chat)
        reply = Reply(self._format, self._silent_ids)

        def should_stop_after(step: ctranslate2.GenerationStepResult) -> bool:
            if abandoned.is_set():
                return True
            if text := reply.add(step.token_id):
                send(text)
            return ends_in_a_loop(reply.ids)

        cached = prompt.system_length if self._system_cache.admit(prompt.tokens[: prompt.system_length]) else 0
        is_greedy = chat.temperature < _LOWEST_SAMPLING_TEMPERATURE
        self._generator.generate_batch(
            [prompt.tokens[cached:]],
            static_prompt=prompt.tokens[:cached] or None,
            include_prompt_in_result=False,
            max_length=prompt.max_reply_tokens,
            end_token=sorted(self._format.end_ids),
            sampling_topk=1 if is_greedy else _TOP_K,
            sampling_topp=1 if is_greedy else chat.top_p,
            sampling_temperature=1 if is_greedy else chat.temperature,
            callback=should_stop_after,
        )
        return Finish(reason=reply.finish_reason, prompt_tokens=len(prompt.tokens), completion_tokens=len(reply.ids))
