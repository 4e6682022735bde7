import asyncio
import io
import math

import av
import grpc
import numpy as np
import pytest
import pytest_asyncio
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc

from myra_protos.tts.v1 import tts_pb2, tts_pb2_grpc
from myra_tts.servicer import SAMPLE_RATES
from myra_tts.voice import Voice
from tests.support import models
from tests.tts.running import tts_channel

pytestmark = pytest.mark.asyncio(loop_scope="module")

PCM = tts_pb2.AUDIO_FORMAT_PCM_S16LE
RATE = 22050


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def channel(voice_path, other_voice_path):
    voices = {"en": str(voice_path), "de": models.OTHER_VOICE, "fr": "fr_FR-absent-medium"}
    async with tts_channel(tts_voices=voices, tts_workers=2, tts_threads=1) as channel:
        yield channel


async def say(channel, text="Good morning.", **fields):
    speaker = {} if "voice" in fields else {"language": "en"}
    return await tts_pb2_grpc.TtsStub(channel).Synthesize(tts_pb2.SynthesizeRequest(text=text, **speaker | fields))


async def samples(channel, text="Good morning.", **fields):
    return np.frombuffer((await say(channel, text, format=PCM, **fields)).audio, "<i2") / 32768


@pytest.mark.parametrize("rate", [0, *SAMPLE_RATES])
async def test_mp3_decodes_to_exactly_the_samples_that_were_spoken(channel, rate):
    spoken, response = await samples(channel, sample_rate=rate), await say(channel, sample_rate=rate)
    with av.open(io.BytesIO(response.audio)) as file:
        stream = file.streams.audio[0]
        assert (file.format.name, stream.channels, stream.rate) == ("mp3", 1, rate or RATE)
        decoded = np.concatenate([frame.to_ndarray()[0] for frame in file.decode(stream)])
    assert len(decoded) == len(spoken)
    assert np.corrcoef(decoded, spoken)[0, 1] > 0.98
    assert response.sample_rate == (rate or RATE)
    assert response.duration_ms == round(1000 * len(spoken) / response.sample_rate)
    assert 600 < response.duration_ms < 1600


async def test_speed_changes_the_length(channel):
    slow, usual, one, fast = [(await say(channel, speed=speed)).duration_ms for speed in (0.5, 0, 1, 2)]
    assert usual == one
    assert 1.6 < slow / usual < 2.2
    assert 0.45 < fast / usual < 0.75


@pytest.mark.parametrize(("text", "pause_s"), [("Good morning.", 0.25), ("Good morning,", 0.12)])
@pytest.mark.parametrize("language", ["en", "de"])
async def test_a_clip_starts_at_once_and_ends_in_a_pause(channel, language, text, pause_s):
    speech = await samples(channel, text, language=language)
    audible = np.flatnonzero(np.abs(speech) > 0.008)
    assert audible[0] / RATE <= 0.021
    assert pause_s <= (len(speech) - audible[-1]) / RATE <= pause_s + 0.05


async def test_two_sentences_in_a_clip_sound_as_two_clips_do(channel):
    apart = [await samples(channel, text) for text in ("Good morning.", "How are you?")]
    assert np.array_equal(await samples(channel, "Good morning. How are you?"), np.concatenate(apart))


@pytest.mark.parametrize("text", ["Say [[hello]]", "[[Say hello", "[[[Say]]] hello", "Say\0hello", "Say\1hello"])
async def test_brackets_and_control_characters_command_nothing(channel, text):
    assert np.array_equal(await samples(channel, text), await samples(channel, "Say hello"))


@pytest.mark.parametrize("text", ["", " \n", "...", "?!", "—", ", ;", " " * 4096])
@pytest.mark.parametrize("audio_format", [tts_pb2.AUDIO_FORMAT_MP3, PCM])
async def test_nothing_to_say_is_empty_audio(channel, text, audio_format):
    assert await say(channel, text, format=audio_format, sample_rate=16000) == tts_pb2.SynthesizeResponse(
        sample_rate=16000
    )


async def test_a_language_or_a_name_chooses_the_voice(channel, voice_path):
    listed = await tts_pb2_grpc.TtsStub(channel).ListVoices(tts_pb2.ListVoicesRequest())
    assert [(voice.language, voice.name, voice.sample_rate) for voice in listed.voices] == [
        ("en", str(voice_path), RATE),
        ("de", models.OTHER_VOICE, RATE),
    ]
    steady = Voice.load(voice_path, threads=1).pcm("Good morning.", RATE)
    speakers = [
        {"language": "en"},
        {"voice": str(voice_path)},
        {"language": "de"},
        {"voice": models.OTHER_VOICE},
    ]
    is_steady = [(await say(channel, format=PCM, **speaker)).audio == steady for speaker in speakers]
    assert is_steady == [True, True, False, False]


async def test_calls_at_once_give_what_each_gives_alone(channel):
    texts = ["One.", "Two more.", "Is it three?", "Four, then."]
    alone = [await say(channel, text) for text in texts]
    assert await asyncio.gather(*(say(channel, text) for text in texts)) == alone


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"language": "fr"}, "NOT_FOUND"),
        ({"language": "it"}, "NOT_FOUND"),
        ({"voice": "fr_FR-absent-medium"}, "NOT_FOUND"),
        ({"language": None}, "INVALID_ARGUMENT"),
        ({"text": "a" * 4097}, "INVALID_ARGUMENT"),
        *(({"speed": speed}, "INVALID_ARGUMENT") for speed in (0.24, 4.01, -1, math.nan, math.inf)),
        ({"sample_rate": 11025}, "INVALID_ARGUMENT"),
        ({"format": 9}, "INVALID_ARGUMENT"),
        ({"priority": -1}, "INVALID_ARGUMENT"),
    ],
)
async def test_refusals(channel, fields, code):
    with pytest.raises(grpc.aio.AioRpcError) as refusal:
        await say(channel, **fields)
    assert refusal.value.code().name == code


async def test_health_and_reflection(channel):
    health = await health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(service="myra.tts.v1.Tts"))
    assert health.status == health.SERVING
    question = reflection_pb2.ServerReflectionRequest(file_containing_symbol="myra.tts.v1.Tts")
    (answer,) = [
        each async for each in reflection_pb2_grpc.ServerReflectionStub(channel).ServerReflectionInfo([question])
    ]
    assert b"Synthesize" in answer.file_descriptor_response.file_descriptor_proto[0]
