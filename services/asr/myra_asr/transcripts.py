"""One stream's partials, drafts and finals, in the contract's order.

A pause is decoded once, after every earlier final, and that one result is both its draft and its final. So the text
depends on the order of the requests, and never on their timing.
"""

import asyncio
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from myra_asr.audio import RATE, Samples
from myra_asr.engine import Engine
from myra_asr.options import Options
from myra_asr.recogniser import Heard, Job
from myra_asr.segmenter import Clip
from myra_protos.asr.v1.asr_pb2 import Flushed, StreamResponse, Transcript

Send = Callable[[StreamResponse], None]

# The most speech that may wait for its final. Every entry counts for something, which bounds their number too.
_MAX_BACKLOG_SAMPLES = 40 * RATE
_MIN_ENTRY_SAMPLES = 2 * RATE
_CONTEXT_CHARS = 300


@dataclass
class _Pause:
    clip: Clip
    audio: Samples
    turn: int
    decode: asyncio.Task[Heard] | None = None


@dataclass(frozen=True)
class _Owed:
    """A Final, or without a pause a Flushed, that has not been sent yet."""

    task: asyncio.Task[None]
    pause: _Pause | None

    @property
    def samples(self) -> int:
        return max(_MIN_ENTRY_SAMPLES, len(self.pause.audio) if self.pause else 0)


class Transcripts:
    def __init__(self, engine: Engine, options: Options, tasks: asyncio.TaskGroup, send: Send) -> None:
        self._engine = engine
        self._options = options
        self._tasks = tasks
        self._send = send
        self._partial: asyncio.Task[None] | None = None
        self._pause: _Pause | None = None
        self._owed: deque[_Owed] = deque()
        self._languages = options.languages
        self._turn = 0
        self._context = ""
        self._context_turn = 0

    @property
    def can_start_partial(self) -> bool:
        idle = not self._owed and (self._partial is None or self._partial.done())
        return idle and self._engine.has_time_to_spare

    def start_partial(self, clip: Clip, audio: Samples) -> None:
        self._partial = self._tasks.create_task(self._send_partial(self._job(clip, audio, self._turn)))

    def pause(self, clip: Clip, audio: Samples) -> None:
        self.withdraw_guesses()
        self._pause = _Pause(clip, audio, self._turn)

    def start_draft(self) -> None:
        if self._pause is not None:
            self._decode_of(self._pause)

    def withdraw_guesses(self) -> None:
        """Drops the work on the open utterance, which its latest audio has made stale."""
        for task in (self._partial, self._draft):
            if task is not None:
                task.cancel()
        self._partial = self._pause = None

    def close(self) -> None:
        pause, self._pause = self._pause, None
        assert pause is not None
        final = self._send_final(pause.clip, pause.turn, self._decode_of(pause))
        self._owed.append(_Owed(self._tasks.create_task(final), pause))

    def flush(self) -> None:
        self._owed.append(_Owed(self._tasks.create_task(self._send_flushed(self._last_owed)), None))

    def end_turn(self) -> None:
        self._turn += 1

    def clear(self) -> None:
        for owed in self._owed:
            if owed.pause is None:
                self._send(StreamResponse(flushed=Flushed()))
        self.abandon()
        self.end_turn()

    def abandon(self) -> None:
        self.withdraw_guesses()
        while self._owed:
            owed = self._owed.popleft()
            owed.task.cancel()
            if owed.pause is not None and owed.pause.decode is not None:
                owed.pause.decode.cancel()

    async def wait_for_room(self) -> None:
        while sum(owed.samples for owed in self._owed) > _MAX_BACKLOG_SAMPLES:
            await _finished(self._owed[0].task)

    async def wait_until_decoded(self) -> None:
        """Returns once every final so far, and the draft if one has been started, is out."""
        await _finished(self._draft or self._last_owed)

    @property
    def _draft(self) -> asyncio.Task[Heard] | None:
        return self._pause.decode if self._pause else None

    @property
    def _last_owed(self) -> asyncio.Task[None] | None:
        return self._owed[-1].task if self._owed else None

    def _job(self, clip: Clip, audio: Samples, turn: int) -> Job:
        context = self._context if turn == self._context_turn else ""
        return Job(clip, audio, self._options.use_vad, self._languages, self._options.prompt, context)

    def _decode_of(self, pause: _Pause) -> asyncio.Task[Heard]:
        if pause.decode is None:
            pause.decode = self._tasks.create_task(self._decode(pause, self._last_owed))
        return pause.decode

    async def _decode(self, pause: _Pause, earlier: asyncio.Task[None] | None) -> Heard:
        await _finished(earlier)
        heard = await self._engine.final(self._job(pause.clip, pause.audio, pause.turn), self._options.priority)
        if heard.text and pause is self._pause:
            self._send(StreamResponse(draft=_transcript(pause.clip, heard)))
        return heard

    async def _send_partial(self, job: Job) -> None:
        heard = await self._engine.partial(job)
        if heard is not None and heard.text:
            self._send(StreamResponse(partial=_transcript(job.clip, heard)))

    async def _send_final(self, clip: Clip, turn: int, decode: asyncio.Task[Heard]) -> None:
        heard = await decode
        if heard.text or not self._languages.accepts(heard.language):
            goes_on = turn == self._context_turn and heard.language == self._languages.current
            self._context = f"{self._context if goes_on else ''} {heard.text}".strip()[-_CONTEXT_CHARS:]
            self._context_turn = turn
            self._languages = self._languages.after(heard.language, clip)
        self._owed.popleft()
        self._send(StreamResponse(final=_transcript(clip, heard)))

    async def _send_flushed(self, earlier: asyncio.Task[None] | None) -> None:
        await _finished(earlier)
        self._owed.popleft()
        self._send(StreamResponse(flushed=Flushed()))


async def _finished(task: asyncio.Task[object] | None) -> None:
    """Unlike awaiting the task itself, a cancel of this wait leaves the task running."""
    if task is not None:
        await asyncio.wait([task])


def _transcript(clip: Clip, heard: Heard) -> Transcript:
    return Transcript(
        utterance_id=clip.utterance_id,
        text=heard.text,
        language=heard.language,
        start_sample=clip.start_sample,
        end_sample=clip.end_sample,
    )
