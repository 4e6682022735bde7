import io

import av
import numpy as np
import pytest
import soundfile

from myra_client import AudioFileError, read_audio, write_mp3


def tone(rate, seconds=1.0):
    return (0.5 * np.sin(2 * np.pi * 440 * np.arange(int(rate * seconds)) / rate)).astype(np.float32)


def save(path, codec, rate, layout, container=None):
    with av.open(str(path), "w", format=container) as output:
        stream = output.add_stream(codec, rate=rate, layout=layout)
        frame = av.AudioFrame.from_ndarray(np.tile(tone(rate), (stream.layout.nb_channels, 1)), "fltp", layout)
        frame.sample_rate, frame.pts = rate, 0
        output.mux(stream.encode(frame) + stream.encode(None))
    return path


def assert_is_the_tone(pcm, seconds=1.0):
    samples = np.frombuffer(pcm, np.int16) / 32768
    assert len(samples) / 16000 == pytest.approx(seconds, abs=0.12)
    assert np.abs(np.fft.rfft(samples)).argmax() * 16000 / len(samples) == pytest.approx(440, abs=3)
    assert np.std(samples[4000:12000]) == pytest.approx(0.354, abs=0.04)


@pytest.mark.parametrize(
    ("name", "codec", "rate", "layout"),
    [
        ("a.wav", "pcm_s16le", 16000, "mono"),
        ("a.wav", "pcm_s24le", 96000, "stereo"),
        ("a.wav", "pcm_f32le", 44100, "stereo"),
        ("a.wav", "pcm_u8", 11025, "mono"),
        ("a.wav", "pcm_mulaw", 8000, "mono"),
        ("a.mp3", "libmp3lame", 44100, "stereo"),
        ("a.flac", "flac", 22050, "mono"),
        ("a.ogg", "libopus", 48000, "stereo"),
        ("a.m4a", "aac", 44100, "stereo"),
        ("a.webm", "libopus", 48000, "mono"),
    ],
)
def test_what_people_have_is_read_as_16_khz_mono(tmp_path, name, codec, rate, layout):
    assert_is_the_tone(read_audio(save(tmp_path / name, codec, rate, layout)))


def test_ogg_vorbis(tmp_path):
    soundfile.write(tmp_path / "a.ogg", tone(32000), 32000, subtype="VORBIS")
    assert_is_the_tone(read_audio(tmp_path / "a.ogg"))


@pytest.mark.parametrize("name", ["wrong.mp3", "no suffix", "http:Größe 1%.WAV", "notes.txt"])
def test_the_name_does_not_matter(tmp_path, monkeypatch, name):
    save(tmp_path / "a.m4a", "aac", 44100, "mono").rename(tmp_path / name)
    monkeypatch.chdir(tmp_path)
    assert_is_the_tone(read_audio(name))


def test_a_wav_whose_recorder_never_wrote_its_length(tmp_path):
    data = bytearray(save(tmp_path / "a.wav", "pcm_s16le", 16000, "mono").read_bytes())
    for at in (4, data.index(b"data") + 4):
        data[at : at + 4] = b"\xff" * 4
    (tmp_path / "a.wav").write_bytes(data)
    assert_is_the_tone(read_audio(tmp_path / "a.wav"))


@pytest.mark.parametrize("name", ["a.wav", "a.mp3", "a.flac", "a.txt", "a.m3u8"])
@pytest.mark.parametrize("content", [b"", b"Dear diary,\n" * 500, b"%PDF-1.7\n" + bytes(range(256))])
def test_a_file_that_is_not_audio(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(AudioFileError, match=f"{name} holds no audio"):
        read_audio(tmp_path / name)


def test_a_missing_file_a_folder_and_one_that_is_too_long(tmp_path):
    for path, cause in ((tmp_path / "gone.wav", "No such file"), (tmp_path, "Is a directory")):
        with pytest.raises(AudioFileError, match=cause):
            read_audio(path)
    with pytest.raises(AudioFileError, match=r"longer than 0\.5 seconds"):
        read_audio(save(tmp_path / "a.wav", "pcm_s16le", 16000, "mono"), max_seconds=0.5)


def test_clips_of_different_rates_become_one_mp3_that_plays_to_its_end(tmp_path):
    clips = [io.BytesIO() for _ in range(3)]
    for clip, rate in zip(clips, (22050, 22050, 16000), strict=True):
        soundfile.write(clip, tone(rate), rate, format="MP3")
    write_mp3(tmp_path / "answer.mp3", [clip.getvalue() for clip in clips])
    assert soundfile.info(tmp_path / "answer.mp3").duration == pytest.approx(3, abs=0.01)
    assert_is_the_tone(read_audio(tmp_path / "answer.mp3"), seconds=3)
