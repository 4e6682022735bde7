"""Pipecat's starter bot, with OpenAI's three services."""

import asyncio
import os

import caller
import numpy as np
from pipecat.audio.vad.silero import SileroVADAnalyzer
from pipecat.frames import frames
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineWorker
from pipecat.processors.aggregators.llm_context import LLMContext
from pipecat.processors.aggregators.llm_response_universal import LLMContextAggregatorPair, LLMUserAggregatorParams
from pipecat.services.openai.llm import OpenAILLMService
from pipecat.services.openai.stt import OpenAISTTService
from pipecat.services.openai.tts import OpenAITTSService
from pipecat.transports.base_output import BaseOutputTransport
from pipecat.transports.base_transport import TransportParams
from pipecat.workers.runner import WorkerRunner
from soxr import ResampleStream


class Loudspeaker(BaseOutputTransport):
    def __init__(self):
        super().__init__(TransportParams(audio_out_enabled=True, audio_out_end_silence_secs=0))
        self.pcm = bytearray()

    async def start(self, frame):
        await super().start(frame)
        await self.set_transport_ready(frame)

    async def write_audio_frame(self, frame):
        self.pcm += frame.audio
        return True


async def pipeline():
    key = os.environ["OPENAI_API_KEY"]
    llm = OpenAILLMService(api_key=key, settings=OpenAILLMService.Settings(system_instruction=caller.INSTRUCTIONS))
    context, loudspeaker, microphone = LLMContext(), Loudspeaker(), caller.Microphone()
    listening = LLMUserAggregatorParams(vad_analyzer=SileroVADAnalyzer())
    user, assistant = LLMContextAggregatorPair(context, user_params=listening)
    stages = [OpenAISTTService(api_key=key), user, llm, OpenAITTSService(api_key=key), loudspeaker, assistant]
    worker, runner, started = PipelineWorker(Pipeline(stages)), WorkerRunner(handle_sigint=False), asyncio.Event()
    worker.event_handler("on_pipeline_error")(lambda _, error: caller.errors.append(error.error))
    worker.event_handler("on_pipeline_started")(lambda *_: started.set())

    async def listen():
        resampler = ResampleStream(caller.RATE, 16000, 1, dtype="int16", quality="QQ")
        while True:
            pcm = resampler.resample_chunk(np.frombuffer(await microphone.frame(), np.int16)).tobytes()
            await worker.queue_frame(frames.InputAudioRawFrame(audio=pcm, sample_rate=16000, num_channels=1))

    def said():
        return [(each["role"], each["content"]) for each in context.get_messages() if each["role"] != "developer"]

    await runner.add_workers(worker)
    running = asyncio.create_task(runner.run())
    await started.wait()
    listening = asyncio.create_task(listen())
    try:
        context.add_message({"role": "developer", "content": caller.GREET})
        await worker.queue_frame(frames.LLMRunFrame())
        await caller.until(said)
        microphone.ask()
        await caller.until(lambda: len(said()) > 2 and said()[-1][0] == "assistant")
    finally:
        listening.cancel()
        await runner.cancel()
        await running
    return said(), loudspeaker.pcm


caller.run(pipeline=pipeline)
