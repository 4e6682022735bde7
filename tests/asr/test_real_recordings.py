"""What becomes a turn, on recordings of people and of noises."""

import os

import pytest

from myra_asr.inference import Inference
from myra_bench.asr import word_error_percent
from myra_bench.recordings import load_recordings
from tests.asr.calls import SUPPORTED, plain, served, telephone, with_peak
from tests.support.speech import silence

BOTH_WAYS = pytest.mark.parametrize("language", ["", "en"], ids=["detected", "english"])
# Of the long sets, one recording in so many. Hearing them whole takes minutes.
STEPS = {} if os.environ.get("MYRA_TEST_ALL_RECORDINGS") == "1" else {"sentences": 5, "commands": 2, "pauses": 3}


async def hear_set(asr, speech_dir, kind, spoil=bytes, **options):
    recordings = load_recordings(speech_dir, kind)[:: STEPS.get(kind, 1)]
    assert recordings
    return {recording: await asr.hear(spoil(recording.pcm()), **options) for recording in recordings}


def is_foreign(call):
    return any(final.language not in SUPPORTED for final in call.all("final"))


@pytest.mark.parametrize(
    ("language", "spoil"),
    [("", bytes), ("en", bytes), ("", telephone), ("de", lambda pcm: silence(0.51) + with_peak(pcm, 0.02))],
    ids=["detected", "english", "telephone", "quiet"],
)
async def test_noise_gives_no_words(asr, speech_dir, language, spoil):
    options = {"language": language, "chunk_samples": 3200, "disable_partials": False}
    calls = await hear_set(asr, speech_dir, "noise", spoil, **options)
    heard = [r.path.name for r, c in calls.items() if c.text or is_foreign(c) or c.all("partial") or c.all("draft")]
    assert heard == []


@BOTH_WAYS
async def test_single_words_are_heard(asr, speech_dir, language):
    calls = (await hear_set(asr, speech_dir, "short", language=language)).values()
    assert sum(bool(call.text) and not is_foreign(call) for call in calls) >= 0.9 * len(calls)


@BOTH_WAYS
async def test_other_languages_are_reported_without_words(asr, speech_dir, language):
    calls = (await hear_set(asr, speech_dir, "other_language", language=language)).values()
    assert sum(is_foreign(call) and not call.text for call in calls) >= 0.9 * len(calls)


async def test_supported_sentences_are_not_foreign(asr, speech_dir):
    calls = (await hear_set(asr, speech_dir, "sentences")).values()
    assert sum(map(is_foreign, calls)) <= len(calls) / 50


@pytest.mark.parametrize("kind", ["commands", "pauses"])
async def test_requests_keep_their_words(asr, speech_dir, kind):
    for recording, call in (await hear_set(asr, speech_dir, kind)).items():
        assert call.text and not is_foreign(call), recording.path.name
        # These texts have errors of their own, so only their length is compared.
        assert len(call.text.split()) >= 0.7 * len(plain(recording.text or "").split()), recording.path.name


async def test_parakeet_on_each_kind(vad, parakeet, speech_dir):
    async with served(Inference(vad, parakeet, None)) as asr:
        noises = await hear_set(asr, speech_dir, "noise", chunk_samples=3200, disable_partials=False)
        words = await hear_set(asr, speech_dir, "short")
        foreign = await hear_set(asr, speech_dir, "other_language", language="en")
        sentences = await hear_set(asr, speech_dir, "sentences")
    assert not any(call.text or is_foreign(call) or call.all("partial") for call in noises.values())
    assert sum(call.text == plain(each.text) for each, call in words.items()) >= 0.8 * len(words)
    assert sum(is_foreign(call) and not call.text for call in foreign.values()) >= 0.9 * len(foreign)
    assert not any(map(is_foreign, sentences.values()))
    scored = [each for each in sentences if each.reference]
    assert word_error_percent((each.reference for each in scored), (sentences[each].text for each in scored)) < 10


async def test_okay_keeps_a_german_stream_german(asr, speech_dir, say):
    german = next(each for each in load_recordings(speech_dir, "sentences") if each.language == "de")
    *_, okay = (await asr.hear(german.pcm() + silence(2) + say("Okay."))).all("final")
    assert okay.language == "de" and plain(okay.text) in ("okay", "ok")
