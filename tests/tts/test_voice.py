import pytest

from myra_tts.phrases import CLAUSE_PAUSE_S, MAX_PHONEMES, SENTENCE_PAUSE_S
from myra_tts.voice import Voice


@pytest.fixture(scope="module")
def voice(voice_path):
    return Voice.load(voice_path)


def test_pcm_is_16_khz_unless_asked_otherwise(voice):
    assert len(voice.pcm("Good morning.")) / 16000 == pytest.approx(
        len(voice.pcm("Good morning.", 22050)) / 22050, abs=0.001
    )
    assert voice.pcm("...") == b""


@pytest.mark.parametrize(("speed", "limit"), [(2, MAX_PHONEMES), (0.25, MAX_PHONEMES / 4)])
def test_an_endless_sentence_is_cut_between_words_and_loses_none(voice, speed, limit):
    (word,) = voice.phrases("window", 1)
    phrases = voice.phrases("window " * 90, speed)
    assert max(len(phrase.phonemes) for phrase in phrases) <= limit
    assert [each for phrase in phrases for each in "".join(phrase.phonemes).split()] == ["".join(word.phonemes)] * 90


def test_a_long_sentence_is_cut_at_a_comma(voice):
    phrases = voice.phrases("window " * 25 + ", " + "window " * 25 + ".", 1)
    assert [("".join(phrase.phonemes).count("w"), phrase.pause_s) for phrase in phrases] == [
        (25, CLAUSE_PAUSE_S),
        (25, SENTENCE_PAUSE_S),
    ]
