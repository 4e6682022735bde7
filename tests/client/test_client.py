import contextlib
import io
import json
from pathlib import Path

import pytest
import soundfile
from websockets.asyncio.server import serve

import myra_client as myra
from myra_client.events import EVENTS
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
    assert [(event.text, event.sample_rate) for event in events[3:5]] == [("Sure.", None), ("It is noon.", None)]
    assert [soundfile.info(io.BytesIO(event.data)).format for event in events[3:5]] == ["MP3"] * 2
    assert [message.id for message in stored.messages] == [events[1].message_id, events[-1].message_id]


def test_every_frame_of_the_schema_has_its_event():
    schemas = json.loads((Path(__file__).parents[2] / "docs/frames.schema.json").read_text())["$defs"]
    frames = [schemas[each["$ref"].split("/")[-1]]["properties"] for each in schemas["GatewayFrame"]["oneOf"]]
    keys = {}
    for frame in frames:
        for name in frame["type"].get("enum") or [frame["type"]["const"]]:
            keys.setdefault(name, set()).update(frame.keys() - {"type", "bytes"})
    del keys["ready"], keys["error"]
    assert keys == {name: kind.model_fields.keys() - {"data"} for name, kind in EVENTS.items()}


@contextlib.asynccontextmanager
async def other_gateway(*frames):
    """It knows no subprotocol."""

    async def play(socket):
        async for _ in socket:
            for frame in ({"type": "ready", "language": "en", "limits": {"max_frame_bytes": 640}}, *frames):
                await socket.send(frame if isinstance(frame, bytes) else json.dumps(frame))
            return

    async with (
        serve(play, "127.0.0.1", 0) as server,
        myra.Client(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", "token") as client,
    ):
        yield client


async def test_what_a_newer_gateway_adds_is_passed_over():
    frames = {"type": "picture"}, b"\x89PNG", {"type": "notice", "code": "new", "level": 2}
    async with other_gateway(*frames) as client, client.voice("c") as session:
        assert [event async for event in session] == [myra.Notice(code="new")]


async def test_duplex_is_never_silently_missing():
    async with other_gateway() as client:
        with pytest.raises(myra.Refused, match=r"did not accept myra\.duplex\.v1.*duplex_unsupported"):
            await client.voice("c", duplex=True).__aenter__()
        with pytest.raises(myra.Refused, match=r"did not accept myra\.stream\.v1.*stream_unsupported"):
            await client.voice("c", stream=True).__aenter__()
        async with client.voice("c") as session:
            with pytest.raises(myra.MyraError, match="duplex=True"):
                await session.cancel()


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
