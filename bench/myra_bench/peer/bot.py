"""The Pipecat bot: the cascade that its own project template generates, with its default VAD and turn detection.

It runs in Pipecat's environment, and so imports nothing of ours. Its settings are the first line of standard input.
"""

import asyncio
import contextlib
import json
import os
import socket
import sys
import threading
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import numpy as np
import uvicorn
from fastapi import FastAPI, WebSocket, WebSocketDisconnect
from faster_whisper import WhisperModel
from loguru import logger
from pipecat.audio.vad.silero import SileroVADAnalyzer
from pipecat.frames import frames
from pipecat.observers.base_observer import BaseObserver, FramePushed
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineParams, PipelineWorker
from pipecat.processors.aggregators.llm_context import LLMContext
from pipecat.processors.aggregators.llm_response_universal import LLMContextAggregatorPair, LLMUserAggregatorParams
from pipecat.serializers.base_serializer import FrameSerializer
from pipecat.services.openai.llm import OpenAILLMService
from pipecat.services.piper.tts import PiperTTSService
from pipecat.services.whisper.stt import WhisperSTTService
from pipecat.transcriptions.language import Language
from pipecat.transports.websocket.fastapi import FastAPIWebsocketParams, FastAPIWebsocketTransport
from pipecat.turns.user_turn_strategies import UserTurnStrategies
from pipecat.workers.runner import WorkerRunner
from piper import PiperVoice

_RATE = 16000
_SILENCE = np.zeros(_RATE, np.float32)


@dataclass(frozen=True)
class Models:
    """Pipecat loads these anew for each call. Here each call has its own too, but finds them loaded and warm."""

    whisper: WhisperModel
    voices: dict[str, PiperVoice]

    @classmethod
    def load(cls, settings: dict[str, Any]) -> "Models":
        whisper = WhisperModel(settings["whisper"], device=settings["device"], compute_type=settings["compute_type"])
        list(whisper.transcribe(_SILENCE, language="en", temperature=0, max_new_tokens=4)[0])
        voices = {language: PiperVoice.load(path) for language, path in settings["voices"].items()}
        for voice in voices.values():
            list(voice.synthesize("Hello."))
        return cls(whisper, voices)


class RawPcm(FrameSerializer):
    async def serialize(self, frame: frames.Frame) -> bytes | str | None:
        if isinstance(frame, frames.InterruptionFrame):
            return json.dumps({"type": "interrupted"})
        return frame.audio if isinstance(frame, frames.OutputAudioRawFrame) else None

    async def deserialize(self, data: bytes | str) -> frames.Frame:
        return frames.InputAudioRawFrame(audio=data, sample_rate=_RATE, num_channels=1)


class Reporter(BaseObserver):
    """Tells the harness of the stages. An observer has a queue of its own, so it holds up no frame."""

    def __init__(self, websocket: WebSocket, stages: list[tuple[object, type, str]]) -> None:
        super().__init__()
        self._websocket = websocket
        self._stages = stages

    async def on_push_frame(self, data: FramePushed) -> None:
        for source, kind, stage in self._stages:
            if data.source is source and isinstance(data.frame, kind):
                await self.tell(stage)

    async def tell(self, stage: str, **fields: object) -> None:
        with contextlib.suppress(WebSocketDisconnect, RuntimeError):  # The caller has hung up.
            await self._websocket.send_json({"type": stage, **fields})


def services(settings: dict[str, Any], start: dict[str, Any], models: Models) -> tuple[Any, Any, Any]:
    whisper = models.whisper
    if start["run"] == "greedy":  # The service has no setting for it.
        whisper = SimpleNamespace(transcribe=partial(whisper.transcribe, beam_size=1, temperature=0))
    with patch("pipecat.services.whisper.stt.WhisperModel", return_value=whisper):
        language = None if start["detects_language"] else Language(start["language"])
        stt = WhisperSTTService(settings=WhisperSTTService.Settings(model=settings["whisper"], language=language))
    with patch.object(PiperVoice, "load", return_value=models.voices[start["language"]]):
        voice = Path(settings["voices"][start["language"]])
        tts = PiperTTSService(download_dir=voice.parent, settings=PiperTTSService.Settings(voice=voice.stem))
    server = settings["llm"]
    llm = OpenAILLMService(
        base_url=server["url"],
        api_key=server["key"],
        settings=OpenAILLMService.Settings(
            model=server["model"],
            system_instruction=start["persona"],
            # Like a tenant of the stack, each run has a prefix cache of its own in vLLM.
            extra={"extra_body": server["body"] | {"cache_salt": f"pipecat-{start['run']}"}},
        ),
    )
    return stt, llm, tts


