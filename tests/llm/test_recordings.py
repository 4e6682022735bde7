"""Tool calls as a real vLLM sent them, through the real LLM service and the real gateway."""

import json

import pytest

from tests.gateway.chat.scene import ToolServer, logged, official
from tests.llm.recordings import CUT_OFF, FUNCTION, QUESTION, TOOL, WHOLE
from tests.llm.scripted_server import status, stream

each_whole = pytest.mark.parametrize("recording", WHOLE, ids=lambda recording: recording.name)


@pytest.fixture
async def gateway(start_gateway, relay):
    return await start_gateway(llm_address=relay.address)


@pytest.fixture
async def tool(gateway):
    async with ToolServer() as tool:
        tool.default = lambda body: status(200, f"{body['title']} is gone.")
        await gateway.create("/tools", url=tool.url, **FUNCTION)
        yield tool


def last_usage(recording):
    usage = json.loads(recording.file.read_text().split("data: ")[-2])["usage"]
    return usage["prompt_tokens"], usage["completion_tokens"]


@each_whole
async def test_the_official_client_puts_the_calls_together(server, gateway, recording):
    server.script(stream(recording.file.read_bytes()))
    asked = {"model": "myra", "messages": [{"role": "user", "content": QUESTION}], "tools": [TOOL]}
    async with official(gateway) as client, client.chat.completions.stream(**asked) as events:
        (choice,) = (await events.get_final_completion()).choices
    calls = choice.message.tool_calls
    assert [(call.function.name, json.loads(call.function.arguments)) for call in calls] == [
        ("delete_note", {"title": title}) for title in recording.titles
    ]
    assert all(f'"id":"{call.id}"' in recording.file.read_text() for call in calls)
    assert (choice.message.content or "", choice.finish_reason) == (recording.text, "tool_calls")
    assert await logged(gateway, "prompt_tokens, completion_tokens") == [last_usage(recording)]


@each_whole
async def test_a_spoken_turn_runs_the_calls_and_shows_the_model_their_results(server, gateway, tool, recording):
    server.script(stream(recording.file.read_bytes()))
    line = await gateway.call()
    assert (await line.ask(QUESTION))["status"] == "ok"
    assert tool.requests == [{"title": title} for title in recording.titles]
    first, second = server.requests
    assert first["tools"] == [TOOL]
    called, *results = second["messages"][len(first["messages"]) :]
    assert [(each["tool_call_id"], json.loads(each["content"])) for each in results] == [
        (call["id"], f"{title} is gone.") for call, title in zip(called["tool_calls"], recording.titles, strict=True)
    ]
    assert (await gateway.texts(line.conversation))[-1] == f"{recording.text}\n\nHello.".strip()


async def test_a_call_that_was_cut_off_is_not_run(server, gateway, tool):
    assert '"name":"delete_note"' in CUT_OFF.file.read_text()
    # A speculation that fails before its turn is stored is tried again.
    server.default = lambda _: stream(CUT_OFF.file.read_bytes())
    end = await (await gateway.call()).ask(QUESTION)
    assert (end["code"], tool.requests) == ("answer_failed", [])
