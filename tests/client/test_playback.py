import numpy as np
import pytest

import myra_client as myra
from tests.support.clips import clip, tone

CLIP = clip(0.2)


class Session:
    def __init__(self, is_duplex=True):
        self.is_duplex, self.sent = is_duplex, []

    async def report(self, answer_id, seq, state):
        self.sent.append(f"{answer_id}{seq} {state}")

    async def cancel(self):
        self.sent.append("cancel")


def playing(session, *clips, rate=16000):
    playback = myra.Playback(session, rate)
    give(playback, *clips)
    return playback


def streamed(*texts):
    pieces = np.array_split(tone(0.6, 22050), len(texts))
    return [
        myra.Audio(answer_id="a", seq=seq, content_type="audio/pcm", text=text, data=pcm.tobytes(), sample_rate=22050)
        for seq, (text, pcm) in enumerate(zip(texts, pieces, strict=True))
    ]


def give(playback, *clips, data=CLIP):
    for name in clips:
        if name[1] == "0":
            playback.note(myra.AnswerStart(answer_id=name[0], turn_message_id="m", lang="en"))
        playback.note(myra.Audio(answer_id=name[0], seq=int(name[1]), content_type="audio/mpeg", text=name, data=data))


@pytest.mark.parametrize("rate", [16000, 44100])
async def test_clips_follow_without_a_gap_and_each_is_reported_once(rate):
    session = Session()
    playback = playing(session, "a0", "a1", rate=rate)
    pcm = await playback.read(rate // 10)
    assert session.sent == ["a0 started"]
    pcm += await playback.read(rate * 4 // 10)
    assert session.sent == ["a0 started", "a0 finished", "a1 started", "a1 finished"]
    expected = np.concatenate([tone(0.2, rate), tone(0.2, rate), np.zeros(rate // 10)])
    assert np.corrcoef(np.frombuffer(pcm, "<i2"), expected)[0, 1] > 0.99
    assert not playback.has_audio


async def test_a_pause_loses_nothing_and_starts_no_clip():
    session, whole = Session(), await playing(Session(), "a0", "a1").read(6400)
    playback = playing(session, "a0")
    before = await playback.read(1000)
    playback.note(myra.BargeIn(answer_id="a"))
    give(playback, "a1")
    assert (await playback.read(8000), session.sent) == (bytes(16000), ["a0 started"])
    playback.note(myra.Continue(answer_id="a"))
    assert before + await playback.read(5400) == whole


async def test_a_cancelled_answer_is_dropped_with_its_late_clips_and_the_next_one_plays():
    playback = playing(Session(), "a0", "a1", "b0")
    await playback.read(100)
    playback.note(myra.BargeIn(answer_id="a"))
    playback.note(myra.Cancelled(answer_id="a"))
    give(playback, "a2")
    await playback.read(16000)
    assert playback.heard == {"a": ["a0"], "b": ["b0"]}


@pytest.mark.parametrize(("is_duplex", "sent"), [(False, []), (True, ["a0 started", "cancel", "b0 started"])])
async def test_stopping_an_answer_is_local_unless_in_duplex(is_duplex, sent):
    session = Session(is_duplex)
    playback = playing(session, "a0")
    await playback.read(100)
    await playback.stop_answer()
    playback.note(myra.BargeIn(answer_id="a"))
    give(playback, "a1", "b0")
    await playback.read(100)
    assert (playback.heard, session.sent) == ({"a": ["a0"], "b": ["b0"]}, sent)


def test_a_clip_that_is_no_audio_is_named():
    with pytest.raises(myra.AudioFileError, match="no MP3"):
        give(myra.Playback(Session()), "a0", data=b"Sure.")


@pytest.mark.parametrize("rate", [16000, 22050, 48000])
async def test_chunks_play_as_one_sound_and_the_caption_grows_to_a_sentence(rate):
    playback, pcm, captions = myra.Playback(Session(), rate), b"", []
    chunks = streamed("It is", "", "noon.", "", "Go", "now.")
    for chunk in chunks:
        playback.note(chunk)
    while playback.has_audio:
        pcm += await playback.read(50)
        captions.append(playback.text)
    heard = np.frombuffer(pcm, "<i2")[100 : rate * 59 // 100]
    assert np.abs(heard - tone(0.6, rate)[100 : len(heard) + 100]).max() < 30
    assert list(dict.fromkeys(captions)) == ["It is", "It is noon.", "Go", "Go now."]


def test_chunks_are_written_as_one_mp3(tmp_path):
    myra.write_mp3(tmp_path / "answer.mp3", streamed("One", "", "two."))
    written = np.frombuffer(myra.read_audio(tmp_path / "answer.mp3"), "<i2")
    assert np.corrcoef(written[:9600], tone(0.6))[0, 1] > 0.99


@pytest.mark.parametrize("rate", [8000, 16000, 22050, 44100, 48000])
def test_a_microphone_of_any_rate_keeps_its_pitch_and_length(rate):
    resample, pcm = myra.Resampler(rate), tone(1, rate).tobytes()
    heard = np.frombuffer(b"".join(resample(pcm[at : at + 882]) for at in range(0, len(pcm), 882)), "<i2")
    assert 15900 < len(heard) <= 16000
    assert np.corrcoef(heard, tone(1)[: len(heard)])[0, 1] > 0.999
