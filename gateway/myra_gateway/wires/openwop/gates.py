"""Who may call the voice routes, and what a session's end means to a caller over HTTP."""

from typing import Annotated

from fastapi import Depends

from myra_gateway.ports.access import Principal
from myra_gateway.pure.codes import Close
from myra_gateway.wires.http.callers import Shared, Writer
from myra_gateway.wires.http.errors import Refusal

_STATUSES = {
    Close.NOT_ENTITLED: 403,
    Close.UNSUPPORTED_LANGUAGE: 400,
    Close.CANCELLED: 409,
    Close.TOO_MANY_STREAMS: 429,
    Close.INTERNAL_ERROR: 500,
}


def refusal_of(close: Close) -> Refusal:
    return Refusal(_STATUSES.get(close, 503), close.code, close.message)


async def _may_transcribe(caller: Writer, resources: Shared) -> Principal:
    if not resources.runs.arms.transcription:
        raise Refusal(400, "transcription_unsupported", "This host has transcription turned off.")
    if not caller.may_stream(converses=False):
        raise refusal_of(Close.NOT_ENTITLED)
    return caller


async def _may_synthesise(caller: Writer, resources: Shared) -> Principal:
    if not resources.runs.arms.speech_synthesis:
        raise Refusal(400, "speech_synthesis_unsupported", "This host has speech synthesis turned off.")
    if not caller.may_stream(converses=True):
        raise refusal_of(Close.NOT_ENTITLED)
    return caller


MayTranscribe = Annotated[Principal, Depends(_may_transcribe)]
MaySynthesise = Annotated[Principal, Depends(_may_synthesise)]
