"""The load: people who ask a question every ten seconds, and one client that floods."""

import asyncio
import contextlib
import itertools
import math
import struct
import time

import myra_client as myra
from myra_bench.gateway.instant import CLIPS_IN_AN_ANSWER, question

TURN_EVERY_S = 10
_SPEECH_S = 2
# Leaves the question that starts last the time to be answered.
TAIL_S = _SPEECH_S + 2


class Caller:
    def __init__(self, client: myra.Client, conversation_id: str, turns: int) -> None:
        self._client = client
        self._conversation_id = conversation_id
        self._questions = [question(number) for number in range(1, turns + 1)]
        self._ended_at: dict[str, float] = {}
        self._clips_at: dict[str, list[float]] = {text: [] for text in self._questions}

    async def converse(self, frame_ms: int, starts_at: float, offset_s: float) -> None:
        """Sends audio from `starts_at`, and asks its first question `offset_s` later."""
        with contextlib.suppress(myra.MyraError):  # What it did not get counts as lost.
            async with self._client.voice(self._conversation_id) as session:
                speaking = asyncio.create_task(self._speak(session, frame_ms, starts_at, offset_s))
                try:
                    await self._listen(session)
                finally:
                    speaking.cancel()

    @property
    def first_audio_s(self) -> list[float]:
        """From the last frame of each question; infinite if no audio came."""
        return [min(self._clips_at[text], default=math.inf) - self._ended_at.get(text, 0) for text in self._questions]

    async def lost(self) -> int:
        """Questions that are not stored in their place with an answer, or whose answer was not all heard."""
        messages = (await self._client.conversation(self._conversation_id)).messages
        pairs = itertools.zip_longest(self._questions, messages[::2], messages[1::2])
        return sum(
            not (text and asked and answer and asked.content == text and answer.parent_id == asked.id)
            or len(self._clips_at[text]) != CLIPS_IN_AN_ANSWER
            for text, asked, answer in pairs
        )

    async def _speak(self, session: myra.VoiceSession, frame_ms: int, starts_at: float, offset_s: float) -> None:
        frames_per_s = 1000 // frame_ms
        lead_frames, phase = divmod(offset_s * frames_per_s, 1)
        await asyncio.sleep(starts_at + phase / frames_per_s - time.monotonic())
        frames = myra.paced_frames(b"", frame_ms)
        for index in range((len(self._questions) * TURN_EVERY_S + TAIL_S) * frames_per_s):
            frame = await anext(frames)
            turn, within = divmod(index - int(lead_frames), TURN_EVERY_S * frames_per_s)
            if 0 <= turn < len(self._questions) and within < _SPEECH_S * frames_per_s:
                frame = struct.pack("<h", turn + 1) * (len(frame) // 2)
                self._ended_at[self._questions[turn]] = time.monotonic()
            await session.send_audio(frame)
        await session.stop()

    async def _listen(self, session: myra.VoiceSession) -> None:
        asked = ""
        async for event in session:
            if isinstance(event, myra.Turn):
                asked = event.text
            elif isinstance(event, myra.Audio) and asked in self._clips_at:
                self._clips_at[asked].append(time.monotonic())


async def flood(url: str, token: str, seconds: float) -> None:
    """Sends as fast as the socket takes it, and dials again whenever it is thrown out."""

    async def pour(session: myra.VoiceSession) -> None:
        frame = bytes(session.ready.limits["max_frame_bytes"])
        while True:
            await session.send_audio(frame)
            await asyncio.sleep(0)

    async with myra.Client(url, token) as client:
        conversation = await client.create_conversation()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while True:
                    with contextlib.suppress(myra.SessionClosed):
                        async with client.voice(conversation.id) as session:
                            pouring = asyncio.create_task(pour(session))
                            try:
                                await anext(aiter(session))
                            finally:
                                pouring.cancel()
