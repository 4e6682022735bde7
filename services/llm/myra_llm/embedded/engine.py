"""Generation on worker threads, streamed to the event loop."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from functools import partial

import ctranslate2

from myra_llm.embedded.folder import ChatFormat
from myra_llm.embedded.precedence import Place, Precedence
from myra_llm.embedded.prefixes import Prefixes
from myra_llm.embedded.prompt import Prompt, Prompter
from myra_llm.embedded.read_ahead import ReadAhead
from myra_llm.embedded.reply import Reply, silent_ids
from myra_llm.embedded.stops import StopFilter
from myra_llm.engine import Chat, Hint, invalid
from myra_llm.settings import LlmSettings
from myra_protos.common.v1.priority_pb2 import PRIORITY_NORMAL
from myra_protos.llm.v1.llm_pb2 import FINISH_REASON_STOP, Finish, GenerateResponse, Usage
from myra_service.scheduler import Scheduler

# What a prepared conversation may hold beside its history: the system message.
_BESIDE_HISTORY_TOKENS = 256
# Sampling from the whole vocabulary sorts it for every token, and its tail is where a small model's nonsense lies.
_TOP_K = 40
# Below this, sampling picks the best token anyway, and dividing by the temperature can overflow.
_LOWEST_SAMPLING_TEMPERATURE = 0.01
_HONOURED = {"temperature", "top_p", "max_tokens", "stop"}

Send = Callable[[GenerateResponse], object]


def _is_greedy(chat: Chat) -> bool:
    return chat.temperature < _LOWEST_SAMPLING_TEMPERATURE


def _check(chat: Chat) -> None:
    if chat.tools or any(message.tool_calls or message.tool_call_id for message in chat.messages):
        raise invalid("The embedded engine cannot call tools. They need a server, named by MYRA_LLM_URL.")
    # CTranslate2 has one seed for the whole process. A reply that draws nothing needs none.
    if refused := chat.options.keys() - _HONOURED - ({"seed"} if _is_greedy(chat) else set()):
        raise invalid(f"The embedded engine cannot honour {', '.join(sorted(refused))}.")


class EmbeddedEngine:
    calls_tools = False
    is_up = True

    def __init__(self, generator: ctranslate2.Generator, chat_format: ChatFormat, settings: LlmSettings) -> None:
        self._generator = generator
        self._format = chat_format
        self._prompter = Prompter(chat_format, settings.llm_history_tokens)
        self._silent_ids = silent_ids(chat_format)
        self._scheduler = Scheduler(generator.num_generators)
        self._precedence = Precedence(generator.num_generators)
        prefixes = Prefixes(settings.llm_prepared_histories * (settings.llm_history_tokens + _BESIDE_HISTORY_TOKENS))
        self.read_ahead = ReadAhead(generator, self._prompter, self._scheduler, prefixes)
        self._generations: set[asyncio.Task[Finish]] = set()

    async def aclose(self) -> None:
        """Ends CTranslate2's threads. One that still wants the GIL while Python exits aborts the process."""
        await asyncio.gather(*self._generations, return_exceptions=True)
        await self.read_ahead.aclose()
        del self._generator

    def prepare(self, hint: Hint) -> None:
        self.read_ahead.note(hint)

    async def reply(self, chat: Chat) -> AsyncGenerator[GenerateResponse, None]:
        _check(chat)
        loop = asyncio.get_running_loop()
        # Places for the prompt's count, each token, held text and the end, so that a slow reader never holds a worker.
        deltas: asyncio.Queue[GenerateResponse | None] = asyncio.Queue(chat.max_tokens + 3)
        place = Place(chat.priority or PRIORITY_NORMAL)
        generation = asyncio.create_task(
            self._generate(chat, place, lambda delta: loop.call_soon_threadsafe(deltas.put_nowait, delta))
        )
        self._generations.add(generation)
        generation.add_done_callback(self._generations.discard)
        generation.add_done_callback(lambda _: deltas.put_nowait(None))
        try:
            while (delta := await deltas.get()) is not None:
                yield delta
            yield GenerateResponse(finish=generation.result())
        finally:
            generation.cancel()
            await asyncio.gather(generation, return_exceptions=True)

    async def _generate(self, chat: Chat, place: Place, send: Send) -> Finish:
        async with self.read_ahead.standing_back(chat):
            prompt = await asyncio.to_thread(self._prompter.prompt, chat)
            reply = Reply(self._format, self._silent_ids)
            stops = StopFilter(chat.options.get("stop", ()))
            write = partial(self._write, chat, prompt, reply, stops, place, send)
            self._precedence.queue(place)
            try:
                while self._precedence.is_waiting(place):
                    await self._stint(place, write)
            finally:
                self._precedence.leave(place)
        if stops.held:
            send(GenerateResponse(text=stops.held))
        reason = FINISH_REASON_STOP if stops.has_stopped else reply.finish_reason
        return Finish(reason=reason, prompt_tokens=len(prompt.tokens), completion_tokens=len(reply.ids))

    async def _stint(self, place: Place, write: Callable[[], None]) -> None:
        stint = asyncio.create_task(self._scheduler.run(place.urgency, write))
        try:
            await asyncio.shield(stint)
        except asyncio.CancelledError:
            # Work that has begun ends at its next token, and is load until then.
            if not self._precedence.leave(place):
                stint.cancel()
            await asyncio.gather(stint, return_exceptions=True)
            raise

    def _write(self, chat: Chat, prompt: Prompt, reply: Reply, stops: StopFilter, place: Place, send: Send) -> None:
        """Takes the reply on from where it is, until it is over or loses its worker."""
        if not self._precedence.begin(place):
            return

        def report(text: str) -> None:
            usage = Usage(prompt_tokens=len(prompt.tokens), completion_tokens=len(reply.ids))
            send(GenerateResponse(text=text, usage=usage) if text else GenerateResponse(usage=usage))

        def should_stop_after(step: ctranslate2.GenerationStepResult) -> bool:
            text = stops.feed(reply.add(step.token_id))
            report(text)
            is_over = stops.has_stopped or reply.is_over(prompt.max_reply_tokens)
            return is_over or not self._precedence.go_on(place, text)

        if not reply.ids:  # Many a speculation is cancelled while its prompt is being read.
            report("")
        cached = self.read_ahead.cached_length(chat.cache_salt, prompt)
        written = [self._format.tokenizer.id_to_token(number) for number in reply.ids]
        is_greedy = _is_greedy(chat)
        self._generator.generate_batch(
            [prompt.tokens[cached:] + written],
            static_prompt=prompt.tokens[:cached] or None,
            include_prompt_in_result=False,
            max_length=prompt.max_reply_tokens - len(written),
            end_token=sorted(self._format.end_ids),
            sampling_topk=1 if is_greedy else _TOP_K,
            sampling_topp=1 if is_greedy else chat.top_p,
            sampling_temperature=1 if is_greedy else chat.temperature,
            callback=should_stop_after,
        )
