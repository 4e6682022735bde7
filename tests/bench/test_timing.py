"""Where the clock starts and stops, and what counts against a stack."""

import math
from dataclasses import replace

import numpy as np
import pytest
import soundfile

from myra_bench import latency, load
from myra_bench.recordings import Recording
from myra_bench.speech import Span, Speech, cut_all, last_loud_frame, voiced_spans
from myra_bench.stats import Spread, percentile
from myra_bench.timeline import AnswerEnd, AnswerStart, Caption, ClipEnd, Sound, Timeline, TurnEnd
from myra_bench.trial import Trial
from myra_bench.turns import live
from myra_service.errors import SetupError
from tests.support.speech import RATE, silence, spoken

NEVER = math.inf
# Speech until 1 s, a long pause, and more until 3.1 s, of which the last 0.1 s is quiet.
SPEECH = Speech("a.flac", "pauses", "en", b"", (Span(0, RATE), Span(2 * RATE, round(3.1 * RATE))))
TURN = TurnEnd("1", "Book a room.", "complete")


def timeline(*events, fault=None):
    heard = Timeline(20, 155, 149, sent_at_s=[(frame + 1) / 50 for frame in range(1000)], fault=fault)
    for at_s, *happenings in events:
        for event in happenings:
            heard.add(at_s, event)
    return heard


def trial(*events, fault=None):
    return Trial.of(SPEECH, timeline(*events, fault=fault), 700)


def answered_after(wait_ms, text="Book a room."):
    return trial((3.8, TurnEnd("1", text), AnswerStart()), (3 + wait_ms / 1000, Sound(1)))


def tone(level, ms):
    return np.full(16 * ms, level, "<i2").tobytes()


def test_percentiles_are_values_that_occurred_and_keep_failures():
    assert Spread.of(range(20, 0, -1)) == Spread(20, 10, 19)
    assert Spread.of([100, 200, NEVER]) == Spread(3, 200, NEVER)
    assert percentile([100, NEVER, NEVER], 50) == NEVER


def test_the_clock_starts_at_the_last_frame_with_an_rms_of_200():
    assert last_loud_frame(tone(30000, 40) + tone(200, 20) + tone(199, 50), 20) == 2
    assert last_loud_frame(tone(50, 50), 20) == 2


def test_clicks_are_no_speech_and_stops_are_no_pauses():
    probabilities = [0.4, 0.9, 0.4, 0.9, *[0] * 4, 0.9, *[0] * 5, *[0.9] * 3, *[0] * 9, 0.9, 0.9, 0]
    assert voiced_spans(probabilities) == (Span(512, 9 * 512), Span(14 * 512, 17 * 512))


def test_a_recording_loses_its_lead_and_the_noise_after_its_speech(tmp_path, vad_path, voice_path):
    words = spoken(voice_path, "Please send the report to my office.")
    noise = np.random.default_rng(1).normal(0, 600, 2 * RATE).astype("<i2").tobytes()
    for name, pcm in {"a.wav": silence(3) + words + silence(0.5) + noise, "b.wav": silence(1)}.items():
        soundfile.write(tmp_path / name, np.frombuffer(pcm, "<i2"), RATE)

    [speech] = cut_all([Recording(tmp_path / "a.wav", "commands", None, None, None)])

    assert speech.spans[0].start_sample / RATE == pytest.approx(0.5, abs=0.1)
    assert (len(speech.pcm) - len(words)) / 2 / RATE == pytest.approx(0.5, abs=0.4)
    with pytest.raises(SetupError, match="No speech is heard in"):
        cut_all([Recording(tmp_path / "b.wav", "commands", None, None, None)])


def test_stages_run_from_the_last_loud_frame():
    result = trial((2, Caption()), (3.5, Caption()), (3.8, TURN), (3.9, AnswerStart()), (4.25, Sound(1), Caption()))
    stages_ms = result.caption_ms, result.turn_ms, result.answer_start_ms, result.first_audio_ms
    assert stages_ms == pytest.approx((500, 800, 900, 1250))
    assert (result.failure, result.talked_over, result.turn_before_hold) == (None, False, False)


@pytest.mark.parametrize(("at_s", "is_early"), [(3.5, True), (3.67, True), (3.7, False)])
def test_a_turn_before_the_hold_is_reported(at_s, is_early):
    assert trial((at_s, TURN)).turn_before_hold == is_early


def test_a_gap_is_playback_running_dry():
    result = trial((3.8, TURN, AnswerStart()), (4, Sound(1)), (4.5, Sound(1)), (6.3, Sound(1)), (7.31, Sound(1)))
    assert result.gaps_ms == pytest.approx((300,))


@pytest.mark.parametrize("first_sound_s", [1.9, 3.05])
def test_an_answer_that_began_during_the_speech_never_stops_the_clock(first_sound_s):
    early = [(1.8, TURN, AnswerStart()), (first_sound_s, Sound(1), ClipEnd()), (3.2, Sound(1), AnswerEnd(None))]
    alone = trial(*early, fault="timeout")
    assert (alone.first_audio_ms, alone.turn_ms, alone.talked_over, alone.failure) == (NEVER, NEVER, True, "timeout")

    again = trial(*early, (3.8, TurnEnd("2", "For noon."), AnswerStart()), (5, Sound(1)))
    assert (again.first_audio_ms, again.talked_over, again.transcript) == (2000, True, "Book a room. For noon.")


