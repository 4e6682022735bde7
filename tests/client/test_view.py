import asyncio

import pytest

import myra_client as myra
from tests.support.gateway import until


@pytest.fixture
async def client(gateway):
    async with myra.Client(gateway.url, gateway.token) as client:
        yield client


@pytest.fixture
async def view(gateway, client):
    return await client.view(await gateway.conversation())


async def say(gateway, session, text):
    asr = gateway.asr.streams[0]
    goal = asr.position + 8000
    asr.begin()
    await session.send_audio(bytes(16000))
    await until(lambda: asr.position >= goal)
    asr.final(text)
    await session.send_audio(bytes(80000))
    await until(lambda: asr.position >= goal + 40000)


async def next_of(kind, events):
    return await anext(event async for event in events if isinstance(event, kind))


def texts(view):
    return [message.content for message in view.messages]


async def test_a_resumed_turn_stays_one_message_and_its_answer_is_read_back(gateway, client, view):
    gateway.llm.script = [asyncio.Event()]
    async with client.voice(view.id) as session:
        events = view.follow(session)
        await say(gateway, session, "Book a table.")
        await next_of(myra.Turn, events)
        assert texts(view) == ["Book a table."]
        await until(lambda: gateway.llm.running)
        gateway.llm.script = ["Done."]
        await say(gateway, session, "For two.")
        await next_of(myra.Turn, events)
        assert texts(view) == ["Book a table. For two."]
        await next_of(myra.AnswerEnd, events)
        assert texts(view) == ["Book a table. For two.", "Done."]


async def test_an_answer_that_is_cancelled_after_its_end_shows_what_was_heard(gateway, client, view):
    gateway.tts.seconds = 1
    async with client.voice(view.id, duplex=True) as session:
        events, playback = view.follow(session), myra.Playback(session)
        await say(gateway, session, "What time is it?")
        playback.note(await next_of(myra.Audio, events))
        await playback.read(320)
        await next_of(myra.AnswerEnd, events)
        assert texts(view)[1] == "Sure. It is noon."
        await playback.stop_answer()
        await next_of(myra.Cancelled, events)
        assert (texts(view)[1].strip(), view.messages[1].stopped_partial) == ("Sure.", True)


async def test_an_unclean_close_brings_the_answer_that_no_frame_announced(gateway, client, view):
    gateway.llm.script = ["Sure. It is ", asyncio.Event()]
    async with client.voice(view.id) as session:
        events = view.follow(session)
        await say(gateway, session, "What time is it?")
        await next_of(myra.Audio, events)
        gateway.asr.streams[0].fail()
        with pytest.raises(myra.SessionClosed, match="unavailable"):
            await next_of(myra.AnswerEnd, events)
    assert [message.stopped_partial for message in view.messages] == [False, True]
    assert not view.is_stale


async def test_a_read_that_fails_does_not_hide_why_the_session_ended(gateway, client, view):
    async with client.voice(view.id) as session:
        await gateway.shut_down()
        with pytest.raises(myra.SessionClosed, match="shutting_down"):
            await anext(view.follow(session))
    assert view.is_stale
