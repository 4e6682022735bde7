import asyncio
import json

import pytest

from myra_gateway.session.outbox import Clip, Outbox, Ready
from tests.support.gateway import DICTATION, DUPLEX, until

SENTENCES = ["It is **noon**. ", "The sun is high. ", "Lunch is ready. "]
QUESTION = "What time is it?"


async def playing(gateway, *, has_ended, started=1):
    """With clips so long that the answer stays audible on the slowest machine."""
    gateway.llm.script = [*SENTENCES, "Enjoy", *([] if has_ended else [asyncio.Event()])]
    line = await gateway.call(subprotocols=["other", DUPLEX])
    assert line.connection.subprotocol == DUPLEX
    gateway.tts.seconds, gateway.tts.chunk_s = 60, 20
    await line.say(QUESTION)
    while len(line.of("audio")) < len(SENTENCES):
        await line.receive()
    if has_ended:
        await line.until("answer_end")
    line.answer_id = line.of("audio")[0]["answer_id"]
    for seq in range(started):
        await line.send({"type": "playback", "answer_id": line.answer_id, "seq": seq, "state": "started"})
    await line.audio(20)
    gateway.llm.script, gateway.tts.seconds = ["Fine."], 0.5
    line.frames.clear()
    return line


@pytest.mark.parametrize("has_ended", [False, True])
async def test_words_cut_the_answer_to_what_was_heard_and_the_next_answer_sees_that(gateway, has_ended):
    line = await playing(gateway, has_ended=has_ended, started=2)
    await line.say("What about Rome?")
    while not any(end["status"] == "ok" for end in line.of("answer_end")):
        await line.receive()
    assert line.kinds[:2] == ["speech_start", "barge_in"]
    assert line.of("cancelled") == [{"type": "cancelled", "answer_id": line.answer_id}]
    assert [clip["text"] for clip in line.of("audio")] == ["Fine."]
    heard = "It is **noon**. The"
    _, cut, *_ = await gateway.messages(line.conversation)
    assert (cut["content"], cut["stopped_partial"]) == (heard, True)
    ends = [(end["code"], end["message_id"]) for end in line.of("answer_end") if end["answer_id"] == line.answer_id]
    assert ends == ([] if has_ended else [("barged_in", cut["id"])])
    assert await gateway.texts(line.conversation) == [QUESTION, heard, "What about Rome?", "Fine."]
    assert [message.content for message in gateway.llm.requests[-1].messages][-2] == heard
    await until(lambda: gateway.llm.running == 0)


async def test_a_cancel_stops_the_model_and_is_metered(gateway):
    line = await playing(gateway, has_ended=False, started=0)
    await line.send({"type": "cancel"})
    assert (await line.until("answer_end"))["code"] == "barged_in"
    assert line.kinds == ["cancelled", "answer_end"]
    await until(lambda: gateway.llm.running == 0)
    await line.send({"type": "cancel"})
    assert await line.stop() == (None, 1000)
    assert await gateway.texts(line.conversation) == [QUESTION, "It"]
    assert await metered(gateway) == [("spoken", "barged_in", 0.5, 180)]


@pytest.mark.parametrize("has_ended", [False, True])
async def test_a_session_that_ends_in_mid_playback_keeps_what_was_heard(gateway, has_ended):
    line = await playing(gateway, has_ended=has_ended)
    assert await line.stop() == (None, 1000)
    _, cut = await gateway.messages(line.conversation)
    assert (cut["content"], cut["stopped_partial"], line.kinds) == ("It", True, [])
    assert [outcome for _, outcome, *_ in await metered(gateway)] == ["ok" if has_ended else "aborted"]


async def test_a_backchannel_changes_nothing(gateway):
    line = await playing(gateway, has_ended=True, started=4)
    await line.say("Mhm.")
    await line.until("continue")
    assert await line.stop() == (None, 1000)
    assert line.kinds == ["speech_start", "barge_in", "continue"]
    assert [each["stopped_partial"] for each in await gateway.messages(line.conversation)] == [False, False]


async def test_a_malformed_duplex_frame_ends_the_session(gateway):
    good = {"type": "playback", "answer_id": "0b6f4c1e-5d0a-4f57-9c3e-7a1d2b8e6f40", "seq": 0, "state": "started"}
    faults = [{"seq": -1}, {"seq": True}, {"seq": "0"}, {"state": "paused"}, {"answer_id": "x"}, {"type": "cancel"}]
    for frame in [*(json.dumps(good | fault) for fault in faults), "[]", '{"type":[]}', "{"]:
        line = await gateway.call(subprotocols=[DUPLEX])
        await line.send(good | {"seq": 10**30})
        await line.audio(20)
        await line.send(frame)
        assert await line.closed() == ("invalid_message", 1008), frame


async def test_a_plain_socket_and_dictation_have_no_duplex(gateway):
    for options in ({}, {"path": DICTATION, "subprotocols": [DUPLEX]}):
        line = await gateway.call(**options)
        await line.say("", then_ms=20)
        await line.send({"type": "cancel"})
        assert await line.closed() == ("invalid_message", 1008)
        assert (line.connection.subprotocol, line.kinds) == (None, ["ready", "error"])


async def test_dictation_is_metered(gateway):
    line = await gateway.call(path=DICTATION)
    await line.say("Dear Anna,")
    await line.stop()
    assert await metered(gateway) == [("transcribed", "ok", 0.5, 0)]


async def test_dropped_clips_leave_the_outbox_and_make_room():
    outbox = Outbox(audio_limit_bytes=1)
    kept = [Ready(None), Clip("other", 0, "", b"x", 1)]
    for event in [Clip("cut", 0, "", b"xx", 1), *kept, Clip("cut", 1, "", b"xx", 1)]:
        outbox.put(event)
    outbox.drop_clips("cut")
    await asyncio.wait_for(outbox.room(), 5)
    outbox.close()
    assert [event async for event in outbox] == kept


async def metered(gateway):
    await gateway.resources.store.requests.flush()
    return [tuple(row) for row in gateway.sql("select kind, outcome, heard_s, spoken_s from requests")]
