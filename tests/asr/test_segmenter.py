"""A script has one character for each 32 ms frame, and positions here count frames."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from myra_asr.audio import RATE, in_samples
from myra_asr.segmenter import Closed, Paused, Segmenter, Started
from myra_asr.vad import FRAME_SAMPLES, Frame

# Voice, a gap between words, a sound between the thresholds, silence.
FRAMES = {"#": Frame(1.0, 0.1), "_": Frame(0.9, 0.001), "~": Frame(0.4, 0.05), ".": Frame(0.0, 0.001)}


def steps(segmenter, script):
    for sign in script:
        yield segmenter.flush() if sign == "!" else segmenter.feed(FRAMES[sign])


def play(script, close_after_ms=600, **options):
    segmenter = Segmenter(in_samples(close_after_ms), **options)
    return [event for events in steps(segmenter, script) for event in events]


def told(events):
    def tell(event):
        match event:
            case Started(number, sample):
                return f"start{number}@{sample // FRAME_SAMPLES}"
            case Paused(clip, sample):
                return f"pause{clip.utterance_id}@{sample // FRAME_SAMPLES}"
            case Closed(clip):
                return f"close{clip.utterance_id}"

    return " ".join(map(tell, events))


def clips(events):
    return [event.clip for event in events if isinstance(event, Closed)]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("..##.##...", ""),
        ("~~~~~~~~", ""),
        ("..###", "start1@2"),
        ("####....", "start1@0"),
        ("####.....", "start1@0 pause1@4"),
        ("####~~~~~~.....", "start1@0 pause1@10"),
        ("####.~~~~", "start1@0 pause1@4"),
        ("####....#.....", "start1@0 pause1@9"),
        ("####" + "." * 18, "start1@0 pause1@4"),
        ("####" + "." * 19, "start1@0 pause1@4 close1"),
        ("####" + "." * 18 + "###", "start1@0 pause1@4 start1@22"),
        ("####" + "." * 18 + "##.", "start1@0 pause1@4 close1"),
        ("####" + "." * 19 + "###", "start1@0 pause1@4 close1 start2@23"),
        ("####..!", "start1@0 pause1@4 close1"),
        ("####......!!", "start1@0 pause1@4 close1"),
        ("##!#...", ""),
        ("####!###", "start1@0 pause1@4 close1 start2@4"),
        pytest.param("#" * 320 + "." * 9 + "###", "start1@0 pause1@320 start1@329", id="long, brief pause"),
        pytest.param("#" * 320 + "." * 10, "start1@0 pause1@320 close1", id="long"),
        pytest.param("#" * 480 + "." * 5, "start1@0 pause1@480 close1", id="longer"),
    ],
)
def test_events(script, expected):
    assert told(play(script)) == expected


@pytest.mark.parametrize(("close_after_ms", "frames"), [(1, 5), (300, 10), (2000, 63), (2**32 - 1, 309)])
def test_closes_after_the_callers_silence(close_after_ms, frames):
    assert not clips(play("####" + "." * (frames - 1), close_after_ms))
    assert clips(play("####" + "." * frames, close_after_ms))


@pytest.mark.parametrize("lead", [0, 4, 20])
def test_a_clip_has_pre_roll_and_the_start_of_its_pause(lead):
    audio_start_sample = lead * FRAME_SAMPLES - in_samples(300)
    (clip,) = clips(play("." * lead + "######" + "." * 30))
    assert (clip.audio_start_sample, clip.audio_end_sample) == (audio_start_sample, (lead + 8) * FRAME_SAMPLES)
    assert (clip.voiced_samples, clip.voice_confidence) == (6 * FRAME_SAMPLES, 1)


@pytest.mark.parametrize(
    ("script", "audio_end_frame", "foretold"), [("####..", 6, True), ("####..#..", 9, True), ("####..~", 9, False)]
)
def test_a_lull_foretells_the_clip_unless_a_faint_sound_follows(script, audio_end_frame, foretold):
    segmenter = Segmenter(in_samples(600))
    list(steps(segmenter, script))
    lull = segmenter.lull
    (paused,) = [event for events in steps(segmenter, "...") for event in events]
    assert lull == (paused.clip if foretold else None)
    assert paused.clip.audio_end_sample == audio_end_frame * FRAME_SAMPLES
    assert paused.audio_end_sample == paused.end_sample + in_samples(160)


def test_judged_sample_waits_for_an_onset():
    segmenter = Segmenter(in_samples(600))
    assert [segmenter.judged_sample // FRAME_SAMPLES for _ in steps(segmenter, ".##.###")] == [1, 1, 1, 4, 4, 4, 7]


def test_endless_speech_is_cut_in_its_longest_gap():
    events = play("#" * 500 + "_" + "#" * 99 + "___" + "#" * 100 + "______" + "#" * 60 + "!")
    first, second = clips(events)
    assert told(events) == "start1@0 pause1@750 close1 start2@750 pause2@769 close2"
    assert first.audio_end_sample == second.audio_start_sample
    assert 600 < first.audio_end_sample / FRAME_SAMPLES < 603


def test_without_the_vad_only_a_flush_ends_an_utterance():
    assert told(play("." * 100 + "!.!!", all_is_speech=True)) == (
        "start1@0 pause1@100 close1 start2@100 pause2@101 close2"
    )


RUNS = st.tuples(st.sampled_from("##_~..!"), st.integers(1, 25) | st.integers(200, 800))


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(RUNS, max_size=12), st.sampled_from([1, 600, 60_000]))
def test_invariants(runs, close_after_ms):
    script = "".join(sign if sign == "!" else sign * count for sign, count in runs) + "!"
    segmenter = Segmenter(in_samples(close_after_ms))
    judged = 0
    needed = spoken_until = -in_samples(300)
    covered, paused = set(), None
    for events in steps(segmenter, script):
        for event in events:
            match event:
                case Started(_, start_sample):
                    assert start_sample >= judged
                case Paused(paused):
                    assert paused.audio_start_sample >= max(needed, spoken_until)
                    assert 0 < paused.audio_end_sample - paused.audio_start_sample < 26 * RATE
                case Closed(clip):
                    assert clip == paused
                    spoken_until = clip.end_sample
                    covered.update(range(clip.start_sample // FRAME_SAMPLES, clip.end_sample // FRAME_SAMPLES))
        assert segmenter.judged_sample >= judged and segmenter.needed_sample >= needed
        judged, needed = segmenter.judged_sample, segmenter.needed_sample
        assert judged - needed < 26 * RATE

    position = 0
    for sign, count in runs:
        if sign == "#" and count >= 3:
            assert covered.issuperset(range(position, position + count))
        position += 0 if sign == "!" else count
