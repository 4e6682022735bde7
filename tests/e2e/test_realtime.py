"""/v1/realtime on the real stack, with the official SDK and with Pipecat."""

import asyncio
import base64
import json
import subprocess
from pathlib import Path

import numpy as np
import openai
import pytest
import soxr

from tests.support.programs import venv_python
from tests.support.realtime import checked
from tests.support.speech import RATE, spoken

STORY, INTERRUPTION = "Tell me a long story about a dragon.", "Stop. What is the capital of France?"
TRANSCRIBED = "conversation.item.input_audio_transcription.completed"
FRAME_BYTES, FRAME_S = 1920, 0.04


def at_24k(voice_path, text):
    return soxr.resample(np.frombuffer(spoken(voice_path, text), np.int16), RATE, 24000).tobytes()


async def messages_of(stack, conversation_id):
    async with stack.client() as client:
        return (await client.conversation(conversation_id)).messages


async def test_the_sdk_holds_a_spoken_conversation_with_an_interruption(stack, voice_path):
    story, interruption = (at_24k(voice_path, text) for text in (STORY, INTERRUPTION))
    microphone, events = bytearray(story), []

    async def stream(connection):
        while True:
            frame, microphone[:FRAME_BYTES] = microphone[:FRAME_BYTES].ljust(FRAME_BYTES, b"\0"), b""
            await connection.input_audio_buffer.append(audio=base64.b64encode(frame).decode())
            await asyncio.sleep(FRAME_S)

    async def until(type):
        while not events or events[-1]["type"] != type:
            events.append(checked(await connection.recv_bytes()))
            assert events[-1]["type"] != "error", events[-1]
        return events[-1]

    async with (
        asyncio.timeout(120),
        openai.AsyncOpenAI(base_url=f"{stack.url}/v1", api_key=stack.token) as client,
        client.realtime.connect(model="gpt-realtime") as connection,
        asyncio.TaskGroup() as tasks,
    ):
        session = (await connection.recv()).session
        heard = {"transcription": {"model": "whisper-1", "language": "en"}, "turn_detection": {"type": "semantic_vad"}}
        await connection.session.update(session={"type": "realtime", "audio": {"input": heard}})
        streaming = tasks.create_task(stream(connection))
        first = await until("response.output_audio.delta")
        microphone += interruption
        await until("input_audio_buffer.speech_started")
        await connection.conversation.item.truncate(item_id=first["item_id"], content_index=0, audio_end_ms=100)
        while "france" not in (await until(TRANSCRIBED))["transcript"].lower():
            await until("response.created")
        answer = (await until("response.done"))["response"]
        streaming.cancel()

    assert answer["status"] == "completed" or answer["status_details"]["reason"] == "max_output_tokens"
    assert "conversation.item.truncated" in [event["type"] for event in events]
    sound = [each["delta"] for each in events if each["type"] == "response.output_audio.delta"]
    assert np.frombuffer(base64.b64decode(sound[0]), np.int16).std() > 300
    first_clip = next(each["delta"] for each in events if each["type"] == "response.output_audio_transcript.delta")
    asked, cut, *_, last = await messages_of(stack, session.id)
    assert "dragon" in asked.content.lower()
    assert (cut.content, cut.stopped_partial) == (first_clip, True)
    assert last.content == answer["output"][0]["content"][0]["transcript"]


@pytest.mark.system
async def test_pipecats_realtime_service_holds_a_conversation(stack, voice_path, tmp_path):
    files = [tmp_path / name for name in ("story.pcm", "interruption.pcm")]
    for file, text in zip(files, (STORY, INTERRUPTION), strict=True):
        file.write_bytes(at_24k(voice_path, text))
    url = stack.url.replace("http", "ws", 1) + "/v1/realtime"
    command = [venv_python("pipecat"), Path(__file__).with_name("pipecat_caller.py"), url, *files]
    done = subprocess.run(command, input=stack.token, capture_output=True, text=True, timeout=180)
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout.splitlines()[-1])
    assert report["errors"] == []
    assert report["audio_bytes"] > 48_000
    asked = " ".join(message["content"] for message in report["context"] if message["role"] == "user").lower()
    assert "dragon" in asked and "france" in asked
    async with stack.client() as client:
        newest = (await client.request("GET", "/conversations"))["items"][0]
    messages = await messages_of(stack, newest["id"])
    assert [message.role for message in messages[:4]] == ["user", "assistant", "user", "assistant"]
    assert report["context"][-1]["role"] == "assistant"
    assert report["context"][-1]["content"].split() == messages[-1].content.split()
