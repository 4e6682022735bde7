import itertools
import re

import numpy as np
import pytest
from piper import PiperVoice

from myra_tts.audio import levelled
from myra_tts.network import run_options
from myra_tts.phrases import CLAUSE_PAUSE_S, MAX_PHONEMES, SENTENCE_PAUSE_S
from myra_tts.voice import Voice


def test_pcm_is_16_khz_unless_asked_otherwise(voice):
    assert len(voice.pcm("Good morning.")) / 16000 == pytest.approx(
        len(voice.pcm("Good morning.", 22050)) / 22050, abs=0.001
    )
    assert voice.pcm("...") == b""


@pytest.mark.parametrize(("speed", "limit"), [(2, MAX_PHONEMES), (0.25, MAX_PHONEMES / 4)])
def test_an_endless_sentence_is_cut_between_words_and_loses_none(voice, speed, limit):
    (word,) = voice.phrases("window", 1)
    phrases = list(voice.phrases("window " * 90, speed))
    assert max(len(phrase.phonemes) for phrase in phrases) <= limit
    assert [each for phrase in phrases for each in "".join(phrase.phonemes).split()] == ["".join(word.phonemes)] * 90


def test_a_long_sentence_is_cut_at_a_comma(voice):
    phrases = voice.phrases("window " * 25 + ", " + "window " * 25 + ".", 1)
    assert [("".join(phrase.phonemes).count("w"), phrase.pause_s) for phrase in phrases] == [
        (25, CLAUSE_PAUSE_S),
        (25, SENTENCE_PAUSE_S),
    ]


def test_slices_join_to_what_piper_makes_of_the_whole(voice_path):
    voice = Voice.load(voice_path, threads=3)
    (phrase,), piper = voice.phrases("Good morning, Anna.", 1), PiperVoice.load(voice_path)
    whole = piper.phoneme_ids_to_audio(piper.phonemes_to_ids(phrase.phonemes))
    frames, id_starts = voice._encode(phrase, 1, run_options())
    cuts = itertools.pairwise([0, 1, 700, 5120, 9999, len(whole) - 3, len(whole)])
    joined = np.concatenate([voice._network.decode(frames, *cut, run_options()) for cut in cuts])
    assert id_starts[-1] == len(whole)
    assert np.abs(joined - whole).max() < 1e-4


def test_peaks_are_bent_and_the_rest_is_only_made_louder():
    samples = np.linspace(-1, 1, 2001, dtype=np.float32)
    louder = levelled(samples, 2)
    assert np.array_equal(louder[700:1300], 2 * samples[700:1300])
    assert np.abs(louder).max() <= 0.95
    assert np.abs(np.diff(louder, 2)).max() < 1e-4


def spoken_words(voice, text, speed=1):
    return [
        (text[word.text_start : word.text_end], re.sub("[ˈˌː]", "", "".join(phrase.phonemes[word.start : word.end])))
        for phrase in voice.phrases(text, speed)
        for word in phrase.words
    ]


def test_words_that_espeak_joins_or_splits_are_found(voice):
    words = dict(spoken_words(voice, "Sit in the — 35 men. Yes!"))
    assert [words[each] for each in ("in", "the", "—", "men.", "Yes!")] == ["ɪn", "ðə", "", "mɛn", "jɛs"]
    assert words["35"][0] + words["35"][-1] == "θv"


def test_words_do_not_drift_over_many_phrases(voice):
    words = spoken_words(voice, "in the window of a shop " * 150, 0.25)
    assert len(words) == 900
    assert {sounds[0] for word, sounds in words if word == "window"} == {"w"}
