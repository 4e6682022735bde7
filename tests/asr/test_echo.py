import io

import numpy as np
import pytest
import soundfile

from myra_asr.audio import from_pcm, to_pcm
from tests.support.speech import RATE, silence

ANSWER = ("Once upon a time, there was a village by the sea.", "Every morning the fishermen sailed out.")
MINUS_15_DB = 0.178


def mp3(pcm):
    file = io.BytesIO()
    soundfile.write(file, from_pcm(pcm), RATE, format="MP3")
    return file.getvalue()


def in_a_room(audio):
    """Reverberation of 0.3 s, with a quarter of the direct sound's energy."""
    response = np.random.default_rng(0).normal(size=4800) * np.logspace(0, -3, 4800)
    response[:48] = 0
    response *= 0.5 / np.linalg.norm(response)
    response[0] = 1
    return np.convolve(audio, response)[: len(audio)]


async def played_back(asr, say, *, delay_ms=120, gain=MINUS_15_DB, path=lambda audio: audio, voice=b"", tell=True):
    """The second clip comes 5 ms later than it was said to, and `voice` begins a second into it."""
    clips = [mp3(say(text) + silence(0.25)) for text in ANSWER]
    first, second = (soundfile.read(io.BytesIO(clip), dtype="int16")[0].tobytes() for clip in clips)
    call = await asr.open(language="en")
    if tell:
        await call.send(playing={"audio": clips[0], "start_sample": RATE // 2})
        await call.send(playing={"audio": clips[1], "start_sample": RATE // 2 + len(first) // 2})
    before = silence(0.5 + delay_ms / 1000) + first + silence(0.005)
    heard = gain * path(from_pcm(before + second + silence(1)))
    call.onset = len(before) // 2 + RATE
    heard[call.onset : call.onset + len(voice) // 2] += from_pcm(voice)
    await call.speak(to_pcm(heard), 1600)
    return call


@pytest.mark.parametrize(
    "how", [{}, {"delay_ms": -200}, {"delay_ms": 800}, {"gain": 1}, {"gain": 0}, {"path": in_a_room}]
)
async def test_what_is_played_is_no_speech(asr, say, how):
    call = await (await played_back(asr, say, **how)).finish()
    assert call.all("speech_started") == []


async def test_the_same_echo_is_speech_to_a_recogniser_that_was_not_told(asr, say):
    call = await played_back(asr, say, tell=False)
    assert call.all("speech_started")
    call.rpc.cancel()


@pytest.mark.parametrize("how", [{}, {"path": in_a_room}, {"gain": 0}])
async def test_a_voice_over_it_is_heard_alone(asr, say, how):
    call = await (await played_back(asr, say, voice=say("Please stop talking."), **how)).finish()
    assert call.text == "please stop talking"
    assert abs(call.all("speech_started")[0].start_sample - call.onset) < RATE // 5


async def test_a_loud_voice_does_not_spoil_the_next_answer(asr, say):
    clip = mp3(say(ANSWER[0]))
    echo = MINUS_15_DB * soundfile.read(io.BytesIO(clip), dtype="float32")[0]
    call = await asr.open(language="en")
    for count, voice in enumerate([from_pcm(say("Please stop.")), np.zeros(0)]):
        heard = np.pad(echo, (RATE // 2, 2 * RATE))
        await call.send(playing={"audio": clip, "start_sample": count * len(heard)})
        heard[2 * RATE : 2 * RATE + len(voice)] += voice
        await call.speak(to_pcm(heard), 1600)
    assert (await call.finish()).text == "please stop"


@pytest.mark.parametrize("start_sample", [-(2**63), 0, 2**63 - 1])
async def test_audio_that_cannot_be_read_or_placed_does_no_harm(asr, say, start_sample):
    call = await asr.open()
    for audio in (b"", b"no audio file", mp3(silence(1))):
        await call.send(playing={"audio": audio, "start_sample": start_sample})
        await call.speak(silence(0.1))
    assert (await call.finish()).kinds == ["flushed"]
