"""OpenWOP's calls and seams, on real speech through the four real processes."""

import asyncio
import json
import re

import httpx
import pytest
from websockets.asyncio.client import connect

from myra_bench.recordings import load_recordings
from tests.support.openwop import Runs, assert_whole, payloads, types, validate, validate_event
from tests.support.speech import silence
from tests.support.stack import running_stack
from tests.support.voice_host import VOICE, refusal

SEAMS = "/v1/host/sample"


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with running_stack(tmp_path_factory.mktemp("stack"), MYRA_OPENWOP_SEAMS="true") as stack:
        yield stack


@pytest.fixture
async def clients(stack):
    headers = {"Authorization": f"Bearer {stack.token}"}
    async with (
        httpx.AsyncClient(base_url=stack.url, headers=headers, timeout=120, trust_env=False) as one,
        httpx.AsyncClient(base_url=stack.url, headers=headers, trust_env=False) as other,
    ):
        yield one, Runs(other)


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
            await asyncio.sleep(0.03)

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
    spoken = await result_of(
        http.post(f"{VOICE}/synthesize", json={"text": text, "voiceId": "default", "stream": True})
    )
    chunks = payloads(await runs.log(spoken["runId"]), "synthesis_chunk")
    assert [chunk["final"] for chunk in chunks] == [False, False, True]
    assert sum(chunk["durationMs"] for chunk in chunks) == pytest.approx(
        1000 * spoken["audio"]["durationSeconds"], abs=5
    )
    for url, expected in [(stack.url + spoken["audio"]["url"], "weather.*river.*water"), (chunks[2]["url"], "^please")]:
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
        spoken = await result_of(http.post(f"{SEAMS}/ai/call-speech-synthesizer", json=body))
        assert spoken["audio"]["voiceId"] == "host:narrator-test"
        assert [event["payload"]["final"] for event in spoken["events"]] == finals

    cut = await result_of(http.post(f"{SEAMS}/voice/barge-in", json={}))
    kinds = types(cut["events"])
    assert (
        kinds.index("turn_commit") < kinds.index("synthesis_chunk") < kinds.index("barge_in") < kinds.index("cancelled")
    )
    assert "synthesis_chunk" not in kinds[kinds.index("cancelled") :]
    assert payloads(cut["events"], "cancelled")[0]["reason"] == "barge-in"
    assert (await result_of(http.get("/admin/v1/conversations")))["items"] == []
    validate_payloads([*heard["events"], *spoken["events"], *cut["events"]])
