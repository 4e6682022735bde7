import numpy as np
import pytest
import soundfile

from myra_bench.recordings import Recording, load_recordings
from myra_client import AudioFileError
from myra_service.errors import SetupError

SAMPLES = np.arange(-8000, 8000, dtype=np.int16)


@pytest.fixture
def folder(tmp_path):
    soundfile.write(tmp_path / "a.flac", SAMPLES, 16000)
    soundfile.write(tmp_path / "b.wav", np.zeros((88200, 2)), 44100)
    (tmp_path / "manifest.jsonl").write_text(
        '{"file": "a.flac", "kind": "short", "lang": "fr", "text": "zéro", "text_origin": "prompt", "credit": "x"}\n\n'
        '{"file": "b.wav", "kind": "commands", "text": "hello", "text_origin": "corpus_asr"}\n',
        encoding="utf-8",
    )
    return tmp_path


def test_rows_are_read_and_only_prompts_are_references(folder):
    assert load_recordings(folder, "short") == [
        Recording(folder / "a.flac", "short", "fr", "zéro", "prompt", None, "x")
    ]
    assert [recording.reference for recording in load_recordings(folder)] == ["zéro", None]


def test_any_audio_becomes_16_khz_mono(folder):
    native, stereo = load_recordings(folder)
    assert native.pcm() == SAMPLES.tobytes()
    assert len(stereo.pcm()) == 2 * 32000


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("{", "Line 1 .* is wrong"),
        ('{"file": "a.flac"}', "Line 1 .* is wrong"),
        ('{"file": "a.flac", "kind": "command"}', "has the kind `command`"),
        ('{"file": "a.flac", "kind": "short", "lang": "German"}', "has the language `German`"),
        ('{"file": "c.flac", "kind": "noise"}', "c.flac, which is missing"),
        ('{"file": "manifest.jsonl", "kind": "noise"}', "holds no audio"),
    ],
)
def test_a_bad_row_is_named(folder, line, message):
    (folder / "manifest.jsonl").write_text(line)
    with pytest.raises((SetupError, AudioFileError), match=message):
        load_recordings(folder)[0].pcm()


def test_a_folder_without_a_manifest(tmp_path):
    with pytest.raises(SetupError, match="has no manifest"):
        load_recordings(tmp_path)


def test_a_manifest_as_windows_and_people_write_it(folder):
    line = '{"file": ".\\\\a.flac", "kind": "Short ", "language": "fr-CH", "text": "zéro", "text_origin": "Prompt"}\r\n'
    (folder / "manifest.jsonl").write_bytes(f"{line}\r\n".encode("utf-8-sig"))
    assert load_recordings(folder) == [Recording(folder / "a.flac", "short", "fr", "zéro", "prompt")]
    (folder / "manifest.jsonl").write_bytes(line.encode("utf-16"))
    with pytest.raises(SetupError, match="not in UTF-8"):
        load_recordings(folder)
