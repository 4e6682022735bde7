"""A Pipecat pipeline around its OpenAI Realtime service: it is greeted, asks, and talks over the answer.

It runs in Pipecat's environment: URL, then two files of 24 kHz PCM; the token comes on standard input.
"""

import asyncio
import json
import sys
from pathlib import Path

from pipecat.frames import frames
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineParams, PipelineWorker
from pipecat.processors.aggregators.llm_context import LLMContext
from pipecat.processors.aggregators.llm_response_universal import LLMContextAggregatorPair
from pipecat.processors.frame_processor import FrameProcessor
from pipecat.services.openai.realtime import events
from pipecat.services.openai.realtime.llm import OpenAIRealtimeLLMService
from pipecat.workers.runner import WorkerRunner

RATE, FRAME_BYTES, FRAME_S = 24000, 1920, 0.04


class Loudspeaker(FrameProcessor):
    def __init__(self):
        super().__init__()
        self.audio_bytes = 0

    async def process_frame(self, frame, direction):
        await super().process_frame(frame, direction)
        if isinstance(frame, frames.TTSAudioRawFrame):
            self.audio_bytes += len(frame.audio)
        await self.push_frame(frame, direction)


async def main(url, question, interruption):
    heard = events.AudioInput(
        transcription=events.InputAudioTranscription(language="en"),
        turn_detection=events.SemanticTurnDetection(),
        noise_reduction=events.InputAudioNoiseReduction(type="near_field"),
    )
    settings = OpenAIRealtimeLLMService.Settings(
        system_instruction="You are a storyteller.",
        session_properties=events.SessionProperties(audio=events.AudioConfiguration(input=heard)),
    )
    service = OpenAIRealtimeLLMService(api_key=sys.stdin.read(), base_url=url, settings=settings)
    context, loudspeaker = LLMContext([{"role": "user", "content": "Say hello."}]), Loudspeaker()
    user, assistant = LLMContextAggregatorPair(context)
    params = PipelineParams(audio_in_sample_rate=RATE, audio_out_sample_rate=RATE)
    worker = PipelineWorker(Pipeline([user, service, loudspeaker, assistant]), params=params)
    runner, errors, started = WorkerRunner(handle_sigint=False), [], asyncio.Event()
    worker.event_handler("on_pipeline_error")(lambda _, error: errors.append(error.error))
    worker.event_handler("on_pipeline_started")(lambda *_: started.set())

    async def speak(pcm, until):
        while pcm or not (errors or until()):
            frame, pcm = pcm[:FRAME_BYTES].ljust(FRAME_BYTES, b"\0"), pcm[FRAME_BYTES:]
            await worker.queue_frame(frames.InputAudioRawFrame(audio=frame, sample_rate=RATE, num_channels=1))
            await asyncio.sleep(FRAME_S)

    def is_answered(word):
        *before, last = context.get_messages()
        asked = [message["content"].lower() for message in before if message["role"] == "user"]
        return last["role"] == "assistant" and any(word in text for text in asked)

    await runner.add_workers(worker)
    running = asyncio.create_task(runner.run())
    try:
        async with asyncio.timeout(120):
            await started.wait()
            await worker.queue_frame(frames.LLMRunFrame())
            await speak(b"", until=lambda: is_answered("hello"))
            greeting_bytes = loudspeaker.audio_bytes
            await speak(question, until=lambda: loudspeaker.audio_bytes > greeting_bytes)
            await speak(interruption, until=lambda: is_answered("france"))
    finally:
        print(json.dumps({"errors": errors, "audio_bytes": loudspeaker.audio_bytes, "context": context.get_messages()}))
        await runner.cancel()
        await running


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], *(Path(path).read_bytes() for path in sys.argv[2:])))
