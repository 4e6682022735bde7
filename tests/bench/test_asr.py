import json

import numpy as np
import pytest
import soundfile
from rich.console import Console

from myra_asr.settings import AsrSettings
from myra_bench import asr
from myra_bench.recordings import load_recordings
from tests.support import models
from tests.support.speech import RATE, silence, spoken

SETTINGS = AsrSettings(asr_model=models.WHISPER, asr_threads=1)


def test_word_errors_ignore_case_and_punctuation():
    assert asr.word_error_percent(["Où est l'hôtel ?", "Ja."], ["où est l’hôtel", ""]) == pytest.approx(20)


def test_measures_both_sides_and_counts_each_kind(tmp_path, whisper_path, vad_path, voice_path):
    sentence = spoken(voice_path, "Please send the report to my office before Friday.")
    rows = [
        # One word of the ten is never spoken.
        ("sentences", sentence, "Please send the long report to my office before Friday.", "prompt"),
        ("sentences", sentence, "Not to be scored.", "corpus_asr"),
        ("noise", silence(1), None, None),
        ("noise", sentence, None, None),
        ("short", silence(1), None, None),
        ("other_language", sentence, None, None),
    ]
    with (tmp_path / "manifest.jsonl").open("w") as manifest:
        for number, (kind, pcm, text, origin) in enumerate(rows):
            soundfile.write(tmp_path / f"{number}.wav", np.frombuffer(pcm, "<i2"), RATE)
            row = {"file": f"{number}.wav", "kind": kind, "lang": "en", "text": text, "text_origin": origin}
            print(json.dumps(row), file=manifest)

    result = asr.run(load_recordings(tmp_path), SETTINGS)

    scores = [(score.language, score.sentences, score.wer_percent, score.plain_wer_percent) for score in result.scores]
    assert scores == [("en", 1, 10, 10), ("all", 1, 10, 10)]
    assert all(score.final_s > 0 and score.plain_s > 0 for score in result.scores)
    counts = {count.kind: (count.cases, count.recordings) for count in result.counts}
    assert counts == {"sentences": (0, 2), "noise": (1, 2), "short": (0, 1), "other_language": (0, 1)}

    console = Console(record=True, width=120)
    console.print(asr.render(result))
    assert "10.0%" in (table := console.export_text()) and "1 of 2" in table
