import pytest

import myra_client as myra
from myra_service.ports import free_ports
from tests.support.gateway import until


async def test_a_conversation_comes_as_typed_events(gateway):
    async with myra.Client(gateway.url + "/", gateway.token + "\n") as client:
        conversation = await client.create_conversation("Tea")
        async with client.voice(conversation.id) as session:
            asr = gateway.asr.streams[0]
            asr.begin()
            asr.final("What time is it?")
            await session.send_audio(bytes(100_000))
            events = []
            async for event in session:
                events.append(event)
                if isinstance(event, myra.AnswerEnd):
                    await session.stop()
        stored = await client.conversation(conversation.id)
    assert [type(event) for event in events] == [
        *(myra.Final, myra.Turn, myra.AnswerStart, myra.Audio, myra.Audio, myra.AnswerEnd)
    ]
    assert [event.data for event in events[3:5]] == [b"Sure.", b"It is noon."]
    assert [message.id for message in stored.messages] == [events[1].message_id, events[-1].message_id]


async def test_a_close_with_an_error_is_raised_with_its_code(gateway):
    async with myra.Client(gateway.url, gateway.token) as client:
        with pytest.raises(myra.SessionClosed) as closed:
            await client.voice("00000000-0000-0000-0000-000000000000").__aenter__()
        assert (closed.value.code, closed.value.close_code) == ("conversation_not_found", 4404)
        async with client.dictation() as session:
            gateway.asr.streams[0].fail()
            await until(lambda: not gateway.server.server_state.tasks)
            await session.send_audio(bytes(640))
            with pytest.raises(myra.SessionClosed, match="1013 unavailable"):
                await anext(aiter(session))


async def test_a_wrong_token_is_refused_on_both_paths(gateway):
    async with myra.Client(gateway.url, "myra_wrong") as client:
        for attempt in (client.me(), client.dictation().__aenter__()):
            with pytest.raises(myra.Refused) as refused:
                await attempt
            assert (refused.value.status, refused.value.code) == (401, "unauthenticated")


async def test_a_gateway_that_is_not_there():
    async with myra.Client(f"http://127.0.0.1:{free_ports(1)[0]}", "token") as client:
        for attempt in (client.me(), client.dictation().__aenter__()):
            with pytest.raises(myra.ConnectionFailed, match=r"Cannot reach http://127\.0\.0\.1"):
                await attempt


@pytest.mark.parametrize(
    ("url", "token"), [("127.0.0.1:8080", "t"), ("ftp://h", "t"), ("http://h", ""), ("http://h", "a\nb")]
)
def test_a_url_or_token_that_cannot_work(url, token):
    with pytest.raises(myra.MyraError):
        myra.Client(url, token)
