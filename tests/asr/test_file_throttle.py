import pytest

from myra_asr.file_throttle import FileThrottle


def stages(speaks, until_s, stage_s=0.5):
    """When a file's stages begin, on a clock that ticks in tenths."""
    file_throttle, starts_s, free_s = FileThrottle(), [], 0
    for now_s in (tick / 10 for tick in range(10 * until_s)):
        if speaks(now_s):
            file_throttle.note_live(now_s)
        if now_s >= free_s and not file_throttle.wait_s(now_s):
            starts_s.append(now_s)
            file_throttle.note_stage(free_s := now_s + stage_s, stage_s)
    return starts_s


def test_a_file_rests_for_each_request_and_its_answer_and_runs_freely_between():
    starts_s = stages(lambda now_s: 1 <= now_s % 10 <= 5, 30)
    assert starts_s == [ten + each for ten in (0, 10, 20) for each in (0, 0.5, 8, 8.5, 9, 9.5)]


def test_speech_that_never_ends_leaves_a_file_a_fifth_of_the_time():
    starts_s = stages(lambda _: True, 112)
    assert (starts_s[0], 0.5 * len(starts_s)) == (12, pytest.approx(20))
