"""OpenAI's audio routes through the four real processes, with the official SDK and nothing changed but its base URL."""

import io
import wave

import jiwer
import pytest
from openai import OpenAI
from openai.types.audio import TranscriptionVerbose

from myra_bench.asr import plain_words
from myra_bench.recordings import load_recordings


@pytest.fixture
def audio(stack):
    with OpenAI(base_url=f"{stack.url}/v1", api_key=stack.token) as client:
        yield client.audio


def test_the_sdk_transcribes_a_real_recording(audio, speech_dir):
    english = [each for each in load_recordings(speech_dir, "sentences") if each.language == "en"]
    recording = max(english, key=lambda each: len(each.text))
    answer = audio.transcriptions.create(model="whisper-1", file=recording.path, response_format="verbose_json")
    heard = TranscriptionVerbose.model_validate(answer.to_dict())
    assert jiwer.wer(plain_words([recording.reference]), plain_words([heard.text])) <= 0.25, heard.text
    assert (heard.language, heard.duration) == ("english", pytest.approx(len(recording.pcm()) / 32000, abs=0.01))
    assert 0 <= heard.segments[0].start < heard.segments[-1].end <= heard.duration


def test_what_the_sdk_synthesises_can_be_understood(audio):
    text = "Good morning. The meeting starts after lunch."
    speech = audio.speech.create(model="gpt-4o-mini-tts", voice="coral", input=text, response_format="opus")
    heard = audio.transcriptions.create(model="whisper-1", file=("a.wav", speech.content), language="en")
    assert jiwer.wer(plain_words([text]), plain_words([heard.text])) < 0.3, heard.text

    def seconds(speed):
        file = audio.speech.create(model="tts-1", voice="alloy", input=text[14:], response_format="wav", speed=speed)
        with wave.open(io.BytesIO(file.content)) as opened:
            return opened.getnframes() / opened.getframerate()

    assert seconds(0.5) / seconds(2) == pytest.approx(4, rel=0.3)
