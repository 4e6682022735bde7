"""`bench isolation`: its database, and that it passes nothing that it did not measure."""

import asyncio
import itertools
from types import SimpleNamespace

import httpx
import pytest

from myra_bench.isolation.database import is_indexed, seed
from myra_bench.isolation.loads import Load, kept_up
from myra_bench.isolation.result import During
from myra_bench.timeline import AnswerStart, Sound, Timeline, TurnEnd
from tests.support.gateway import until


async def test_the_seeded_database_is_one_that_a_gateway_searches_and_exports(database, start_gateway):
    seeded = await seed(database.file, 1000)
    assert list(seeded.users.values()) == [250, 25, 242, 242, 241]
    assert is_indexed(database.file)
    gateway = await start_gateway()
    user = gateway.client((await gateway.create(f"/users/{next(iter(seeded.users))}/tokens"))["token"])
    assert len((await user.get("/me/export")).json()["messages"]) == 250
    assert len((await user.get("/conversations", params={"q": seeded.words[0]})).json()["items"]) == 13


@pytest.mark.parametrize(
    ("start_s", "end_s", "covers", "meets"),
    [
        (9, 12, True, True),
        (10.5, 12, False, False),
        (9, 10.9, False, True),
        (10.2, 10.4, False, True),
        (8, 9, False, False),
    ],
)
def test_a_trial_counts_only_if_the_load_ran_during_the_wait(start_s, end_s, covers, meets):
    timeline = Timeline(20, speech_frames=1, last_loud_frame=0, sent_at_s=[10])
    for at_s, event in ((10.7, TurnEnd("a", "Hi")), (10.7, AnswerStart()), (11, Sound(1))):
        timeline.add(at_s, event)
    load = Load(start_s, end_s)
    assert (load.covers(timeline), load.meets(timeline)) == (covers, meets)


async def test_a_refused_request_ends_the_load():
    async def request():
        await asyncio.sleep(0)
        return httpx.Response(next(statuses), request=httpx.Request("GET", "/"))

    load, statuses = Load(), itertools.chain([200, 200], itertools.repeat(503))
    async with kept_up(load, itertools.repeat(request), 1):
        await until(lambda: load.end_s <= asyncio.get_running_loop().time())
    assert (load.finished, load.failures) == (2, {"503": 1})


def test_the_target_needs_trials_in_time_and_no_failure():
    def trial(first_audio_ms):
        return SimpleNamespace(recording="a", first_audio_ms=first_audio_ms, failure=None)

    def is_met(load, *waits_ms):
        return During.of("", load, list(map(trial, waits_ms)), {"a": trial(1000)}).target.is_met

    refused = Load()
    refused.failures["503"] = 1
    assert [is_met(Load(), 1300), is_met(Load(), 1301), is_met(Load()), is_met(refused, 900)] == [True, *[False] * 3]
