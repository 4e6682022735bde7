"""A real spoken conversation as a run: against OpenWOP's schemas, and through its makers' client."""

import asyncio
from dataclasses import asdict

import httpx
import pytest
from openwop_client import ForkRunRequest, OpenwopClient, WopError

import myra_client as myra
from tests.support.openwop import VOICE_EVENTS, Runs, assert_whole, payloads, validate, validate_event
from tests.support.speech import silence, spoken


async def interrupt_an_answer(session, question, interruption):
    """The first clip is said to play for as long as it takes, so the machine's speed does not matter."""
    to_say = [question]

    async def speak():
        while True:
            await session.send_audio(to_say.pop() if to_say else silence(0.1))
            await asyncio.sleep(0.1)

    speaking, cancelled = asyncio.create_task(speak()), None
    async for event in session:
        if isinstance(event, myra.Audio) and event.seq == 0 and not cancelled:
            await session.report(event.answer_id, 0, "started")
            to_say.append(interruption)
        elif isinstance(event, myra.Cancelled):
            cancelled = event.answer_id
        elif isinstance(event, myra.Audio) and cancelled:
            await session.stop()
    speaking.cancel()


@pytest.fixture(scope="module")
def conversation(stack, voice_path):
    """The run's id, what a live subscriber got, the durable log, the run, and the stored messages."""

    async def converse():
        question = spoken(voice_path, "What is the capital of France?")
        interruption = spoken(voice_path, "Stop, how many days are in a week?")
        headers = {"Authorization": f"Bearer {stack.token}"}
        async with stack.client() as client, httpx.AsyncClient(base_url=stack.url, headers=headers) as http:
            runs, conversation_id = Runs(http), (await client.create_conversation()).id
            async with client.voice(conversation_id, duplex=True) as session:
                run_id = await runs.newest()
                live = asyncio.to_thread(lambda: list(makers.runs_events(run_id, stream_mode="debug")))
                live, _ = await asyncio.gather(live, interrupt_an_answer(session, question, interruption))
            messages = (await client.conversation(conversation_id)).messages
            return run_id, live, await runs.log(run_id), await runs.get(f"/{run_id}"), messages

    makers = OpenwopClient(stack.url, stack.token)
    return asyncio.run(asyncio.wait_for(converse(), 180))


def as_sent(event):
    return {key: value for key, value in asdict(event).items() if value is not None}


def test_all_seven_events_occur_between_a_start_and_an_end(conversation):
    _, _, log, run, messages = conversation
    assert_whole(log)
    assert {event["type"] for event in log[1:-1]} == VOICE_EVENTS
    turns = [message.content for message in messages if message.role == "user"]
    assert [each["finalText"] for each in payloads(log, "turn_commit")] == turns
    assert "France" in turns[0]
    assert "week" in turns[-1]
    assert payloads(log, "cancelled")[0]["reason"] == "barge-in"
    assert any("confidence" in each for each in payloads(log, "endpoint_candidate"))
    assert payloads(log, "synthesis_chunk")[0]["durationMs"] > 0
    assert payloads(log, "synthesis_chunk")[-1]["final"]
    assert run["status"] == "completed"


def test_discovery_the_run_and_every_event_validate(stack, conversation):
    _, live, log, run, _ = conversation
    validate(httpx.get(f"{stack.url}/.well-known/openwop").json(), "capabilities")
    validate(run, "run-snapshot")
    for event in [*log, *map(as_sent, live)]:
        validate_event(event)


def test_the_makers_client_reads_discovery_the_run_and_its_events(stack, conversation):
    run_id, live, log, _, _ = conversation
    makers = OpenwopClient(stack.url, stack.token)
    voice = makers.discovery_capabilities().aiProviders.realtimeVoice
    assert (voice.transcription, voice.turnDetection, voice.bargeIn) == ("streaming", "semantic", "supported")
    assert makers.runs_get(run_id).status == "completed"

    assert [as_sent(event) for event in live if event.payload.get("isFinal") is not False] == log
    assert len(live) > len(log), "no interim came"
    assert list(map(as_sent, makers.runs_events(run_id, stream_mode="debug", last_event_id="2"))) == log[3:]
    polled = makers.runs_poll_events(run_id)
    assert (list(map(as_sent, polled.events)), polled.isComplete) == (log, True)
    fork = makers.runs_fork(run_id, ForkRunRequest(fromSeq=0, mode="replay"))
    assert [event.payload for event in makers.runs_poll_events(fork.runId).events] == [each["payload"] for each in log]
    assert makers.runs_cancel(run_id).status == "completed"
    with pytest.raises(WopError) as refusal:
        makers.runs_get("unknown")
    assert (refusal.value.status, refusal.value.envelope.error) == (404, "run_not_found")
