"""Files as people have them. Each second of a test's sound has its own pitch, so a lost or a moved one shows."""

import functools
import io
import os
import threading
import tracemalloc

import numpy as np
import pytest
import soundfile

from myra_audio.errors import AudioTooLong, UnreadableAudio
from myra_audio.reading import length_of, pcm_of
from myra_client import read_audio
from tests.audio import files
from tests.audio.files import by_libsndfile, mp3, pitches, saved, tone, tracks
from tests.gateway.openai_audio.scene import pitch, recording
from tests.gateway.openai_audio.scene import tone as tone_at

LOW, HIGH, QUIET = tone(1, 300), tone(1, 700), bytes(32000)


def heard(file, limit_s=20):
    length_of(file, limit_s)
    return b"".join(pcm_of(file, limit_s))


@pytest.mark.parametrize(
    "kind",
    [
        {"container": "ipod", "codec": "aac", "rate": 44100, "layout": "stereo"},
        {"container": "webm", "codec": "libopus", "rate": 48000, "live": True},
        {"container": "wav", "rate": 44100, "layout": "stereo", "live": True},
        {"container": "flac", "codec": "flac", "live": True},
        {"container": "mp3", "codec": "libmp3lame", "rate": 44100, "live": True},
        {"container": "ogg", "codec": "libopus", "rate": 48000},
        {"container": "mp4", "codec": "aac", "video": "mpeg4"},
        {"container": "mpeg", "codec": "mp2", "rate": 44100, "video": "mpeg1video"},
        {"container": "avi", "codec": "libmp3lame", "rate": 44100, "video": "mpeg4"},
    ],
    ids=lambda kind: kind["container"],
)
def test_files_as_people_save_them_give_their_sound_and_their_length(kind):
    file = recording(**kind)
    if kind["container"] == "ipod":
        assert file.index(b"moov") > file.index(b"mdat")
    pcm = b"".join(pcm_of(file, 3))
    assert (len(pcm) / 32000, pitch(pcm, 16000)) == (pytest.approx(2, abs=0.15), 440)
    length_of(file, 2.3)
    with pytest.raises(AudioTooLong):
        length_of(file, 1.4)


