"""Two gateways on one database: `holder` mints, and everything else reaches the other."""

import asyncio

import pytest

from myra_gateway.session.runs import registry
from myra_service.ports import free_ports
from tests.support.databases import on_both
from tests.support.gateway import until
from tests.support.voice_host import Caller, refusal


@pytest.fixture
async def other(start_gateway, gateway):
    return Caller(await start_gateway())


@on_both
async def test_feed_transcribe_events_and_cancel_work_through_another_replica(caller, other, gateway):
    stream = await caller.mint()
    line, events = await other.feed(stream, holder=gateway), other.follow(stream)
    assert (other.gateway.asr.streams, await other.state(stream)) == ([], "live")
    line.asr.begin()
    line.asr.partial("Is any")
    while (await anext(events))["payload"].get("text") != "Is any":
        pass
    await line.audio(500)
    line.asr.final("Is anybody there?")
    await line.audio(1000)
    assert (await other.transcribe(stream)).json()["finalText"] == "Is anybody there?"

    call = await other.waiting(stream)
    assert (await other.http.post(f"/v1/runs/{stream['runId']}/cancel")).is_success
    assert (await line.closed())[0] == (await call).json()["details"]["reason"] == "cancelled"
    assert [event["type"] async for event in events][-1] == "run.cancelled"
    assert (await other.state(stream), await caller.state(stream)) == ("ended", "ended")

    audio = (await caller.synthesize()).json()["audio"]
    assert (await other.http.get(audio["url"])).content == (await caller.http.get(audio["url"])).content != b""


async def test_hang_ups_and_faults_pass_through(caller, other, gateway):
    stream = await caller.mint()
    line = await other.feed(stream, holder=gateway)
    (await other.waiting(stream)).cancel()
    await until(lambda: len(gateway.server.server_state.tasks) == 1)
    line.asr.begin()
    line.asr.at_flush = "Last words"
    await line.send([b"\0\0", b"\0\0"])
    assert await line.closed() == ("invalid_message", 1008)
    assert (await other.transcribe(stream)).json()["finalText"] == "Last words"

    stream = await caller.mint()
    line = await other.feed(stream, holder=gateway)
    assert (await other.http.delete(stream["url"])).json()["readyState"] == "ended"
    assert await line.closed() == (None, 1000)

    line = await other.feed(await caller.mint(), holder=gateway)
    assert (await asyncio.gather(line.closed(), other.gateway.shut_down()))[0] == ("shutting_down", 1001)


async def test_a_replica_that_stops_refuses_the_call_that_it_forwarded_and_the_turn_waits(caller, other):
    stream = await caller.mint()
    line, call = await caller.feed(stream), await other.waiting(stream)
    await other.gateway.shut_down()
    assert refusal(await call) == (503, "shutting_down")
    call = await caller.waiting(stream)
    await line.say("Are you still there?")
    assert (await call).json()["finalText"] == "Are you still there?"


async def test_a_request_hops_once_even_if_the_row_names_the_wrong_replica(caller, other, start_gateway, gateway):
    stream, third = await caller.mint(), Caller(await start_gateway())
    # By another name, so that the replica does not know itself.
    gateway.sql("UPDATE runs SET replica = ?", f"localhost:{other.gateway.port}")
    assert refusal(await third.transcribe(stream)) == (503, "unavailable")


async def test_a_stream_that_another_replica_has_called_ended_stays_so(caller, gateway):
    stream = await caller.mint()
    line = await caller.feed(stream)
    gateway.sql("UPDATE runs SET status = 'failed'")
    assert (await caller.state(stream), refusal(await caller.transcribe(stream))) == ("ended", (409, "stream_ended"))
    assert await line.closed() == ("unavailable", 1013)


async def test_a_dead_replicas_handle_is_ended_by_the_others(caller, start_gateway, gateway, monkeypatch):
    stream = await caller.mint()
    await gateway.shut_down()
    monkeypatch.setattr(registry, "UPKEEP_S", 0.05)
    other = Caller(await start_gateway())
    # As a kill would have left it.
    gateway.sql("DELETE FROM run_events WHERE sequence > 0")
    gateway.sql("UPDATE runs SET status = 'running', error = NULL, replica = ?", f"127.0.0.1:{free_ports(1)[0]}")
    assert (
        refusal(await other.transcribe(stream)) == refusal(await other.http.get(stream["url"])) == (503, "unavailable")
    )
    gateway.sql("UPDATE runs SET expires_at = created_at")
    assert (await other.events(stream))[-1][0] == "run.failed"
    assert (await other.transcribe(stream)).json()["details"] == {"reason": "replica_lost"}
    assert await other.state(stream) == "ended"
