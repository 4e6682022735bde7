"""Other projects' voice agents on the real stack, each from its own venv, and told only the base URL and the key."""

import io
import json
import os
import subprocess
import wave
from pathlib import Path

import jiwer
import numpy as np
import pytest
import soxr
from openai import OpenAI

from myra_bench.asr import plain_words
from tests.support.programs import venv_python
from tests.support.speech import RATE, spoken

pytestmark = pytest.mark.system

PROGRAMS = {"pipecat": "pipecat_bot.py", "livekit": "livekit_agent.py", "openai-agents": "openai_agent.py"}


def conversation(stack, voice_path, folder, client, way):
    """Gives its messages, once their answers have been heard in what the client played."""
    question = np.frombuffer(spoken(voice_path, "What is the capital of France?"), np.int16)
    (folder / "question.pcm").write_bytes(soxr.resample(question, RATE, 24000).tobytes())
    program = Path(__file__).with_name("clients") / PROGRAMS[client]
    variables = {
        "OPENAI_BASE_URL": f"{stack.url}/v1",
        "OPENAI_API_KEY": stack.token,
        # The Agents SDK would send the whole conversation to OpenAI.
        "OPENAI_AGENTS_DISABLE_TRACING": "1",
        "HOME": folder,
        "PATH": os.defpath,
    }
    command = [venv_python(client), program, way, folder / "question.pcm", folder]
    done = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stderr[-8000:]
    report = json.loads((folder / "report.json").read_text())
    assert report["errors"] == []
    answers = " ".join(text for role, text in report["messages"] if role == "assistant")
    heard = transcript(stack, (folder / "speech.pcm").read_bytes())
    assert jiwer.wer(plain_words([answers]), plain_words([heard])) < 0.3, (answers, heard)
    return report["messages"]


def transcript(stack, pcm):
    file = io.BytesIO()
    with wave.open(file, "wb") as recording:
        recording.setparams((1, 2, 24000, 0, "NONE", ""))
        recording.writeframes(pcm)
    with OpenAI(base_url=f"{stack.url}/v1", api_key=stack.token) as client:
        return client.audio.transcriptions.create(model="myra", file=("a.wav", file.getvalue()), language="en").text


@pytest.mark.parametrize(
    ("client", "way"),
    [
        ("pipecat", "pipeline"),
        ("livekit", "pipeline"),
        ("livekit", "realtime"),
        ("openai-agents", "pipeline"),
        ("openai-agents", "realtime"),
    ],
)
def test_an_agent_greets_hears_a_question_and_speaks_its_answer(stack, voice_path, tmp_path, client, way):
    messages = conversation(stack, voice_path, tmp_path, client, way)
    assert [role for role, _ in messages] == ["assistant", "user", "assistant"]
    greeting, question, answer = (text for _, text in messages)
    assert greeting and "france" in question.lower() and "Paris" in answer


def test_the_agents_sdk_answers_a_recording(stack, voice_path, tmp_path):
    (_, question), (_, answer) = conversation(stack, voice_path, tmp_path, "openai-agents", "recording")
    assert "france" in question.lower() and "Paris" in answer