@pytest.mark.parametrize(
    ("container", "codec"), [("webm", "libopus"), ("adts", "aac"), ("flac", "flac"), ("wav", "pcm_s24le")]
)
def test_a_recording_that_was_broken_off_gives_what_it_has(container, codec):
    file = recording(4, container, codec, 48000, "stereo", live=True)
    assert len(b"".join(pcm_of(file[: len(file) // 2 + 1], 5))) / 32000 == pytest.approx(2, abs=0.5)


@pytest.mark.parametrize(
    ("container", "codec", "at_s", "sounding"),
    [("mp4", "aac", (3,), [3, 4]), ("matroska", "pcm_s16le", (1, 6), [1, 2, 6, 7])],
)
def test_a_video_s_sound_keeps_its_times(container, codec, at_s, sounding):
    file = recording(2, container, codec, video="mpeg4", at_s=at_s)
    middles = np.frombuffer(b"".join(pcm_of(file, 9)), "<i2")[: (at_s[-1] + 2) * 16000].reshape(-1, 16000)[
        :, 4000:-4000
    ]
    assert np.flatnonzero(middles.any(axis=1)).tolist() == sounding
    with pytest.raises(AudioTooLong):
        length_of(file, 4.3)


def test_a_jump_in_a_broadcast_is_no_silence():
    file = b"".join(recording(2, "mpegts", "mp2", at_s=(start_s,)) for start_s in (0, 5000))
    length_of(file, 5)
    assert len(b"".join(pcm_of(file, 5))) / 32000 == pytest.approx(4, abs=0.3)


@pytest.mark.parametrize("gains", [(1, -1), (0, 1), (0, 0, 1), (0, 0, 0, 1, 0, 0)])
def test_a_voice_on_any_channel_or_on_two_opposite_ones_is_heard(gains):
    file = io.BytesIO()
    soundfile.write(file, np.outer(tone_at(1, 48000) / 32768, gains), 48000, "FLOAT", format="WAV")
    mixed = np.frombuffer(b"".join(pcm_of(file.getvalue(), 2)), "<i2")
    assert np.abs(mixed[100:-100] - tone_at(1, 16000)[100:-100] * np.abs(gains).mean()).max() < 10


WITH_A_LENGTH = {
    "wav": functools.partial(by_libsndfile, kind="WAV"),
    "extensible": functools.partial(by_libsndfile, kind="WAVEX", subtype="PCM_24"),
    "a-law": functools.partial(by_libsndfile, kind="WAV", subtype="ALAW"),
    "8 bits": functools.partial(by_libsndfile, kind="WAV", subtype="PCM_U8"),
    **{kind: functools.partial(by_libsndfile, kind=kind) for kind in ("RF64", "W64", "AIFF", "CAF")},
}


@pytest.mark.parametrize("stated_s", [0, 0.5, 1.5])
@pytest.mark.parametrize("kind", WITH_A_LENGTH)
def test_sound_beyond_the_stated_length_is_heard(kind, stated_s):
    save, pcm = WITH_A_LENGTH[kind], LOW + QUIET + HIGH
    stale = files.with_stale_length(pcm, save, stated_s)
    assert heard(stale) == heard(save(pcm))
    assert pitches(heard(stale)) == [300, 0, 700]
    with pytest.raises(AudioTooLong):
        length_of(stale, 2)


@pytest.mark.parametrize(
    ("container", "codec"), [("wav", "pcm_s16le"), ("w64", "pcm_s16le"), ("aiff", "pcm_s16be"), ("caf", "pcm_s16be")]
)
def test_a_file_that_went_through_a_pipe_states_no_length(container, codec):
    assert heard(saved(LOW + HIGH, container, codec, live=True), 2) == LOW + HIGH


def test_a_big_endian_wav_is_not_passed_off_as_noise():
    with pytest.raises(UnreadableAudio, match="big-endian"):
        heard(by_libsndfile(LOW, "WAV", endian="BIG"))


@pytest.mark.parametrize(
    "tail",
    [files.chunk(b"id3 ", files.id3_cover()), files.chunk(b"_PMX", b"<x/>" * 999), files.id3_cover(), files.ID3V1],
    ids=["id3 chunk", "xmp chunk", "id3v2", "id3v1"],
)
def test_what_an_editor_puts_behind_a_wav_s_sound_is_not_heard(tail):
    assert heard(saved(LOW) + tail) == LOW
    odd = by_libsndfile(LOW[:-2], "WAV", "PCM_U8")
    assert heard(odd + tail) == heard(odd[:-1] + tail) == heard(odd)


@pytest.mark.parametrize("encoding", ["latin-1", "cp1252", "utf-16", "mac-roman"])
def test_a_title_in_any_encoding(encoding):
    assert heard(files.with_title(saved(LOW), "Réunion in Köln".encode(encoding))) == LOW


@pytest.mark.parametrize(
    ("container", "codec", "rates"),
    [
        ("mp3", "libmp3lame", (44100, 22050)),
        ("wav", "pcm_s16le", (44100, 8000)),
        ("aiff", "pcm_s16be", (44100, 8000)),
        ("flac", "flac", (44100, 16000)),
        ("ogg", "libopus", (48000, 16000)),
        ("webm", "libopus", (48000, 48000)),
        ("adts", "aac", (48000, 32000)),
        ("ipod", "aac", (48000, 32000)),
    ],
)
def test_files_that_were_strung_together(container, codec, rates):
    file = saved(LOW, container, codec, rates[0], (1, 1)) + saved(HIGH, container, codec, rates[1])
    assert pitches(heard(file * 2)) == pytest.approx([300, 700] * 2, abs=2)
    with pytest.raises(AudioTooLong):
        length_of(file * 2, 2.5)


def test_joined_mp3s_lose_nothing_to_their_tags_and_covers():
    low, high = mp3(LOW), mp3(HIGH, 22050)
    tagged = [files.id3_cover() + each + files.ape_cover() + files.ID3V1 for each in (low, high, low)]
    assert heard(b"".join(tagged), 3) == heard(low) + heard(high) + heard(low)
    bare = [mp3(each, options={"id3v2_version": "0"}) + files.ID3V1 for each in (LOW, HIGH)]
    assert pitches(heard(b"".join(bare))) == [300, 700]


@pytest.mark.parametrize(
    ("container", "codec"),
    [("ogg", "libopus"), ("flac", "flac"), ("webm", "libopus"), ("ipod", "aac"), ("adts", "aac"), ("mpegts", "aac")],
)
def test_a_destroyed_stretch_is_not_passed_over(container, codec):
    file = saved((LOW + HIGH) * 6, container, codec, 48000)
    third = len(file) // 3
    with pytest.raises(UnreadableAudio, match=r"damaged after [3-6]\.\d seconds"):
        heard(file[:third] + bytes(third // 2) + file[third + third // 2 :])


VIDEOS = [("matroska", "aac"), ("flv", "aac"), ("asf", "wmav2"), ("avi", "libmp3lame"), ("mpegts", "mp2")]


@pytest.mark.parametrize("junk", [bytes, np.random.default_rng(0).bytes], ids=["zeros", "noise"])
@pytest.mark.parametrize(("container", "codec"), VIDEOS)
def test_a_destroyed_stretch_of_a_video_is_not_passed_over(container, codec, junk):
    file = files.filmed((LOW + HIGH) * 6, container, codec)
    third = len(file) // 3
    with pytest.raises(UnreadableAudio, match=r"damaged after [2-4]\.\d seconds"):
        heard(file[:third] + junk(third // 2) + file[third + third // 2 :])


@pytest.mark.parametrize(("container", "codec"), VIDEOS)
def test_a_video_that_was_muted_paused_joined_or_broken_off_is_not_refused(container, codec):
    file = files.filmed(LOW * 5 + HIGH * 2, container, codec, muted=[1], paused=[3])
    assert pitches(heard(file))[-1] == 700
    assert len(heard(file + file)) == pytest.approx(2 * len(heard(file)), rel=0.1)
    assert pitches(heard(file[: len(file) // 2]))[0] == 300


def test_a_stream_that_turns_up_late_in_a_video_does_no_harm():
    file = files.filmed(LOW * 12, "flv", "aac")
    # A subtitle's tag, and its length again.
    text = b"\2\0\x0aonTextData\x08\0\0\0\1\0\4text\2\0\2Hi\0\0\x09"
    tag = b"\x12" + len(text).to_bytes(3) + (12_000).to_bytes(3) + bytes(4) + text
    assert pitches(heard(file + tag + len(tag).to_bytes(4))) == [300] * 12


def test_a_broadcast_may_be_cut_anywhere_and_filled_up_with_zeros():
    file = files.filmed(LOW * 6 + HIGH * 6, "mpegts", "aac")
    sixth = len(file) // 6
    assert pitches(heard(file[sixth : 2 * sixth] + file[4 * sixth : 5 * sixth] + bytes(200_000))) in (
        [300, 300, 700],
        [300, 300, 700, 700],
    )


def test_a_recorder_that_was_muted_leaves_no_hole():
    assert pitches(heard(recording(1, "webm", "libopus", 48000, live=True, at_s=(0, 3)))) == [440, 0, 0, 440]


def test_joined_aac_files_may_have_covers():
    file = b"".join(files.id3_cover(5000) + saved(each, "adts", "aac", 48000) for each in (LOW, HIGH))
    assert pitches(heard(file)) == [300, 700]


def test_an_mp3_with_a_glitch_is_heard_and_a_longer_loss_is_not_passed_over():
    file = mp3(LOW + HIGH)
    assert pitches(heard(file[:5000] + file[5100:])) == [300, 700]
    with pytest.raises(UnreadableAudio, match=r"damaged after 0\.\d seconds"):
        heard(file[:5000] + b"x" * 4000 + file[9000:])
    with pytest.raises(UnreadableAudio, match=r"damaged after 1\.0 seconds"):
        heard(saved(LOW) + saved(HIGH)[:12] + b"x" * 4000)


@pytest.mark.parametrize(("magic", "speech", "noise"), [(b"#!AMR\n", (7, 32), 8), (b"#!AMR-WB\n", (8, 61), 9)])
def test_a_phone_s_suppressed_silence_keeps_its_time(magic, speech, noise):
    def frame(kind, size):
        return bytes([kind << 3 | 4]) + random.bytes(size - 1)

    random = np.random.default_rng(0)
    voice = b"".join(frame(*speech) for _ in range(50))
    pause = (frame(noise, 6) + frame(15, 1) * 9) * 5
    file = magic + pause + voice + pause * 3 + voice + pause
    for each in (file, files.remuxed(file, "3gp")):
        seconds = np.frombuffer(heard(each, 7), "<i2").reshape(7, -1)
        assert seconds[:, 1000:-1000].any(axis=1).tolist() == [False, True, False, False, False, True, False]


@pytest.mark.parametrize(("container", "codec"), [("matroska", "flac"), ("mp4", "aac"), ("mov", "pcm_s16le")])
@pytest.mark.parametrize(
    ("sounds", "default", "expected"),
    [
        ([QUIET, LOW], [1], [300]),
        ([HIGH, LOW], [1], [300]),
        ([HIGH, LOW], [0, 1], [700]),
        ([HIGH, LOW], [], [700]),
        ([QUIET * 2, HIGH * 2], [], [700, 700]),
        ([QUIET * 2, QUIET * 2, QUIET + LOW], [0], [0, 300]),
        ([QUIET + HIGH, LOW * 2], [0], [0, 700]),
        ([QUIET, QUIET], [1], [0]),
    ],
)
def test_the_default_track_is_heard_unless_it_is_silent(container, codec, sounds, default, expected):
    assert pitches(heard(tracks(sounds, container, codec, default=default))) == expected


def test_an_ogg_file_s_many_tracks_are_not_taken_for_joined_files():
    assert pitches(heard(tracks([QUIET] * 7 + [LOW], "ogg", "libopus"))) == [300]


def test_a_track_with_only_hiss_and_an_offset_or_with_no_decoder_is_passed_over():
    hiss = np.random.default_rng(0).normal(3000, 10, 16000).astype("<i2").tobytes()
    assert heard(tracks([hiss, LOW], "matroska", "flac", default=[0])) == LOW
    assert heard(tracks([HIGH, LOW], "matroska", "flac", default=[0]).replace(b"A_FLAC", b"A_WHAT", 1)) == LOW


def test_a_screen_recorder_s_tracks_are_heard_together_and_a_film_s_languages_are_not():
    def recorded(**options):
        file = tracks([LOW + QUIET, QUIET + HIGH * 2], "mp4", "aac", default=[0, 1], **options)
        return pitches(heard(file.replace(b"Lavf", b"Rec ")))

    assert recorded() == [300, 700, 700]
    assert recorded(languages=["deu", "fra"]) == [300, 0]


@pytest.mark.parametrize(
    ("container", "codec", "gains"),
    [
        ("mp3", "libmp3lame", (1, -1)),
        ("ipod", "aac", (-1, 0.9)),
        ("ogg", "libopus", (1, -1)),
        ("wav", "pcm_s24le", (1, -1, 0, 0)),
    ],
)
def test_opposite_channels_do_not_cancel(container, codec, gains):
    pcm = heard(saved(LOW + QUIET + HIGH, container, codec, 48000, gains))
    assert pitches(pcm) == [300, 0, 700]
    assert np.frombuffer(pcm, "<i2")[4000:12000].std() == pytest.approx(5657 * np.abs(gains).mean(), rel=0.1)


def test_an_offset_does_not_hide_opposite_channels():
    file = io.BytesIO()
    soundfile.write(file, np.outer(np.frombuffer(LOW, "<i2") / 32768, (1, -1)) + 0.3, 16000, format="WAV")
    assert pitches(heard(file.getvalue())) == [300]


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize(
    ("container", "codec", "rate"),
    [
        ("mp3", "libmp3lame", 44100),
        ("mp3", "libmp3lame", 8000),
        ("adts", "aac", 8000),
        ("adts", "aac", 48000),
        ("matroska", "aac", 22050),
        ("ogg", "libopus", 48000),
        ("webm", "libopus", 48000),
        ("matroska", "alac", 16000),
        ("mpegts", "mp2", 16000),
        ("wav", "adpcm_ima_wav", 8000),
        ("wav", "pcm_s16le", 44100),
        ("matroska", "flac", 44100),
    ],
)
def test_a_file_of_exactly_the_longest_length_is_taken_and_a_longer_one_is_not(container, codec, rate, live):
    file = saved(LOW + HIGH, container, codec, rate, live=live)
    assert pitches(heard(file, 2)) == [300, 700]
    for read in (length_of, lambda *arguments: list(pcm_of(*arguments))):
        with pytest.raises(AudioTooLong):
            read(file, 1.1)


def test_a_long_file_is_read_in_small_steps_and_little_memory(tmp_path):
    (tmp_path / "long.mkv").write_bytes(tracks([QUIET * 120, LOW * 120], "matroska", "flac"))
    with (tmp_path / "long.mkv").open("rb") as file:
        tracemalloc.start()
        sizes = [len(pcm) for pcm in pcm_of(file, 120)]
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert sum(sizes) == 120 * 32000 > 3 * peak_bytes


def test_a_heap_of_tiny_files_is_refused():
    with pytest.raises(UnreadableAudio, match="more than 20000 files"):
        heard(mp3(LOW)[:2000] + files.id3_cover(0) * 20_001)


def test_the_client_reads_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[saved(LOW, live=True)], daemon=True).start()
    assert read_audio(pipe) == LOW
