"""The synthesiser."""

from dataclasses import dataclass
from pathlib import PurePath

import grpc
import structlog

from myra_gateway.ports.services.channel import is_serving, request_metadata
from myra_gateway.pure.codes import AnswerCode, AnswerError
from myra_protos.common.v1.priority_pb2 import PRIORITY_BACKGROUND, PRIORITY_NORMAL, PRIORITY_URGENT
from myra_protos.tts.v1 import tts_pb2, tts_pb2_grpc

log = structlog.get_logger()

_DEADLINE_S = 60
_LIST_DEADLINE_S = 5


@dataclass(frozen=True)
class Speech:
    audio: bytes
    duration_ms: int


@dataclass(frozen=True)
class Voice:
    name: str
    language: str
    sample_rate: int

    @property
    def id(self) -> str:
        """An operator may have named it by its path."""
        return PurePath(self.name).name.removesuffix(".onnx")


@dataclass(frozen=True)
class Voicing:
    """For an answer in PCM. With no voice named, it is the language's."""

    sample_rate: int
    voice: str | None = None
    speed: float = 1


class Tts:
    def __init__(self, channel: grpc.aio.Channel) -> None:
        self._channel = channel
        # Read as a stream of one response, which is the same on the wire. grpc.aio leaks a kilobyte for every unary
        # call that is cancelled (grpc/grpc#43360), and a dropped speculation cancels one.
        self._synthesize = channel.unary_stream(
            "/myra.tts.v1.Tts/Synthesize",
            tts_pb2.SynthesizeRequest.SerializeToString,
            tts_pb2.SynthesizeResponse.FromString,
        )

    async def is_serving(self) -> bool:
        return await is_serving(self._channel)

    async def speak(self, text: str, language: str, *, urgent: bool, voicing: Voicing | None = None) -> Speech:
        request = tts_pb2.SynthesizeRequest(
            text=text,
            language=language,
            format=tts_pb2.AUDIO_FORMAT_MP3,
            priority=PRIORITY_URGENT if urgent else PRIORITY_NORMAL,
        )
        if voicing:
            request.format = tts_pb2.AUDIO_FORMAT_PCM_S16LE
            request.sample_rate, request.speed = voicing.sample_rate, voicing.speed
            if voicing.voice:
                request.voice = voicing.voice
        return await self._speech(request)

    async def pcm(self, text: str, voice: Voice) -> Speech:
        """For a caller who is not in a conversation, and so goes after all who are."""
        request = tts_pb2.SynthesizeRequest(
            text=text,
            voice=voice.name,
            format=tts_pb2.AUDIO_FORMAT_PCM_S16LE,
            sample_rate=voice.sample_rate,
            priority=PRIORITY_BACKGROUND,
        )
        return await self._speech(request)

    async def voices(self) -> list[Voice]:
        stub = tts_pb2_grpc.TtsStub(self._channel)
        try:
            listed = await stub.ListVoices(tts_pb2.ListVoicesRequest(), timeout=_LIST_DEADLINE_S)
        except grpc.aio.AioRpcError as error:
            log.warning("voices could not be listed", status=error.code().name)
            raise AnswerError(AnswerCode.SPEECH_FAILED) from None
        return [Voice(voice.name, voice.language, voice.sample_rate) for voice in listed.voices]

    async def _speech(self, request: tts_pb2.SynthesizeRequest) -> Speech:
        call = self._synthesize(request, timeout=_DEADLINE_S, metadata=request_metadata())
        try:
            [response] = [each async for each in call]
        except grpc.aio.AioRpcError as error:
            log.warning("synthesis failed", status=error.code().name, language=request.language)
            busy = error.code() is grpc.StatusCode.RESOURCE_EXHAUSTED
            raise AnswerError(AnswerCode.SPEECH_BUSY if busy else AnswerCode.SPEECH_FAILED) from None
        finally:
            call.cancel()
        return Speech(response.audio, response.duration_ms)
