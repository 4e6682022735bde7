import pytest

from myra_asr.whisper import hallucination_filter


@pytest.mark.parametrize(
    ("text", "logprob", "no_speech", "voice", "invented"),
    [
        ("Vielen Dank.", -0.4, 0.05, 0.99, False),
        ("Thank you.", -1.2, 0.2, 0.99, False),
        ("Merci.", -0.8, 0.1, 0.92, False),
        ("Vielen Dank.", -0.2, 0.0, 0.7, True),
        ("Sous-titres réalisés par la communauté", -0.1, 0.0, 0.7, True),
        ("Thank you for the tea.", -0.4, 0.0, 0.7, False),
        ("Ja.", -1.2, 0.1, 0.7, False),
        ("Oh", -1.3, 0.4, 0.85, True),
        ("Shhh", -0.6, 0.7, 0.85, True),
        ("Six", -0.7, 0.7, 0.99, False),
        ("Oh", -1.3, 0.7, 0.99, True),
    ],
)
def test_invented_text(text, logprob, no_speech, voice, invented):
    assert hallucination_filter.is_invented(text, logprob, no_speech, voice) == invented


@pytest.mark.parametrize(
    ("text", "repeats"),
    [
        ("Yes. Yes.", True),
        ("Hi. What is it? What is it? What", True),
        ("I said no no no no.", True),
        ("Call five five five one two.", False),
        ("I think that that is it.", False),
        ("Open the door, open the doors.", False),
        ("", False),
    ],
)
def test_repeats(text, repeats):
    assert hallucination_filter.repeats_itself(text) == repeats


@pytest.mark.parametrize(
    ("text", "echoes"),
    [("and some bread", True), ("I would like some", True), ("...", True), ("some bread", False), ("ilk", False)],
)
def test_echoes(text, echoes):
    assert hallucination_filter.echoes(text, "I would like some milk and") == echoes


@pytest.mark.parametrize(
    ("tokens", "kept"), [("abcdcdcdc", "abcd"), ("aaaa", "a"), ("xabbabbabb", "xabb"), ("abcabd", "abcabd"), ("", "")]
)
def test_a_loop_keeps_its_first_round(tokens, kept):
    assert hallucination_filter.without_loop(tuple(tokens)) == tuple(kept)
