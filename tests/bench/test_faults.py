from datetime import UTC, datetime

import pytest

from myra_bench.faults.checks import Expectation, code_breaches, lease_breaches, store_breaches
from myra_bench.faults.records import LOST, SLOT_TAKEN, STOPPED, Call, Failure
from myra_client import Message
from tests.support.stack import failure, run


def test_a_folder_without_postgresql_is_one_line(tmp_path):
    assert "initdb is not found" in failure(run("bench", "faults", "--short", "--postgres", tmp_path))


def message(id, content, parent_id=None):
    role = "assistant" if parent_id else "user"
    more = {"model": None, "stopped_partial": False, "created_at": datetime.now(UTC)}
    return Message(id=id, role=role, content=content, parent_id=parent_id, **more)


ONE, ANSWER, TWO = message("1", "One"), message("a", "Yes", "1"), message("2", "Two")


@pytest.mark.parametrize(
    ("end", "stored", "breach"),
    [
        (STOPPED, [ONE, ANSWER, TWO], None),
        (LOST, [ONE, ANSWER, TWO, message("3", "Last words")], None),
        (LOST, [ONE, ANSWER, message("2", "Two and more")], None),
        (LOST, [ONE, ANSWER], "2 is not stored"),
        (LOST, [ONE, ANSWER, TWO, message("3", "Two")], "3 is stored twice"),
        (LOST, [ONE, ANSWER, message("3", "One"), TWO], "3 is stored twice"),
        (STOPPED, [ONE, ANSWER, TWO, message("3", "Last words")], "never announced"),
        (STOPPED, [ONE, ANSWER, message("2", "Two and more")], "other words"),
        (STOPPED, [TWO, ONE, ANSWER], "another order"),
        (STOPPED, [ONE, TWO], "answer is not stored"),
        (STOPPED, [ONE, ANSWER, message("b", "Yes", "1"), TWO], "two stored answers"),
    ],
)
def test_what_is_stored_is_held_to_what_was_announced(end, stored, breach):
    call = Call(0, "gateway", turns={"1": "One", "2": "Two"}, answers={"a": "1"}, end=end)
    assert [breach in each for each in store_breaches(call, stored)] == ([True] if breach else [])


@pytest.mark.parametrize(
    ("end", "ended_at_s", "dialled_at_s", "breach"),
    [(LOST, 100, 114, None), (LOST, 100, 118, "beyond its lease"), (STOPPED, 50, 51, "not freed")],
)
def test_a_slot_may_stay_taken_only_after_a_fault_and_within_its_lease(end, ended_at_s, dialled_at_s, breach):
    holder = Call(0, "gateway", 0, was_ready=True, end=end, ended_at_s=ended_at_s)
    refused = Call(0, "gateway", dialled_at_s, end=SLOT_TAKEN)
    assert [breach in each for each in lease_breaches([holder, refused], [(99, 105)])] == ([True] if breach else [])


@pytest.mark.parametrize(
    ("failures", "breach"),
    [
        ([Failure(1, "victim", LOST), Failure(2, "other", SLOT_TAKEN)], None),
        ([], "nobody got `1006`"),
        ([Failure(1, "victim", LOST), Failure(1, "victim", "1011 internal_error")], "1 got `1011 internal_error`"),
        ([Failure(1, "other", LOST)], "another gateway"),
        ([Failure(11, "victim", LOST)], "took 11.0 s"),
    ],
)
def test_clients_must_get_the_code_of_the_fault_and_no_other(failures, breach):
    found = code_breaches(Expectation(LOST, within_s=10), failures, 0, "victim")
    assert [breach in each for each in found] == ([True] if breach else [])


def test_the_message_must_name_the_cause():
    expected = Expectation("1013 unavailable", saying="disk")
    for message, count in (("The disk is full.", 0), ("Try again.", 1)):
        assert len(list(code_breaches(expected, [Failure(1, "one", expected.code, message)], 0, None))) == count