async def converse(websocket: WebSocket, settings: dict[str, Any], start: dict[str, Any], models: Models) -> None:
    stt, llm, tts = services(settings, start, models)
    transport = FastAPIWebsocketTransport(
        websocket, FastAPIWebsocketParams(audio_in_enabled=True, audio_out_enabled=True, serializer=RawPcm())
    )
    strategies = UserTurnStrategies()
    strategies.stop[0]._turn_analyzer._predict_endpoint(_SILENCE)  # The first inference is the slowest.
    user, assistant = LLMContextAggregatorPair(
        LLMContext(),
        user_params=LLMUserAggregatorParams(
            vad_analyzer=SileroVADAnalyzer(),
            user_turn_strategies=strategies,
            # When Whisper takes over 5 s, it would ask the caller to repeat. That is no answer, and delays one.
            empty_user_turn=None,
        ),
    )
    reporter = Reporter(
        websocket,
        [
            (stt, frames.TranscriptionFrame, "caption"),
            (llm, frames.LLMFullResponseStartFrame, "answer_start"),
            # Once synthesised, as with our clips. Its audio leaves only as fast as it would be played.
            (tts, frames.TTSTextFrame, "clip_end"),
            (transport.output(), frames.LLMFullResponseEndFrame, "answer_end"),
        ],
    )
    # The voice's own rate, which spares it a resampler.
    sample_rate = models.voices[start["language"]].config.sample_rate
    worker = PipelineWorker(
        Pipeline([transport.input(), stt, user, llm, tts, transport.output(), assistant]),
        params=PipelineParams(audio_in_sample_rate=_RATE, audio_out_sample_rate=sample_rate),
        observers=[reporter],
    )
    runner = WorkerRunner(handle_sigint=False)

    @worker.event_handler("on_pipeline_started")
    async def started(*_: object) -> None:
        await reporter.tell("ready", sample_rate=sample_rate)

    @user.event_handler("on_user_turn_message_added")
    async def turn_ended(_: object, message: Any) -> None:
        await reporter.tell("turn", text=message.content)

    @worker.event_handler("on_pipeline_error")
    async def failed(_: object, error: Any) -> None:
        # It recovers from the others, and a call that it does not answer fails by its silence.
        if error.fatal:
            await reporter.tell("error")

    @transport.event_handler("on_client_disconnected")
    async def hung_up(*_: object) -> None:
        await runner.cancel()

    await runner.add_workers(worker)
    await runner.run()


def exit_with_parent() -> None:
    sys.stdin.read()
    os._exit(0)


def main() -> None:
    settings = json.loads(sys.stdin.readline())
    threading.Thread(target=exit_with_parent, daemon=True).start()
    # Its default level writes out every transcript, and costs it time.
    logger.remove()
    logger.add(sys.stderr, level="WARNING", diagnose=False)
    free = [Models.load(settings)]
    app = FastAPI()

    @app.websocket("/")
    async def call(websocket: WebSocket) -> None:
        await websocket.accept()
        start = await websocket.receive_json()
        models = free.pop() if free else await asyncio.to_thread(Models.load, settings)
        try:
            await converse(websocket, settings, start, models)
        finally:
            free.append(models)

    # Without the protocol's number, asyncio leaves Nagle's algorithm on, which would delay the audio.
    listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    listener.bind(("127.0.0.1", 0))
    listener.listen()
    print(json.dumps({"port": listener.getsockname()[1], "version": version("pipecat-ai")}), flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning", ws_ping_interval=None)).run([listener])


if __name__ == "__main__":
    main()
