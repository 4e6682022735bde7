"""Recordings that were once misread, and German and French ones of each kind, through the gateway and Parakeet."""

import asyncio
import functools
import re

import jiwer
import numpy as np
import pytest

import myra_client as myra
from myra_asr.inference import Inference
from myra_asr.main import service
from myra_audio.reading import pcm_of
from myra_bench.recordings import load_recordings
from myra_service.grpc_server import serving
from tests.asr.calls import plain, with_peak
from tests.audio import files
from tests.support.speech import silence

SENTENCES = {"de": ("de_cv_17769500", "de_cv_18675801"), "fr": ("fr_cv_18022503", "fr_cv_18150346")}
PAUSE = silence(2)
KINDS = {
    "silence suppression": lambda first, second: files.amr(first + PAUSE + second),
    "stale length": lambda first, second: files.with_stale_length(first + PAUSE + second, files.saved),
    "offset": lambda first, second: files.saved(files.with_offset(first + PAUSE + second, -12000)),
    "second track": lambda first, second: files.tracks([silence(9), first + PAUSE + second], "mp4", "aac", default=[1]),
    "latin-1 tag": lambda first, second: files.with_title(files.saved(first + PAUSE + second), b"Gr\xf6\xdfe"),
    "inverted stereo": lambda first, second: files.saved(first + PAUSE + second, "ipod", "aac", 44100, (1, -1)),
    "joined": lambda first, second: files.mp3(first + PAUSE) + files.id3_cover() + files.mp3(second, 22050),
}


@pytest.fixture
async def gateway(start_gateway, vad, parakeet, turn_model):
    async with serving(service(Inference(vad, parakeet, turn_model), 8)) as port:
        yield await start_gateway(asr_addresses=[f"127.0.0.1:{port}"])


@pytest.fixture
async def client(gateway):
    async with myra.Client(gateway.url, gateway.token) as client:
        yield client


@pytest.fixture
def cases(speech_dir):
    return speech_dir.parent / "cases"


@functools.cache
def recordings(speech_dir):
    return {each.path.stem: each for each in load_recordings(speech_dir, "sentences", "short")}


async def uploaded(gateway, file, **fields):
    form = {"files": {"file": file}, "data": {"response_format": "verbose_json", **fields}, "timeout": 120}
    response = await gateway.admin.post(f"{gateway.url}/v1/audio/transcriptions", **form)
    assert response.status_code == 200, response.text
    return response.json()


def is_close(text, expected):
    return jiwer.cer(plain(expected), plain(text)) < 0.15


async def dictated(client, pcm):
    async with client.dictation() as session:
        for start in range(0, len(pcm), 6400):
            await session.send_audio(pcm[start : start + 6400])
        await session.send_audio(silence(1))
        await session.stop()
        return " ".join([event.text async for event in session if isinstance(event, myra.Final)])


@pytest.mark.parametrize(
    ("name", "sentences"),
    [
        ("amr_dtx.amr", 2),
        ("stale_length.wav", 2),
        ("joined.mp3", 2),
        ("dc_offset.wav", 1),
        ("two_tracks.mkv", 1),
        ("latin1_tag.wav", 1),
        ("inverted_stereo.mp3", 1),
    ],
)
async def test_the_route_and_the_client_hear_the_same_sentences(gateway, client, cases, name, sentences):
    segments = (await uploaded(gateway, (cases / name).read_bytes()))["segments"]
    assert [plain(each["text"]).split()[-1] for each in segments] == ["shop", "minds"][:sentences]
    assert [each["start"] for each in segments] == pytest.approx([0.45, 4.4][:sentences], abs=0.15)
    through_the_client = [(each.text, each.start_s) async for each in client.transcribe(cases / name)]
    assert through_the_client == [(each["text"].strip(), each["start"]) for each in segments]
    assert myra.read_audio(cases / name) == b"".join(pcm_of((cases / name).read_bytes(), 10))


