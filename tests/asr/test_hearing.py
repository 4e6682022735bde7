"""The ways in which a voice stack mishears."""

import asyncio
import tracemalloc

import jiwer
import pytest

from myra_asr.engine import Transcript
from myra_asr.inference import Inference
from myra_asr.vad import FRAME_SAMPLES
from tests.asr.calls import plain, telephone, with_hiss, with_peak
from tests.support.speech import RATE, silence

REQUEST = "Please send the report to my office before Friday."
STORY = (
    "the old man walked down to the river early in the morning because he wanted to see whether the water had risen "
    "during the night and when he came back to the village he told his friends that the bridge was still standing "
    "but that the road on the other side had been washed away so they decided to wait until the weather was better "
    "before they took their horses to the market in the city where they hoped to sell enough apples and potatoes "
    "to pay for a new roof on the school which the children had been asking for since the end of last summer "
    "although nobody could say how much it would cost or who would be willing to do such difficult work"
)


@pytest.mark.parametrize("level", [0, 0.003, 0.2])
async def test_silence_and_hiss_give_no_words(either_asr, level):
    assert (await either_asr.hear(with_hiss(silence(5), level), disable_partials=False)).kinds == ["flushed"]
    assert (await either_asr.hear(with_hiss(silence(2), level), disable_vad=True)).text == ""


async def test_a_real_thank_you_survives(either_asr, say):
    assert (await either_asr.hear(say("Thank you."))).text == "thank you"


@pytest.mark.parametrize("lead_s", [0, 0.01, 3])
async def test_the_first_syllable_is_kept(either_asr, say, lead_s):
    assert (await either_asr.hear(silence(lead_s) + say("Find the first page."))).text == "find the first page"


async def test_a_very_short_word_is_a_final_after_the_short_silence(either_asr, say):
    call = await either_asr.open(expected_languages=["en", "de", "fr"])
    await call.speak(silence(0.5) + say("No.")[: int(0.2 * RATE) * 2] + silence(0.75))
    assert plain((await call.first("final")).text) in ("no", "now")


async def test_okay_neither_flips_the_language_nor_is_skipped(either_asr, say):
    sentence, okay = (await either_asr.hear(say(REQUEST) + silence(2) + say("Okay."))).all("final")
    assert (sentence.language, okay.language) == ("en", "en")
    assert plain(okay.text) in ("okay", "ok")

    (okay,) = (await either_asr.hear(say("Okay."), expected_languages=["de", "fr"])).all("final")
    # Whisper gives each of the two under 1%, and the processor's rounding decides between them.
    assert okay.language in ("de", "fr") and okay.text


@pytest.mark.parametrize(
    "spoil",
    [lambda pcm: with_peak(pcm, 0.01), lambda pcm: with_peak(pcm, 10), telephone, lambda pcm: with_hiss(pcm, 0.02)],
    ids=["quiet", "clipped", "telephone", "hiss"],
)
async def test_spoilt_speech_is_transcribed(either_asr, say, spoil):
    assert (await either_asr.hear(spoil(say(REQUEST)))).text == plain(REQUEST)


@pytest.mark.parametrize("disable_vad", [False, True])
async def test_speech_with_no_pause_keeps_every_word_once(either_asr, say, disable_vad):
    assert len(say(STORY)) / 2 > 30 * RATE
    call = await either_asr.hear(say(STORY), chunk_samples=RATE, disable_vad=disable_vad)
    assert len(call.all("final")) > 1
    errors = jiwer.process_words(STORY, call.text)
    assert (errors.deletions, errors.insertions) == (0, 0)
    assert errors.substitutions <= 2


async def test_memory_stays_flat_however_long_the_speech(asr, say, monkeypatch):
    async def final(*_):
        return Transcript("Minutes of decoding are not the point.", "en")

    monkeypatch.setattr(Inference, "final", final)
    story = say(STORY)
    call = await asr.open()
    tracemalloc.start()
    try:
        sizes = []
        for _ in range(8):
            await call.speak(story, chunk_samples=RATE)
            sizes.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert min(sizes[-3:]) - min(sizes[:3]) < len(story)


async def test_streams_hear_together_what_they_hear_alone(asr, say):
    speeches = [say(REQUEST), silence(0.4) + with_peak(say("Good morning."), 0.05), with_hiss(silence(3), 0.1)]

    async def heard(pcm):
        call = await asr.hear(pcm, chunk_samples=FRAME_SAMPLES // 2)
        return [call.all(kind) for kind in ("speech_started", "speech_paused", "audio_consumed", "final")]

    alone = [await heard(pcm) for pcm in speeches]
    assert [len(finals) for *_, finals in alone] == [1, 1, 0]
    assert await asyncio.gather(*map(heard, speeches)) == alone
