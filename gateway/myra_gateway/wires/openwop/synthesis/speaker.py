"""Speaks a caller's text, clause by clause, into media rows."""

import asyncio
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any
from uuid import uuid4

from myra_gateway.ports.access import Principal
from myra_gateway.ports.services.tts import Speech, Voice
from myra_gateway.ports.store.media import media_url
from myra_gateway.ports.store.requests import Request
from myra_gateway.pure.codes import AnswerCode, AnswerError
from myra_gateway.pure.limits import LANGUAGES, SAMPLE_BYTES
from myra_gateway.pure.runs import EventType
from myra_gateway.pure.speakable import Sentence, Splitter
from myra_gateway.session import Resources
from myra_gateway.session.runs import RunLog
from myra_gateway.wires.http.errors import Refusal
from myra_gateway.wires.openwop.audio_files import Format, encode
from myra_gateway.wires.openwop.bodies import Synthesis


@dataclass(frozen=True)
class Speaker:
    resources: Resources
    caller: Principal
    order: Synthesis
    voice: Voice
    format: Format

    async def speak(self, log: RunLog) -> dict[str, Any]:
        pcm, outcome = bytearray(), "cancelled"
        try:
            await self._speak_into(pcm, log)
            url = await self._keep(bytes(pcm), log)
            outcome = "ok"
        except Refusal as refusal:
            outcome = refusal.code
            raise
        except asyncio.CancelledError:
            log.emit(EventType.CANCELLED, {"atMs": round(1000 * self._seconds(pcm)), "reason": "explicit"})
            raise
        finally:
            used = Request(
                tenant_id=self.caller.tenant_id,
                user_id=self.caller.user_id,
                kind="synthesised",
                outcome=outcome,
                spoken_s=self._seconds(pcm),
            )
            self.resources.store.requests.record(used)
        audio = {"url": url, "mimeType": self.format.mime_type, "voiceId": self.order.voice_id}
        return {"audio": audio | {"durationSeconds": round(self._seconds(pcm), 3)}}

    async def _speak_into(self, pcm: bytearray, log: RunLog) -> None:
        clauses, limit_s = await asyncio.to_thread(self._clauses), self.resources.limits.file_s
        for seq, clause in enumerate(clauses):
            speech = await say(self.resources, clause.spoken, self.voice, self.order.speed or 1)
            pcm += speech.audio
            if self._seconds(pcm) > limit_s:
                raise Refusal(400, "content_too_long", f"The speech would be longer than {limit_s:g} seconds.")
            if self.order.stream:
                # A clause that the voice cannot say is one sample of silence, so that every chunk is a file.
                url = await self._keep(speech.audio or bytes(SAMPLE_BYTES), log)
                chunk = {"seq": seq, "mimeType": self.format.mime_type, "durationMs": speech.duration_ms, "url": url}
                log.emit(EventType.SYNTHESIS_CHUNK, chunk | {"final": seq == len(clauses) - 1})
        if not pcm:
            raise failed("nothing_to_say", "The text holds nothing that can be spoken.")

    def _clauses(self) -> list[Sentence]:
        splitter = Splitter(self.voice.language, clause_first=bool(self.order.stream), keeps_sources=True)
        return [*splitter.feed(self.order.text), *splitter.finish()]

    async def _keep(self, pcm: bytes, log: RunLog) -> str:
        file, media_id = await asyncio.to_thread(encode, pcm, self.voice.sample_rate, self.format), uuid4()
        if not await self.resources.store.media.put(
            media_id, log.id, self.format.mime_type, file, self.resources.limits
        ):
            raise failed("storage_full", "This user has too much audio stored. Wait for some to expire.", 429)
        return media_url(media_id)

    def _seconds(self, pcm: bytearray) -> float:
        return len(pcm) / SAMPLE_BYTES / self.voice.sample_rate


async def say(resources: Resources, text: str, voice: Voice, speed: float = 1) -> Speech:
    try:
        return await resources.tts.pcm(text, voice, speed)
    except AnswerError as error:
        raise _unavailable(error) from None


async def voices(resources: Resources) -> list[Voice]:
    try:
        return [voice for voice in await resources.tts.voices() if voice.language in LANGUAGES]
    except AnswerError as error:
        raise _unavailable(error) from None


def id_of(voice: Voice) -> str:
    """An operator may have named it by its path."""
    return PurePath(voice.name).name.removesuffix(".onnx")


def failed(reason: str, message: str, status: int = 400) -> Refusal:
    return Refusal(status, "speech_synthesis_failed", message, details={"reason": reason})


def _unavailable(error: AnswerError) -> Refusal:
    fault = "is at capacity" if error.code is AnswerCode.SPEECH_BUSY else "failed, or cannot be reached"
    return Refusal(503, "provider_unavailable", f"The speech service {fault}. Try again shortly.")
