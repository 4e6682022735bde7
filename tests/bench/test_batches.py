import json
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from rich.console import Console

from myra_asr.settings import AsrSettings
from myra_asr.whisper.model import Whisper
from myra_bench import batches
from myra_service.errors import SetupError
from tests.support import models
from tests.support.speech import RATE, spoken

SETTINGS = AsrSettings(asr_model=models.WHISPER, asr_threads=1)


@pytest.fixture
def folder(tmp_path, whisper_path, vad_path, voice_path):
    with (tmp_path / "manifest.jsonl").open("w") as manifest:
        for number, text in enumerate(["Please open the window.", "What time is it in London?"]):
            soundfile.write(tmp_path / f"{number}.wav", np.frombuffer(spoken(voice_path, text), "<i2"), RATE)
            print(json.dumps({"file": f"{number}.wav", "kind": "commands", "lang": "en"}), file=manifest)
    return tmp_path


def figures(result):
    return [(each.finals_at_once, each.mean_rows_read, each.differing_texts, each.finals) for each in result.bursts]


def test_times_each_size_and_shows_how_large_its_batches_were(folder):
    result = batches.run(folder, SETTINGS.model_copy(update={"asr_max_batch": 2}), sizes=(1, 2, 4))
    assert figures(result) == [(1, 1, 0, 2), (2, 2, 0, 2), (4, 2, 0, 4)]
    console = Console(record=True, width=120)
    console.print(batches.render(result))
    assert "0 of 4" in console.export_text()


def test_counts_the_texts_that_a_batch_changed(folder, monkeypatch):
    read = Whisper.read
    monkeypatch.setattr(Whisper, "read", lambda whisper, rows: read(whisper, rows)[::-1])
    assert figures(batches.run(folder, SETTINGS, sizes=(2,))) == [(2, 2, 2, 2)]


def test_compares_with_float32_on_the_cpu(folder, monkeypatch):
    loaded, load = [], batches.load_inference

    def mishearing_the_second_time(settings):
        loaded.append((settings.asr_device, settings.asr_compute_type))
        if len(loaded) == 2:
            monkeypatch.setattr(batches, "_at_once", misheard(batches._at_once))
        return load(settings)

    def misheard(at_once):
        async def changed(engine, jobs):
            heard, took_s = await at_once(engine, jobs)
            return [replace(each, text=each.text.replace("window", "door")) for each in heard], took_s

        return changed

    monkeypatch.setattr(batches, "load_inference", mishearing_the_second_time)
    result = batches.run(folder, SETTINGS, sizes=(1,), against_cpu=True)
    assert loaded == [("cpu", "int8"), ("cpu", "float32")]
    assert result.against_cpu == batches.Agreement(differing_texts=1, finals=2, differing_words_percent=10)


def test_parakeets_batches_change_no_text(folder, parakeet_path):
    settings = AsrSettings(asr_model=models.PARAKEET, asr_threads=1)
    assert figures(batches.run(folder, settings, sizes=(2,))) == [(2, 2, 0, 2)]
    with pytest.raises(SetupError, match="--against-cpu"):
        batches.run(folder, settings, against_cpu=True)


def test_a_folder_with_nothing_to_measure(folder):
    (folder / "manifest.jsonl").write_text("")
    with pytest.raises(SetupError, match="no speech to measure"):
        batches.run(folder, SETTINGS, sizes=(1,))
