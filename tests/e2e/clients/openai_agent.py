"""A voice agent on OpenAI's Agents SDK: its pipeline on a live microphone or a recording, or its Realtime runner."""

import asyncio
import os
import sys
from pathlib import Path

import caller
import numpy as np
from agents import Agent, Runner
from agents.realtime import RealtimeAgent, RealtimeRunner
from agents.voice import AudioInput, StreamedAudioInput, VoicePipeline, VoiceWorkflowBase, VoiceWorkflowHelper


class Workflow(VoiceWorkflowBase):
    def __init__(self):
        self.said = []
        self._history = []

    async def on_start(self):
        async for text in self._answer({"role": "developer", "content": caller.GREET}):
            yield text

    async def run(self, transcription):
        self.said.append(("user", transcription))
        async for text in self._answer({"role": "user", "content": transcription}):
            yield text

    async def _answer(self, message):
        result = Runner.run_streamed(Agent(name="Sam", instructions=caller.INSTRUCTIONS), [*self._history, message])
        async for text in VoiceWorkflowHelper.stream_text_from(result):
            yield text
        self._history = result.to_input_list()
        self.said.append(("assistant", result.final_output))


async def pipeline():
    workflow, microphone, audio, speech = Workflow(), caller.Microphone(), StreamedAudioInput(), bytearray()

    async def listen():
        while len(workflow.said) < 3:
            await audio.add_audio(np.frombuffer(await microphone.frame(), np.int16))
        await audio.add_audio(None)

    result = await VoicePipeline(workflow=workflow).run(audio)
    listening = asyncio.create_task(listen())
    async for event in result.stream():
        if event.type == "voice_stream_event_audio":
            if not speech:
                microphone.ask()
            speech += event.data.tobytes()
    await listening
    return workflow.said, speech


async def recording():
    workflow, question = Workflow(), np.frombuffer(Path(sys.argv[2]).read_bytes(), np.int16)
    result = await VoicePipeline(workflow=workflow).run(AudioInput(question))
    clips = [event.data.tobytes() async for event in result.stream() if event.type == "voice_stream_event_audio"]
    return workflow.said, b"".join(clips)


async def realtime():
    url = os.environ["OPENAI_BASE_URL"].replace("http", "ws", 1) + "/realtime"
    runner = RealtimeRunner(RealtimeAgent(name="Sam", instructions=caller.INSTRUCTIONS))
    microphone, speech, history, answers = caller.Microphone(), bytearray(), [], 0

    async def listen():
        while True:
            await session.send_audio(await microphone.frame())

    async with await runner.run(model_config={"url": url}) as session:
        listening = asyncio.create_task(listen())
        await session.send_message(caller.GREET)
        async for event in session:
            assert event.type != "error", event.error
            if event.type == "audio":
                speech += event.audio.data
            elif event.type == "history_updated":
                history = event.history
            elif event.type == "agent_end":
                answers += 1
                if answers == 2:
                    break
                await asyncio.sleep(len(speech) / 2 / caller.RATE)
                microphone.ask()
        listening.cancel()
    return [(item.role, item.content[0].transcript) for item in history[1:]], speech


caller.run(pipeline=pipeline, recording=recording, realtime=realtime)