def test_an_answer_to_half_the_speech_is_a_talk_over_although_it_came_after_the_end():
    result = trial((2.9, TURN, AnswerStart()), (3.2, Sound(1)), (4, TurnEnd("2", "Now."), AnswerStart()), (5, Sound(1)))
    assert (result.first_audio_ms, result.talked_over) == (2000, True)


def test_a_turn_that_was_taken_back_is_no_failure():
    events = [(3.2, TURN, AnswerStart()), (3.3, AnswerEnd("interrupted"))]
    assert timeline(*events).reply is None
    result = trial(*events, (3.8, TurnEnd("1", "Book a room for noon."), AnswerStart()), (4, Sound(1)))
    assert (result.first_audio_ms, result.failure, result.transcript) == (1000, None, "Book a room for noon.")


@pytest.mark.parametrize(
    ("events", "fault", "failure"),
    [
        ([], "timeout", "timeout"),
        ([], "busy", "busy"),
        ([AnswerStart(), AnswerEnd("answer_failed")], None, "answer_failed"),
        ([AnswerStart(), AnswerEnd(None)], None, "no_audio"),
        ([AnswerStart(), Sound(1), AnswerEnd("speech_failed")], None, "speech_failed"),
        ([AnswerStart(), Sound(1)], "connection_lost", "connection_lost"),
    ],
)
def test_a_failure_is_infinitely_late(events, fault, failure):
    result = trial((3.8, TURN, *events), fault=fault)
    assert (result.first_audio_ms, result.failure) == (NEVER, failure)


def test_ratios_are_against_the_faster_run_and_never_against_a_failure():
    def side(*trials):
        return latency.summarise("", trials, None, {})

    ours, failed = side(answered_after(1000), answered_after(2000)), trial(fault="timeout")
    peers = [side(answered_after(2000), failed), side(answered_after(4000), answered_after(8000))]
    assert latency.against(ours, peers) == latency.Ratio(0.5, 0.25)
    assert latency.against(ours, peers[:1]) == latency.Ratio(0.5, None)
    assert (peers[0].first_audio, peers[0].failures) == (Spread(2, 2000, NEVER), {"timeout": 1})


def test_each_client_is_held_to_its_own_targets():
    side = latency.summarise("", [answered_after(1000)], None, {})
    side = replace(side, of_peer=latency.Ratio(0.5, 0.71), ready_before_floor=0.6)
    assert list(map(str, latency.verdicts(side, "stream", "standard"))) == [
        *("p50 at most 0.47: missed", "p95 at most 0.70: missed", "ready in 60%: met", "no gap: met")
    ]
    assert [each.is_met for each in latency.verdicts(side, "plain", "standard")] == [True, False, True]


def test_a_level_is_set_against_one_caller_and_against_the_peer():
    waits_ms = [("ours", 1, 1000), ("ours", 4, 3000), ("peer", 1, 2000), ("peer", 4, 12000)]
    levels = [load.judge(side, callers, [answered_after(ms)], ["Book a room."], 0) for side, callers, ms in waits_ms]
    ours = load.compared(levels[1], levels, {"peer"})
    assert (ours.of_one_caller, ours.of_peer.p50, str(ours.target)) == (3, 0.25, "at most 2.5: missed")
    assert "3.00, at most 2.5: missed" in load.render(load.LoadResult("", 0, (ours,), {})).columns[3].cells


def test_live_turns_count_a_talked_over_pause_and_its_false_end():
    events = [(1.8, TURN, AnswerStart(), Sound(1)), (3.8, TurnEnd("2", "Now."), AnswerStart()), (4, Sound(1))]
    result = live.outcome(SPEECH, timeline(*events))
    assert (result.long_pauses, result.pauses_talked_over, result.false_ends, result.false_ends_left) == (1, 1, 1, 1)

    events = [(1.8, TURN, AnswerStart(), AnswerEnd("interrupted")), (3.8, TURN, AnswerStart()), (4, Sound(1))]
    result = live.outcome(SPEECH, timeline(*events))
    assert (result.pauses_talked_over, result.false_ends, result.false_ends_left, result.wait_ms) == (0, 1, 0, 1000)


@pytest.mark.parametrize("capacity", [0, 1, 5, 8, 256])
def test_a_sweep_ends_at_the_most_that_hold(capacity):
    verdicts = {}
    while callers := load.next_level(verdicts, []):
        assert callers not in verdicts
        verdicts[callers] = callers <= capacity
    assert load.most_that_hold(verdicts) == capacity
    assert len(verdicts) <= 9


def test_given_levels_follow_a_solo_run_whatever_it_gave():
    steps = [{}, {1: False}, {1: False, 4: True}]
    assert [load.next_level(verdicts, [4]) for verdicts in steps] == [1, 4, None]
    assert load.most_that_hold(steps[-1]) == 0


def test_a_level_holds_only_when_quick_answered_and_whole():
    def judged(*trials):
        level = load.judge("", 2, trials, ["Book a big room."], 1500)
        return level.holds, level.words_lost, level.words_changed

    assert judged(answered_after(1000, "book a big room"), answered_after(1000, "Book a pig room")) == (True, 0, 1)
    assert judged(answered_after(1000, "Book a room.")) == (False, 1, 0)
    assert judged(answered_after(2000, "Book a big room.")) == (False, 0, 0)
    assert judged(*[answered_after(1000, "Book a big room.")] * 30, trial(fault="busy")) == (False, 4, 0)
