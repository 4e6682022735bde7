import itertools

import pytest

from myra_llm.reasoning import ReasoningFilter


@pytest.mark.parametrize(
    ("written", "sent"),
    [
        ("\n Hello. ", "Hello. "),
        ("<think>a < b</think>\n\nHello.", "Hello."),
        (" <think></think><think>x</think> Hi", "Hi"),
        ("[THINK]</think>[/THINK]Hi", "Hi"),
        ("<think>never closed</thin", ""),
        ("<thing>", "<thing>"),
        ("<thi", "<thi"),
        ("Write <think>x</think>.", "Write <think>x</think>."),
    ],
)
def test_the_same_text_however_it_is_cut(written, sent):
    for first, second in itertools.combinations_with_replacement(range(len(written) + 1), 2):
        reasoning = ReasoningFilter()
        deltas = written[:first], written[first:second], written[second:]
        assert "".join(map(reasoning.feed, deltas)) + reasoning.rest() == sent


def test_an_ordinary_first_token_is_not_held_back():
    assert ReasoningFilter().feed("T") == "T"
