"""A caller's own text, read aloud outside any conversation."""

import asyncio
from dataclasses import replace

from myra_gateway.ports.access import Principal
from myra_gateway.ports.audio.tempo import at_speed
from myra_gateway.ports.services.tts import Speech, Voice
from myra_gateway.pure.codes import AnswerCode, AnswerError
from myra_gateway.pure.limits import LANGUAGES, SAMPLE_BYTES
from myra_gateway.pure.speakable import Sentence, Splitter
from myra_gateway.session import Resources
from myra_gateway.wires.http.errors import Refusal


def usual_language(caller: Principal) -> str:
    return caller.dictation_language if caller.dictation_language in LANGUAGES else LANGUAGES[0]


def sentences_of(text: str, language: str, *, clause_first: bool = False) -> list[Sentence]:
    """Blocks."""
    splitter = Splitter(language, clause_first=clause_first, keeps_sources=True)
    return [*splitter.feed(text), *splitter.finish()]


async def say(resources: Resources, text: str, voice: Voice, speed: float = 1) -> Speech:
    try:
        speech = await resources.tts.pcm(text, voice)
    except AnswerError as error:
        raise _unavailable(error) from None
    if speed == 1 or not speech.audio:
        return speech
    # A voice's own speed falls short: asked for 4, it reaches about 2.
    pcm = await asyncio.to_thread(at_speed, speech.audio, voice.sample_rate, speed)
    return replace(speech, audio=pcm, duration_ms=round(1000 * len(pcm) / SAMPLE_BYTES / voice.sample_rate))


async def voices(resources: Resources) -> list[Voice]:
    try:
        return [voice for voice in await resources.tts.voices() if voice.language in LANGUAGES]
    except AnswerError as error:
        raise _unavailable(error) from None


def _unavailable(error: AnswerError) -> Refusal:
    fault = "is at capacity" if error.code is AnswerCode.SPEECH_BUSY else "failed, or cannot be reached"
    return Refusal(503, "provider_unavailable", f"The speech service {fault}. Try again shortly.")
