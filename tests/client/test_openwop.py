import asyncio
import contextlib
import io
from uuid import UUID

import grpc
import pytest
import soundfile

import myra_client as myra
from tests.support.gateway import until

TEXT = "The kettle is on. Tea is at five."


@pytest.fixture
async def openwop(gateway):
    gateway.tts.clip = lambda _: bytes(22050)
    async with myra.Client(gateway.url, gateway.token) as client:
        yield client.openwop


async def say(gateway, stream, text):
    asr = gateway.asr.streams[-1]
    goal = asr.position + 8000
    asr.begin()
    await stream.send_audio(bytes(16000))
    await until(lambda: asr.position >= goal)
    asr.final(text, "de")
    await stream.send_audio(bytes(96000))
    await until(lambda: asr.position >= goal + 48000)


async def test_a_stream_gives_its_turns_and_its_run_their_events(gateway, openwop):
    async with openwop.stream(language="de-DE", silence_ms=400, interims=False) as stream:
        assert not gateway.resources.runs.live(UUID(stream.run_id)).interims
        await say(gateway, stream, "Guten Morgen.")
        first = await openwop.transcribe(stream_ref=stream.stream_ref)
        await say(gateway, stream, "Wie spät ist es?")
        await stream.stop()
        turns = [first] + [turn async for turn in stream]
    assert [(turn.final_text, turn.at_ms) for turn in turns] == [("Guten Morgen.", 500), ("Wie spät ist es?", 4000)]
    assert gateway.asr.streams[0].configure.language == "de"

    events = [event async for event in openwop.events(stream.run_id)]
    assert [event.sequence for event in events] == list(range(len(events)))
    commits = [event.payload["finalText"] for event in events if event.type == "voice.turn_commit"]
    assert (commits, events[-1].type) == ([turn.final_text for turn in turns], "run.completed")
    for after in (1, events[-1].sequence):
        assert [event async for event in openwop.events(stream.run_id, after=after)] == events[after + 1 :]


async def test_events_go_on_where_a_broken_connection_left_off(gateway, openwop):
    async with openwop.stream() as stream:
        following = openwop.events(stream.run_id)
        events = [await anext(following)]
        for connection in list(gateway.server.server_state.connections):
            if connection.scope["type"] == "http" and connection.scope["path"].endswith("/events"):
                connection.transport.abort()
                break
        else:
            pytest.fail("the events have no connection")
        await say(gateway, stream, "Guten Morgen.")
        await stream.stop()
        events += [event async for event in following]
    assert events == [event async for event in openwop.events(stream.run_id)]


async def test_a_stream_that_breaks_says_why(gateway, openwop):
    async with openwop.stream() as stream:
        gateway.asr.streams[0].fail()
        with pytest.raises(myra.Refused) as refused:
            await anext(aiter(stream))
    assert (refused.value.code, refused.value.details) == ("stream_ended", {"reason": "unavailable"})


async def test_speech_comes_whole_or_clause_by_clause(gateway, openwop):
    whole = await openwop.synthesize(TEXT, language="de", mime_type="audio/wav", speed=0.25)
    assert whole.mime_type == "audio/wav"
    assert [whole.duration_s, soundfile.info(io.BytesIO(whole.data)).duration] == pytest.approx([4, 4], rel=0.1)
    clauses = [clause async for clause in openwop.synthesize_clauses(TEXT, mime_type="audio/wav")]
    assert [soundfile.info(io.BytesIO(clause.data)).duration for clause in clauses] == [0.5, 0.5]


async def test_a_failure_after_the_first_clause_is_raised(gateway, openwop):
    gateway.tts.clip = lambda text: bytes(22050) if "kettle" in text else grpc.StatusCode.INTERNAL
    clauses = openwop.synthesize_clauses(TEXT)
    assert (await anext(clauses)).duration_s == 0.5
    with pytest.raises(myra.RunFailed, match="provider_unavailable"):
        await anext(clauses)


async def test_leaving_the_clauses_early_cancels_the_run(gateway, openwop):
    async def only_the_first(request, _):
        if "kettle" not in request.text:
            await asyncio.Event().wait()

    gateway.tts.before_chunk = only_the_first
    async with contextlib.aclosing(openwop.synthesize_clauses(TEXT)) as clauses:
        first = await anext(clauses)
    assert [event.type async for event in openwop.events(first.run_id)][-1] == "run.cancelled"


async def test_the_flat_error_is_understood(openwop):
    with pytest.raises(myra.Refused, match="No such voice") as refused:
        await openwop.synthesize(TEXT, voice_id="nobody")
    assert (refused.value.status, refused.value.code) == (400, "speech_synthesis_failed")
    with pytest.raises(myra.Refused, match="stream_not_found"):
        await openwop.transcribe(stream_ref="stream:nothing/mic")
