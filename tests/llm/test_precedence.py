import itertools
import threading

import pytest

from myra_llm.embedded import precedence
from myra_llm.embedded.precedence import Place, Precedence
from myra_protos.common.v1.priority_pb2 import PRIORITY_BACKGROUND, PRIORITY_NORMAL, PRIORITY_URGENT

SENTENCE = "The capital of France is Paris. It"


def place(text="", priority=PRIORITY_URGENT):
    place = Place(priority)
    for character in text:
        place.wrote(character)
    return place


def at_work(workers, *places):
    order = Precedence(workers)
    for each in places:
        order.queue(each)
        assert order.begin(each)
    return order


@pytest.mark.parametrize(
    ("text", "is_opening"),
    [
        ("Sure. It is", True),
        ("The capital of France is Paris.", True),
        ("The price of the ticket is 3.50 euros", True),
        (SENTENCE, False),
        ('She only said "good morning!" Then', False),
        ("and on " * 50, False),
    ],
)
def test_when_a_first_sentence_is_over(text, is_opening):
    assert (place(text).opening is not None) == is_opening


def test_the_order():
    places = [
        place(),
        place(priority=PRIORITY_NORMAL),
        place(SENTENCE),
        place(SENTENCE, PRIORITY_NORMAL),
        place(priority=PRIORITY_BACKGROUND),
    ]
    assert all(one.rank < other.rank for one, other in itertools.pairwise(places))


def test_a_reply_that_is_further_on_pauses_until_the_other_has_its_sentence(monkeypatch):
    monkeypatch.setattr(precedence, "MAX_PAUSE_S", 30)
    further, fresh = place(SENTENCE), place()
    order = at_work(2, further, fresh)
    paused = threading.Thread(target=order.go_on, args=(further, " is"))
    paused.start()
    assert order.go_on(fresh, "Hello")
    paused.join(0.2)
    assert paused.is_alive()
    assert order.go_on(fresh, SENTENCE)
    paused.join(10)
    assert not paused.is_alive()


def test_a_paused_reply_still_gets_on():
    further = place(SENTENCE)
    assert at_work(2, further, place()).go_on(further, " is")


def test_one_worker_is_given_up_for_each_first_sentence_and_not_twice_running():
    first, second, fresh = place(SENTENCE), place(SENTENCE), place()
    order = at_work(2, first, second)
    order.queue(fresh)
    assert [order.go_on(first, "."), order.go_on(second, ".")] == [False, True]
    assert order.begin(first)
    assert [order.go_on(first, ".") for _ in range(16)] == [True] * 15 + [False]
