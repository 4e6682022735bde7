"""`callTranscriber`."""

import asyncio

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse

from myra_gateway.pure.runs import Workflow
from myra_gateway.session.runs import RunLog
from myra_gateway.wires.http.callers import Shared
from myra_gateway.wires.http.hang_up import unless_hung_up
from myra_gateway.wires.openwop.audio_files import decode
from myra_gateway.wires.openwop.audio_url import read_url
from myra_gateway.wires.openwop.bodies import Transcription
from myra_gateway.wires.openwop.calls import Here, Result
from myra_gateway.wires.openwop.forwarding import forward
from myra_gateway.wires.openwop.gates import MayTranscribe
from myra_gateway.wires.openwop.handles import refusal_without_holder, run_of
from myra_gateway.wires.openwop.recording import Recording

MODEL = "whisper"

router = APIRouter()


@router.post("/v1/host/voice/transcribe")
async def transcribe(
    body: Transcription, request: Request, caller: MayTranscribe, resources: Shared, calls: Here
) -> Response:
    body.check_route(MODEL)

    async def from_url(log: RunLog) -> Result:
        file = await read_url(str(body.audio.url), caller, resources)
        pcm = await asyncio.to_thread(decode, file, resources.limits)
        return await Recording(resources, caller, log, body, pcm).result()

    if body.audio.stream_ref is None:
        return await calls.start(resources, caller, Workflow.TRANSCRIPTION, from_url).response(request)
    run = await run_of(resources, caller, body.audio.stream_ref, unknown_status=400)
    if stream := calls.streams.get(run.id):
        return JSONResponse(await unless_hung_up(request, stream.next_turn(body)))
    # Even an ended stream may have turns left, which only its holder knows.
    if response := await forward(request, run.replica):
        return response
    raise refusal_without_holder(await run_of(resources, caller, body.audio.stream_ref, unknown_status=400))
