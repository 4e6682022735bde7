"""The real Whisper gives each row of a batch what that row gets alone."""

from dataclasses import replace

import numpy as np
import pytest

from myra_asr.audio import from_pcm
from myra_asr.whisper.model import Window
from myra_asr.whisper.stages import Detect, Encode, Read
from tests.asr.gate import gated
from tests.support.speech import RATE, silence

LONG = "Please send the yearly report to my office before Friday, and then book a table for all of us near the station."


async def test_streams_share_batches_and_hear_what_they_hear_alone(asr, vad, whisper, say):
    streams = [
        (say("What is the weather like in London today?"), {}),
        (say("Guten Morgen, meine Damen und Herren."), {"language": "de"}),
        (say("Bonjour madame, merci beaucoup, au revoir."), {"language": "fr"}),
        (say("Please call Myra in the afternoon."), {"prompt": "Myra"}),
        (say(LONG), {}),
    ]
    alone = [(await asr.hear(pcm, **options)).all("final") for pcm, options in streams]
    async with gated(vad, whisper) as (busy, gate):
        running = await busy.open()
        await running.speak(say("Stop.") + silence(1))
        await gate.reached()
        calls = [await busy.open(**options) for _, options in streams]
        for call, (pcm, _) in zip(calls, streams, strict=True):
            await call.speak(pcm + silence(1))
        gate.open()
        assert [(await call.finish()).all("final") for call in calls] == alone
    assert [len(rows) for rows in gate.batches(Encode)[:2]] == [1, 4]
    assert {"en", "de", "fr"} in [{row.language for row in rows} for rows in gate.batches(Read)]


def test_each_row_keeps_its_own_bound_and_score(whisper, say):
    texts = "Open the window and close the door.", "Good morning."
    first, second = whisper.encode([Window.FITTED.around(from_pcm(say(text))) for text in texts])
    rows = [Read(first, "en", [], 4), Read(first, "en", [], 40), Read(second, "en", [], 20)]
    together = whisper.read(rows)
    assert [reading.ran_out_of_tokens for reading in together] == [True, False, False]
    for row, reading in zip(rows, together, strict=True):
        (alone,) = whisper.read([row])
        assert reading == replace(
            alone,
            mean_logprob=pytest.approx(alone.mean_logprob, abs=1e-3),
            no_speech_probability=pytest.approx(alone.no_speech_probability, abs=1e-3),
        )


def test_reads_an_encoding_in_a_gpus_half_precision(whisper, say):
    (encoding,) = whisper.encode([Window.FITTED.around(from_pcm(say("Good morning.")))])
    (reading,) = whisper.read([Read(encoding.astype(np.float16), "en", [], 20)])
    assert whisper.text(reading.tokens).startswith("Good morning")


def test_languages_are_detected_together_as_alone(whisper, say):
    texts = "Open the window, please.", "Bonjour madame, merci."
    rows = [Detect(row) for row in whisper.encode([Window.FITTED.around(from_pcm(say(text))) for text in texts])]
    assert whisper.detect(rows) == [pytest.approx(whisper.detect([row])[0], abs=1e-3) for row in rows]


@pytest.mark.parametrize(
    ("audio_s", "is_hinted", "window_s"), [(1, False, 6), (1, True, 8), (3.6, False, 7), (6, True, 9), (28, False, 30)]
)
def test_a_window_depends_on_its_own_row_alone(audio_s, is_hinted, window_s):
    assert Window.FITTED.closely_around(from_pcm(silence(audio_s)), is_hinted).window_samples == window_s * RATE


@pytest.mark.parametrize(("audio_s", "window_s"), [(1, 15), (8, 15), (9.5, 17), (24, 30)])
def test_a_final_gets_a_wider_window(audio_s, window_s):
    assert Window.FITTED.around(from_pcm(silence(audio_s))).window_samples == window_s * RATE


@pytest.mark.parametrize("window", Window)
def test_log_mels_equal_those_of_the_padded_audio(whisper, say, window):
    row = window.around(from_pcm(say("Good morning."))[:9001])
    padded = np.pad(row.audio, (0, row.window_samples - len(row.audio)))
    assert np.abs(row.audio).max() > 0.5
    np.testing.assert_allclose(whisper._log_mels(row), whisper._model.feature_extractor(padded, padding=0), atol=1e-5)
