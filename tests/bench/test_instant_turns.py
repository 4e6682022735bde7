from dataclasses import replace
from functools import partial

import pytest

from myra_bench.recordings import Recording
from myra_bench.turns import instant, library
from myra_bench.turns.cross_validation import cross_validated
from myra_bench.turns.replay import Pause
from myra_bench.turns.trace import Trace
from myra_service.errors import SetupError

TRACE = Trace(file="a.flac", licence=None, credit=None, has_turn_model=True, samples=0, events=[])


def case(*pauses):
    """Pauses in milliseconds. The last loud frame ends 50 ms before the last one."""
    found = [Pause(16 * start, end and 16 * end, probability) for start, end, probability in pauses]
    return instant.Case("pauses", "one", TRACE, found, found[-1].start_sample - 16 * 50)


@pytest.mark.parametrize(("probability", "floor_ms"), [(0.99, 750), (0.9, 750), (0.7, 1375), (0.1, 2000), (None, 2000)])
def test_smart_turns_floor(probability, floor_ms):
    assert instant.smart_turn_ms(2000, Pause(0, None, probability)) == pytest.approx(floor_ms)


def test_a_rule_talks_over_a_pause_whose_end_it_cannot_have_noticed():
    speaker = case((1000, 1300, 0.99), (2000, 2700, 0.1), (4000, 5000, 0.95), (6000, None, 0.7))
    outcomes = [
        instant.ruled(speaker, partial(rule, limit_ms))
        for rule, limit_ms in [(instant.silence_ms, 750), (instant.silence_ms, 800), (instant.smart_turn_ms, 2000)]
    ]
    figures = [(each.pauses_talked_over, each.long_pauses, each.wait_ms) for each in outcomes]
    assert figures == [(2, 2, 800), (1, 2, 850), (1, 2, 1425)]


async def test_kept_traces_are_found_in_any_folder_and_never_mixed_up(tmp_path):
    TRACE.write(tmp_path / "a.json")
    first, second = (Recording(tmp_path / name, "pauses", "en", None, None) for name in ("a.flac", "b/a.wav"))
    assert await library.traces_for([first], [tmp_path / "new", tmp_path]) == [TRACE]
    with pytest.raises(SetupError, match="would share a trace"):
        await library.traces_for([first, second], [tmp_path])
    (tmp_path / "a.json").write_text("{")
    with pytest.raises(SetupError, match="is not a trace"):
        await library.traces_for([first], [tmp_path])


def spoken_case(speaker, kind, *pauses):
    """Closed statements, each followed by a pause as in `case`."""
    found = case(*pauses)
    events = [(0, "final", {"text": "It rains.", "language": "en", "end_sample": 16 * start}) for start, *_ in pauses]
    trace = TRACE.model_copy(update={"events": events, "punctuation_is_evidence": True})
    return replace(found, kind=kind, speaker=speaker, trace=trace)


def test_a_speaker_is_scored_with_gradings_fitted_to_the_others():
    request = spoken_case("asks", "commands", (1000, None, 0.5))
    ponders = [spoken_case(name, "pauses", (1000, 2000, 0.5), (3000, None, 0.99)) for name in ("one", "two")]
    assert cross_validated([request, ponders[0]]).pauses_talked_over == 1
    assert cross_validated([request, *ponders]).pauses_talked_over == 0
    assert cross_validated([request]) is None
