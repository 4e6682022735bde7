import json
from pathlib import Path

import numpy as np
import pytest
import soundfile
from rich.console import Console

from myra_asr.settings import AsrSettings
from myra_bench import asr, dictation
from myra_bench.recordings import Recording, load_recordings
from myra_client import Client
from tests.support import models
from tests.support.speech import RATE, silence, spoken

SETTINGS = AsrSettings(asr_model=models.WHISPER, asr_threads=1)
COUNTS = [("sentences", 0, 2), ("noise", 1, 2), ("short", 2, 3), ("short", 1, 3), ("other_language", 0, 1)]


def test_word_errors_ignore_case_and_punctuation():
    assert asr.word_error_percent(["Où est l'hôtel ?", "Ja."], ["où est l’hôtel", ""]) == pytest.approx(20)


def test_a_short_answer_may_be_written_in_digits():
    nine = Recording(Path("nine.wav"), "short", "de", "neun", "prompt")
    assert [asr.counts({nine: asr.Outcome(text, False)})[1].cases for text in ("9.", "Neun!", "8", "")] == [1, 1, 0, 0]


def counts(result):
    return [(count.kind, count.cases, count.recordings) for count in result.counts]


@pytest.fixture
def recordings(tmp_path, vad_path, voice_path):
    sentence = spoken(voice_path, "Please send the report to my office before Friday.")
    rows = [
        # One word of the ten is never spoken.
        ("sentences", sentence, "Please send the long report to my office before Friday.", "prompt"),
        ("sentences", sentence, "Not to be scored.", "corpus_asr"),
        ("noise", silence(1), None, None),
        ("noise", sentence, None, None),
        ("short", silence(1), None, None),
        ("short", spoken(voice_path, "Stop."), "stop", "prompt"),
        ("short", spoken(voice_path, "Stop."), "go", "prompt"),
        ("other_language", sentence, None, None),
    ]
    with (tmp_path / "manifest.jsonl").open("w") as manifest:
        for number, (kind, pcm, text, origin) in enumerate(rows):
            soundfile.write(tmp_path / f"{number}.wav", np.frombuffer(pcm, "<i2"), RATE)
            row = {"file": f"{number}.wav", "kind": kind, "lang": "en", "text": text, "text_origin": origin}
            print(json.dumps(row), file=manifest)
    return load_recordings(tmp_path)


def test_measures_both_sides_and_counts_each_kind(recordings, whisper_path):
    result = asr.run(recordings, SETTINGS)

    scores = [(score.language, score.sentences, score.wer_percent, score.plain_wer_percent) for score in result.scores]
    assert scores == [("en", 1, 10, 10), ("all", 1, 10, 10)]
    assert all(score.final_s > 0 and score.plain_s > 0 for score in result.scores)
    assert counts(result) == COUNTS

    console = Console(record=True, width=120)
    console.print(asr.render(result))
    assert "10.0%" in (table := console.export_text()) and "1 of 2" in table


def test_parakeet_has_no_plain_side(recordings, parakeet_path):
    result = asr.run(recordings[:1], AsrSettings(asr_model=models.PARAKEET, asr_threads=1))
    assert [(score.wer_percent, score.plain_wer_percent) for score in result.scores] == [(10, None)] * 2
    assert len(asr.render(result).columns) == 2


async def test_measures_the_same_through_a_stacks_socket(recordings, real_stack):
    async with Client(real_stack.url, real_stack.token) as admin:
        result = await dictation.run(admin, real_stack.url, recordings)
    assert result.scores == (dictation.Score("en", 1, 10), dictation.Score("all", 1, 10))
    assert counts(result) == COUNTS
    assert dictation.render(result).row_count == 7
