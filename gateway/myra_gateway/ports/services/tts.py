"""The synthesiser."""

from dataclasses import dataclass

import grpc
import structlog

from myra_gateway.ports.services.channel import is_serving, request_metadata
from myra_gateway.pure.codes import AnswerCode, AnswerError
from myra_protos.common.v1.priority_pb2 import PRIORITY_NORMAL, PRIORITY_URGENT
from myra_protos.tts.v1 import tts_pb2

log = structlog.get_logger()

_DEADLINE_S = 60


@dataclass(frozen=True)
class Speech:
    audio: bytes
    duration_ms: int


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

    async def speak(self, text: str, language: str, *, urgent: bool) -> Speech:
        request = tts_pb2.SynthesizeRequest(
            text=text,
            language=language,
            format=tts_pb2.AUDIO_FORMAT_MP3,
            priority=PRIORITY_URGENT if urgent else PRIORITY_NORMAL,
        )
        call = self._synthesize(request, timeout=_DEADLINE_S, metadata=request_metadata())
        try:
            [response] = [each async for each in call]
        except grpc.aio.AioRpcError as error:
            log.warning("synthesis failed", status=error.code().name, language=language)
            busy = error.code() is grpc.StatusCode.RESOURCE_EXHAUSTED
            raise AnswerError(AnswerCode.SPEECH_BUSY if busy else AnswerCode.SPEECH_FAILED) from None
        finally:
            call.cancel()
        return Speech(response.audio, response.duration_ms)