@pytest.mark.parametrize("language", SENTENCES)
@pytest.mark.parametrize("kind", KINDS)
async def test_both_sentences_are_heard_at_their_times(gateway, speech_dir, kind, language):
    first, second = (recordings(speech_dir)[name] for name in SENTENCES[language])
    heard = await uploaded(gateway, KINDS[kind](first.pcm(), second.pcm()))
    assert is_close(heard["text"], f"{first.text} {second.text}"), heard["text"]
    pause_s = len(first.pcm()) / 32000
    [before, after] = heard["segments"]
    assert before["end"] < pause_s + 0.3 and pause_s + 1.7 < after["start"] < pause_s + 3


@pytest.mark.parametrize(("language", "offset"), [("de", 9000), ("fr", -20000)])
async def test_an_offset_does_not_harm_quiet_live_speech(client, speech_dir, language, offset):
    sentence = recordings(speech_dir)[SENTENCES[language][0]]
    quiet = np.frombuffer(with_peak(sentence.pcm(), 0.03), "<i2")
    assert is_close(await dictated(client, (quiet + offset).tobytes()), sentence.text)


async def test_repeated_digits_are_counted_in_a_file_and_live(gateway, client, cases):
    file = cases / "digits_556655.flac"
    texts = (await uploaded(gateway, file.read_bytes()))["text"], await dictated(client, myra.read_audio(file))
    assert [plain(text) for text in texts] == ["five five six six five five"] * 2


@pytest.mark.parametrize(
    ("language", "names"), [("de", ("de_cv_22193411", "de_cv_22022322")), ("fr", ("fr_cv_22570370", "fr_cv_21964924"))]
)
async def test_repeated_digits_are_counted_in_german_and_french(gateway, client, speech_dir, language, names):
    def word(recording):
        levels = np.abs(np.frombuffer(pcm := recording.pcm(), "<i2").astype(int))
        loud = np.flatnonzero(levels > 0.08 * levels.max())
        return pcm[2 * (loud[0] - 800) : 2 * (loud[-1] + 1200)]

    digits = [recordings(speech_dir)[names[index]] for index in (0, 0, 1, 1, 0, 0)]
    pcm = silence(0.3) + b"".join(map(word, digits))
    await client.request("PATCH", "/me", {"dictation_language": language})
    texts = (await uploaded(gateway, files.saved(pcm), language=language))["text"], await dictated(client, pcm)
    assert [plain(text) for text in texts] == [" ".join(each.text for each in digits)] * 2


async def test_an_e_mail_address_said_in_parts_is_one_turn_and_is_not_talked_over(client, cases):
    async def speak():
        async for frame in myra.paced_frames(pcm):
            await session.send_audio(frame)

    pcm, events = myra.read_audio(cases / "email_in_parts.flac"), []
    async with client.voice((await client.create_conversation()).id) as session:
        speaking = asyncio.create_task(speak())
        async for event in session:
            events.append(event)
            if isinstance(event, myra.Audio):
                await session.stop()
        speaking.cancel()
    kinds = [type(each) for each in events]
    [turn] = [each for each in events if isinstance(each, myra.Turn)]
    assert re.search("jane.*example.*com", plain(turn.text))
    assert kinds.index(myra.Turn) < kinds.index(myra.Audio)


@pytest.mark.parametrize(
    ("language", "parts"),
    [
        ("de", ["Meine E-Mail-Adresse ist Lena Punkt Vogt.", "At Beispiel.", "Punkt de."]),
        ("fr", ["Mon adresse e-mail est luc point morel.", "Arobase exemple.", "Point fr."]),
    ],
)
async def test_so_is_a_german_or_a_french_one(start_gateway, language, parts):
    """No recording has one, so here the recogniser is scripted."""
    line = await (await start_gateway()).call()
    for part in parts:
        await line.say(part, language, then_ms=1900 if part != parts[-1] else 2500)
    await line.until("answer_end")
    assert [turn["text"] for turn in line.of("turn")] == [" ".join(parts)]
    assert line.kinds.index("turn") < line.kinds.index("audio")
