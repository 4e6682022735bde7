"""OpenWOP on real speech through the four real processes: against its schemas, and through its makers' client."""

import asyncio
import json
import re
from dataclasses import asdict

import httpx
import pytest
from openwop_client import ForkRunRequest, OpenwopClient, WopError
from websockets.asyncio.client import connect

import myra_client as myra
from myra_bench.recordings import load_recordings
from tests.support.openwop import VOICE_EVENTS, Runs, assert_whole, payloads, types, validate, validate_event
from tests.support.speech import silence, spoken
from tests.support.voice_host import VOICE, refusal

SEAMS = "/v1/host/sample"


@pytest.fixture
async def clients(stack):
    headers = {"Authorization": f"Bearer {stack.token}"}
    async with (
        httpx.AsyncClient(base_url=stack.url, headers=headers, timeout=120, trust_env=False) as one,
        httpx.AsyncClient(base_url=stack.url, headers=headers, trust_env=False) as other,
    ):
        yield one, Runs(other)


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


async def result_of(call):
    response = await call
    assert response.is_success, response.text
    return response.json()


def words(text):
    return re.findall(r"\w+", text.lower())


def validate_payloads(events):
    for event in events:
        validate(event["payload"], "run-event-payloads", f"/$defs/_typeIndex/properties/{event['type']}")


async def test_recordings_through_a_stream_ref_with_a_language_for_each_call(stack, clients, speech_dir):
    http, runs = clients
    recordings = {each.path.stem: each for each in load_recordings(speech_dir, "commands", "sentences")}
    english = recordings["en_minds_AU_app_error_0025"]
    german = next(each for each in recordings.values() if each.language == "de")
    stream = await result_of(http.post(f"{VOICE}/streams", json={"languageCode": "en-AU"}))
    feed_url, turns = stack.url.replace("http", "ws") + stream["feedUrl"], []

    async def feed(socket, pcm):
        for start in range(0, len(pcm), 3200):
            await socket.send(pcm[start : start + 3200])
            # Speech that outruns the recogniser gets its final and no interim.
            await asyncio.sleep(0.03 if follower.interims else 0.15)

    async with (
        connect(feed_url, additional_headers={"Authorization": f"Bearer {stack.token}"}, proxy=None) as socket,
        runs.following(stream["runId"]) as follower,
    ):
        assert json.loads(await socket.recv()) == {"type": "ready"}
        for recording in (english, german):
            body = {"audio": {"streamRef": stream["streamRef"]}, "languageCode": recording.language}
            call = http.post(f"{VOICE}/transcribe", json=body | {"endpointing": {"silenceMs": 1500}})
            turn, _ = await asyncio.gather(result_of(call), feed(socket, recording.pcm() + silence(3)))
            turns.append(turn)
        await socket.send(json.dumps({"type": "stop"}))
        events = await follower.ended()

    assert [turn["language"] for turn in turns] == ["en", "de"]
    assert {"updated", "crashes", "open"} <= set(words(turns[0]["finalText"]))
    assert len(set(words(turns[1]["finalText"])) & set(words(german.text))) >= len(set(words(german.text))) / 2
    assert payloads(events, "turn_commit") == [{key: turn[key] for key in ("atMs", "finalText")} for turn in turns]
    assert_whole(follower.durable)
    assert follower.interims
    for index, event in enumerate(events):
        validate_event(event)
        if prefix := event["payload"].get("committedPrefix"):
            assert payloads(events[index:], "turn_commit")[0]["finalText"].startswith(prefix)


async def test_what_is_synthesised_is_transcribed_again_by_its_url(stack, clients):
    http, runs = clients
    text = "When the weather is good, we walk to the river. Please bring some water."
    made = await result_of(http.post(f"{VOICE}/synthesize", json={"text": text, "voiceId": "default", "stream": True}))
    chunks = payloads(await runs.log(made["runId"]), "synthesis_chunk")
    assert [chunk["final"] for chunk in chunks] == [False, False, True]
    assert sum(chunk["durationMs"] for chunk in chunks) == pytest.approx(1000 * made["audio"]["durationSeconds"], abs=5)
    for url, expected in [(stack.url + made["audio"]["url"], "weather.*river.*water"), (chunks[2]["url"], "^please")]:
        heard = await result_of(http.post(f"{VOICE}/transcribe", json={"audio": {"url": url}, "languageCode": "en"}))
        assert re.search(expected, heard["finalText"].lower())


async def test_the_three_seams(clients):
    http, _ = clients
    body = {"audio": {"streamRef": "stream:conformance/mic"}, "languageCode": "en-US"}
    for heard in await asyncio.gather(*(result_of(http.post(f"{SEAMS}/ai/call-transcriber", json=body)) for _ in "12")):
        assert "story" in words(heard["finalText"])
        assert re.fullmatch(
            "speech_start .*endpoint_candidate transcript turn_commit", " ".join(types(heard["events"]))
        )
        assert heard["events"][-1]["payload"] == {"finalText": heard["finalText"], "atMs": heard["atMs"]}
    unknown = {"audio": {"streamRef": "stream:conformance/other"}}
    assert refusal(await http.post(f"{SEAMS}/ai/call-transcriber", json=unknown)) == (400, "stream_not_found")

    for streams, finals in [(False, []), (True, [False, True])]:
        body = {"text": "Good morning. Welcome aboard.", "voiceId": "host:narrator-test", "stream": streams}
        made = await result_of(http.post(f"{SEAMS}/ai/call-speech-synthesizer", json=body))
        assert made["audio"]["voiceId"] == "host:narrator-test"
        assert [event["payload"]["final"] for event in made["events"]] == finals

    conversations = await result_of(http.get("/admin/v1/conversations"))
    cut = await result_of(http.post(f"{SEAMS}/voice/barge-in", json={}))
    kinds = types(cut["events"])
    assert (
        kinds.index("turn_commit") < kinds.index("synthesis_chunk") < kinds.index("barge_in") < kinds.index("cancelled")
    )
    assert "synthesis_chunk" not in kinds[kinds.index("cancelled") :]
    assert payloads(cut["events"], "cancelled")[0]["reason"] == "barge-in"
    assert await result_of(http.get("/admin/v1/conversations")) == conversations
    validate_payloads([*heard["events"], *made["events"], *cut["events"]])
