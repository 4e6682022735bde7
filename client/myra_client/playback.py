"""What a loudspeaker should play next."""

import re
from collections import deque
from dataclasses import dataclass

from myra_client.audio import SAMPLE_RATE, Resampler, decode_clip
from myra_client.events import AnswerStart, Audio, BargeIn, Cancelled, Continue, Event
from myra_client.session import VoiceSession

_SENTENCE_END = re.compile(r"[.!?…]\W*$")


@dataclass
class _Clip:
    audio: Audio
    unplayed: memoryview
    has_started: bool = False


class Playback:
    """Give it every event, and read from it as fast as the loudspeaker plays: it has no clock of its own.

    It pauses, plays on and drops audio as the gateway says, and in duplex tells the gateway what has been played.
    """

    def __init__(self, session: VoiceSession, rate: int = SAMPLE_RATE) -> None:
        self._session = session
        self._rate = rate
        self._clips: deque[_Clip] = deque()
        self._paused_for: set[str] = set()
        self._answers: set[str] = set()
        self._dropped: set[str] = set()
        # One runs through all the chunks of an answer, so that they join without a click.
        self._resampler: tuple[tuple[str, int], Resampler] | None = None
        # For each answer, the text of the clips whose playback has started.
        self.heard: dict[str, list[str]] = {}
        # For a caption: the text of the clip that started last, or in a streamed session of the sentence so far.
        self.text = ""

    @property
    def has_audio(self) -> bool:
        return bool(self._clips)

    @property
    def is_paused(self) -> bool:
        return bool(self._paused_for)

    def note(self, event: Event) -> None:
        match event:
            case AnswerStart():
                self._answers.add(event.answer_id)
            case Audio() if event.answer_id not in self._dropped:
                self._clips.append(_Clip(event, memoryview(self._decode(event))))
            case BargeIn() if event.answer_id not in self._dropped:
                self._paused_for.add(event.answer_id)
            case Continue():
                self._paused_for.discard(event.answer_id)
            case Cancelled():
                self._drop({event.answer_id})
            case _:
                pass

    async def read(self, samples: int) -> bytes:
        """Exactly so many samples of mono 16-bit PCM, filled up with silence."""
        pcm, size = bytearray(), 2 * samples
        while len(pcm) < size and self._clips and not self.is_paused:
            # Events may be noted while a report is being sent, so each step looks at the queue again.
            clip = self._clips[0]
            if not clip.has_started:
                clip.has_started, self.text = True, self._caption(clip.audio)
                self.heard.setdefault(clip.audio.answer_id, []).append(clip.audio.text)
                if self._session.is_duplex:
                    await self._session.report(clip.audio.answer_id, clip.audio.seq, "started")
                continue
            wanted = size - len(pcm)
            pcm += clip.unplayed[:wanted]
            clip.unplayed = clip.unplayed[wanted:]
            if not clip.unplayed:
                self._clips.popleft()
                if self._session.is_duplex:
                    await self._session.report(clip.audio.answer_id, clip.audio.seq, "finished")
        return bytes(pcm).ljust(size, b"\0")

    async def stop_answer(self) -> None:
        """Silences it, and its later clips. Without duplex, the gateway still finishes and stores all of it."""
        self._drop(self._answers)
        if self._session.is_duplex:
            await self._session.cancel()

    def _decode(self, audio: Audio) -> bytes:
        if audio.sample_rate is None:
            return decode_clip(audio.data, self._rate)
        sound = audio.answer_id, audio.sample_rate
        if self._resampler is None or self._resampler[0] != sound:
            self._resampler = sound, Resampler(audio.sample_rate, self._rate)
        return self._resampler[1](audio.data)

    def _caption(self, audio: Audio) -> str:
        if audio.sample_rate is None or audio.seq == 0 or (audio.text and _SENTENCE_END.search(self.text)):
            return audio.text
        return f"{self.text} {audio.text}".strip()

    def _drop(self, answer_ids: set[str]) -> None:
        self._dropped |= answer_ids
        self._paused_for -= answer_ids
        self._clips = deque(clip for clip in self._clips if clip.audio.answer_id not in answer_ids)
