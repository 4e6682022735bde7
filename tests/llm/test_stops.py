from hypothesis import given
from hypothesis import strategies as st

from myra_llm.embedded.stops import StopFilter


@given(st.lists(st.text("ab\n", max_size=3)), st.text("ab\n", min_size=1, max_size=4))
def test_the_text_ends_before_the_stop_however_it_is_cut(deltas, stop):
    stops, said = StopFilter([stop]), ""
    for delta in deltas:
        if not stops.has_stopped:
            said += stops.feed(delta)
            assert stop.startswith(stops.held)
    before, found, _ = "".join(deltas).partition(stop)
    assert (said + stops.held, stops.has_stopped) == (before, bool(found))
