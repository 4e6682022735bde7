"""The Responses API, as the official SDK uses it."""

import json

import openai
import pytest
from grpc import StatusCode
from openai.types.responses import Response, ResponseStreamEvent
from pydantic import TypeAdapter

from myra_protos.llm.v1 import llm_pb2
from tests.gateway.chat.scene import CONV, NOTE_SCHEMA, logged, official
from tests.gateway.chat.test_completions import shown
from tests.support.fake_services import tool_call

TOOL = {"type": "function", "name": "find_note", "parameters": NOTE_SCHEMA, "strict": True}
EVENT = TypeAdapter(ResponseStreamEvent)


def post(gateway, headers=None, **body):
    body = {"model": "myra", "input": "What time is it?"} | body
    return gateway.admin.post(f"{gateway.url}/v1/responses", json=body, headers=headers)


def events(response):
    """Each is checked against the SDK's types."""
    found = []
    for chunk in response.text.strip().split("\n\n"):
        name, data = chunk.split("\n")
        found.append(EVENT.validate_json(data.removeprefix("data: ")))
        assert (name, found[-1].sequence_number) == (f"event: {found[-1].type}", len(found) - 1)
    return found


async def test_an_answer_whole_and_as_events(gateway):
    conversation, shape = await gateway.conversation(), {"name": "note", "schema": NOTE_SCHEMA}
    options = {"instructions": "Be brief.", "max_output_tokens": 9, "temperature": 0.5}
    options |= {"text": {"format": {"type": "json_schema"} | shape}, "reasoning": {"effort": "none"}, "include": []}
    whole = Response.model_validate((await post(gateway, {CONV: conversation}, **options)).json())
    assert (whole.output_text, whole.status, whole.usage.total_tokens) == ("Sure. It is noon.", "completed", 22)
    [request] = gateway.llm.requests
    assert shown(request) == [("system", "Be brief."), ("user", "What time is it?")]
    assert request.sampling == llm_pb2.Sampling(max_tokens=9, temperature=0.5)
    assert json.loads(request.response_format_json) == {"type": "json_schema", "json_schema": shape}
    assert await gateway.texts(conversation) == ["What time is it?", "Sure. It is noon."]
    streamed = events(await post(gateway, stream=True))
    assert "".join(each.delta for each in streamed if each.type == "response.output_text.delta") == whole.output_text
    assert (streamed[-1].type, streamed[-1].response.output_text) == ("response.completed", whole.output_text)
    assert await logged(gateway, "kind, outcome") == [("typed", "ok")] * 2


@pytest.mark.parametrize("streamed", [False, True])
async def test_a_client_calls_its_own_tools(gateway, streamed):
    gateway.llm.scripts.append(["Wait.", *tool_call("find_note", {"note": 1}), *tool_call("find_note", {"note": 2}, 1)])
    async with official(gateway) as client:

        async def ask(items):
            if not streamed:
                return await client.responses.create(model="myra", input=items, tools=[TOOL])
            async with client.responses.stream(model="myra", input=items, tools=[TOOL]) as stream:
                return await stream.get_final_response()

        items = [{"role": "user", "content": [{"type": "input_text", "text": "Find them."}]}]
        message, *calls = (await ask(items)).output
        results = [{"type": "function_call_output", "call_id": call.call_id, "output": "Noon."} for call in calls]
        assert (await ask([*items, message, *calls, *results])).output_text == "Sure. It is noon."
    assert [json.loads(call.arguments) for call in calls] == [{"note": 1}, {"note": 2}]
    first, second = gateway.llm.requests
    assert [(tool.name, tool.strict) for tool in first.tools] == [("find_note", True)]
    assert shown(second)[1:] == [("user", "Find them."), ("assistant", "Wait."), ("tool", "Noon."), ("tool", "Noon.")]
    assert [call.id for call in second.messages[2].tool_calls] == [each.tool_call_id for each in second.messages[3:]]


async def test_an_answer_that_is_cut_short_or_breaks_off_says_so(gateway):
    cut = llm_pb2.GenerateResponse(finish={"reason": llm_pb2.FINISH_REASON_LENGTH})
    gateway.llm.scripts += [["It is", *tool_call("find_note", "{"), cut], ["It is ", StatusCode.INTERNAL]]
    last = events(await post(gateway, stream=True, tools=[TOOL]))[-1]
    assert (last.type, last.response.incomplete_details.reason) == ("response.incomplete", "max_output_tokens")
    assert [item.status for item in last.response.output] == ["incomplete"] * 2
    assert events(await post(gateway, stream=True))[-1].type == "response.failed"


async def test_what_cannot_be_honoured_is_refused_by_name(gateway):
    for name, value in [
        *{"previous_response_id": "resp_1", "conversation": "c", "background": True, "prompt": {"id": "p"}}.items(),
        *{"reasoning": {"effort": "high"}, "tool_choice": "required", "model": None, "input": 5}.items(),
        *{"truncation": "disabled", "temperature": 3, "max_output_tokens": 0, "text": {"format": {}}}.items(),
        ("tools", [{"type": "web_search"}]),
        ("input", [{"type": "item_reference", "id": "msg_1"}]),
        ("input", [{"role": "user", "content": [{"type": "input_image", "image_url": "data:,"}]}]),
    ]:
        response = await post(gateway, **{name: value})
        assert (response.status_code, response.json()["error"]["param"].partition(".")[0]) == (400, name)
    async with official(gateway, "wrong") as client:
        with pytest.raises(openai.AuthenticationError):
            await client.responses.create(model="myra", input="Hi.")
    assert gateway.llm.requests == []
