"""One answer: chat text, to sentences, to clips, to the outbox. Each step runs while the one before is still going."""

import asyncio
import contextlib
from collections.abc import Callable
from typing import Any, Literal

import structlog

from myra_gateway.chat import Thread
from myra_gateway.ports import metrics
from myra_gateway.ports.metrics import Stage
from myra_gateway.ports.store.records import Pace
from myra_gateway.pure.codes import AnswerCode, AnswerError
from myra_gateway.pure.dialogue.effects import PrepareAnswer
from myra_gateway.pure.dialogue.inputs import AnswerFinished, AnswerReady
from myra_gateway.pure.limits import LANGUAGES
from myra_gateway.pure.speakable import Sentence, Splitter
from myra_gateway.session.outbox import Clip, Outbox
from myra_gateway.session.resources import Resources
from myra_gateway.session.stopwatch import Stopwatch

log = structlog.get_logger()


class Answer:
    """Nothing is sent before `release`, or stored before that or a stop. After a void, nothing ever is."""

    def __init__(
        self,
        order: PrepareAnswer,
        thread: Thread,
        resources: Resources,
        outbox: Outbox,
        send: Callable[[Clip], None],
        report: Callable[[AnswerReady | AnswerFinished], None],
    ) -> None:
        self._id, self._question = order.answer_id, order.question
        self._thread = thread
        self._resources = resources
        self._limits = resources.limits
        self._outbox = outbox
        self._send = send
        self._report = report
        self._stopwatch = Stopwatch()
        loop = asyncio.get_running_loop()
        self._announced = asyncio.Event()
        self._released = asyncio.Event()
        self._halted: asyncio.Future[Literal["void", "stop"]] = loop.create_future()
        # Bounded by `spoken_bytes`. None ends it.
        self._sentences: asyncio.Queue[Sentence | None] = asyncio.Queue()
        self._spoken_bytes = 0
        self._pieces: list[str] = []
        self._keeping: asyncio.Task[AnswerFinished] | None = None
        self._text_fault: AnswerCode | None = None
        self._speech_fault: AnswerCode | None = None

    def announce(self) -> None:
        self._announced.set()

    def release(self) -> None:
        self._released.set()

    def halt(self, how: Literal["void", "stop"]) -> None:
        self._halted.set_result(how)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            work = tasks.create_task(self._work(tasks))
            ends: list[asyncio.Future[Any]] = [work, self._halted]
            await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
            work.cancel()
            if self._halted.done() and self._halted.result() == "stop":
                self._keep(tasks, partial=True)

    async def _work(self, tasks: asyncio.TaskGroup) -> None:
        try:
            async with asyncio.TaskGroup() as steps:
                budget = steps.create_task(self._spend_budget())
                await asyncio.wait([steps.create_task(self._write(tasks)), steps.create_task(self._speak())])
                budget.cancel()
        except* Exception:
            log.exception("answer failed")
            self._text_fault = AnswerCode.ANSWER_FAILED
        await self._floor()
        kept = await asyncio.shield(self._keep(tasks, partial=True))
        self._report(AnswerFinished(self._id, kept.message_id, self._text_fault or kept.code or self._speech_fault))

    async def _spend_budget(self) -> None:
        await self._announced.wait()
        await asyncio.sleep(self._limits.answer_s)
        raise TimeoutError

    async def _write(self, tasks: asyncio.TaskGroup) -> None:
        try:
            await self._read_model()
        except AnswerError as error:
            self._text_fault = error.code
        self._sentences.put_nowait(None)
        if self._text_fault is None:
            # Stored now, so that the text is whole even if the speaking of it is cut short.
            await self._released.wait()
            self._keep(tasks, partial=False)

    async def _read_model(self) -> None:
        chat, language = self._resources.chat, self._question.language
        if language not in LANGUAGES:
            raise AnswerError(AnswerCode.SPEECH_UNSUPPORTED_LANGUAGE)
        lines = await chat.history(self._thread, self._question)
        self._stopwatch.lap(Stage.HISTORY)
        splitter = Splitter(language, clause_first=self._thread.principal.pace is Pace.EAGER)
        async with contextlib.aclosing(chat.reply(self._thread, lines, language)) as pieces:
            async for piece in pieces:
                self._stopwatch.lap(Stage.FIRST_TOKEN)
                self._pieces.append(piece)
                if self._speech_fault is None:
                    self._queue(splitter.feed(piece))
        if not "".join(self._pieces).strip():
            raise AnswerError(AnswerCode.ANSWER_FAILED)
        self._queue(splitter.finish())

    def _queue(self, sentences: list[Sentence]) -> None:
        for sentence in sentences:
            self._stopwatch.lap(Stage.FIRST_SENTENCE)
            self._spoken_bytes += len(sentence.text.encode())
            if self._spoken_bytes > self._limits.spoken_bytes:
                self._speech_fault = self._speech_fault or AnswerCode.ANSWER_TOO_LONG
                return
            self._sentences.put_nowait(sentence)

    async def _speak(self) -> None:
        seq = 0
        try:
            while sentence := await self._sentences.get():
                await self._outbox.room()
                speech = await self._resources.tts.speak(sentence.spoken, self._question.language, urgent=seq == 0)
                if len(speech.audio) > self._limits.clip_bytes:
                    raise AnswerError(AnswerCode.SPEECH_FAILED)
                if not speech.audio:
                    continue
                if seq == 0:
                    self._stopwatch.lap(Stage.SYNTHESISE)
                    await self._floor()
                    self._stopwatch.lap(Stage.FLOOR)
                    metrics.first_audio_seconds.observe(self._stopwatch.total_s)
                if not self._halted.done():
                    self._send(Clip(self._id, seq, sentence.text, speech.audio, speech.duration_ms / 1000))
                seq += 1
        except AnswerError as error:
            self._speech_fault = error.code
        await self._floor()

    async def _floor(self) -> None:
        if not self._released.is_set():
            self._report(AnswerReady(self._id, failed=self._text_fault is not None))
            await self._released.wait()

    def _keep(self, tasks: asyncio.TaskGroup, *, partial: bool) -> asyncio.Task[AnswerFinished]:
        """Stores the text once, in a task that outlives a halt."""

        async def keep() -> AnswerFinished:
            text = "".join(self._pieces).strip()
            try:
                chat = self._resources.chat
                message_id = await chat.keep(self._thread, self._question, text, partial=partial) if text else None
            except AnswerError as error:
                return AnswerFinished(self._id, None, error.code)
            return AnswerFinished(self._id, message_id, None)

        self._keeping = self._keeping or tasks.create_task(keep())
        return self._keeping
