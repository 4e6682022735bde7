"""A stand-in for a speaker reads a text the same way each time, though the voice as published does not."""

import pytest

from myra_bench import synthetic
from myra_cli.say import speech_for
from myra_service.model_cache import Kind
from myra_tts.voice import Voice
from tests.support import models

QUESTION = "What is the capital of France?"


@pytest.fixture(autouse=True)
def published_voice(downloads, voice_path, monkeypatch):
    path = downloads.require(Kind.VOICE, models.VOICE)
    monkeypatch.setenv("MYRA_TTS_VOICES", f'{{"en": "{path}"}}')
    return path


def test_the_voice_that_answers_keeps_its_noise(published_voice):
    voice = Voice.load(published_voice)
    voice.steady()
    assert voice.pcm("Good morning.") != voice.pcm("Good morning.")


def test_say(voice_path):
    assert speech_for(QUESTION) == Voice.load(voice_path).pcm(QUESTION)


def test_the_benchmarks_requests(tmp_path, monkeypatch):
    monkeypatch.setattr(synthetic, "_REQUESTS", {"en": (QUESTION, QUESTION)})
    synthetic.synthesise(tmp_path)
    assert (tmp_path / "en_0.flac").read_bytes() == (tmp_path / "en_1.flac").read_bytes()
