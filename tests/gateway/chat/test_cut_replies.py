"""A reply that the model's server cut short is stored and shown as cut."""

import pytest

from myra_protos.llm.v1.llm_pb2 import GenerateResponse
from tests.gateway.chat.scene import CONV, events, post
from tests.support.databases import on_both
from tests.support.gateway import STREAM


def ending(reason):
    return ["Sure. ", "It is", GenerateResponse(finish={"reason": f"FINISH_REASON_{reason.upper()}"})]


async def answers(gateway, thread):
    stored = [each for each in await gateway.messages(thread) if each["role"] == "assistant"]
    return [(each["content"], each["stopped_partial"], each["finish_reason"]) for each in stored]


@on_both
async def test_a_typed_reply(gateway):
    thread = await gateway.conversation()
    gateway.llm.scripts.extend(map(ending, ("length", "content_filter", "stop")))
    whole, stream, _ = [await post(gateway, {CONV: thread}, stream=each) for each in (False, True, False)]
    shown = [each["choices"][0]["finish_reason"] for each in (whole.json(), events(stream)[-1])]
    assert shown == ["length", "content_filter"]
    assert await answers(gateway, thread) == [
        ("Sure. It is", True, "length"),
        ("Sure. It is", True, "content_filter"),
        ("Sure. It is", False, None),
    ]
    # Asking the same again is a new turn, and no retry of one that broke off.
    assert len(await gateway.messages(thread)) == 6


@pytest.mark.parametrize("subprotocols", [None, [STREAM]])
async def test_a_spoken_reply(gateway, subprotocols):
    gateway.llm.script = ending("length")
    line = await gateway.call(subprotocols=subprotocols)
    end = await line.ask()
    assert (end["status"], end["finish_reason"]) == ("ok", "length")
    assert await answers(gateway, line.conversation) == [("Sure. It is", True, "length")]


async def test_a_whole_reply_ends_with_the_protocols_keys_alone(gateway):
    assert set(await (await gateway.call()).ask()) == {"type", "answer_id", "message_id", "status"}
