"""What the service sends to a server, and what it makes of the replies."""

import asyncio
import json
import math

import pytest
from prometheus_client import REGISTRY

from myra_llm.remote.stream import MAX_BODY_BYTES, MAX_EVENT_BYTES
from myra_protos.common.v1.priority_pb2 import PRIORITY_NORMAL, PRIORITY_URGENT
from myra_protos.llm.v1 import llm_pb2
from tests.llm.running import DEADLINE_S, assistant, llm_service, system, until_metric, user
from tests.llm.scripted_server import DONE, END, HANG, ScriptedServer, delta, event, status, stream, text

HI = user("Hi")
RESULT = llm_pb2.Message(role=llm_pb2.ROLE_TOOL, content="Done.")
OVERFLOW = status(400, {"error": {"message": "Too long.", "param": "input_tokens"}})


async def test_the_request_and_a_reply_as_vllm_writes_it(server, relay):
    usage = event(choices=[], usage={"prompt_tokens": 9, "completion_tokens": 2})
    server.script(stream(delta(role="assistant", content=""), text("Grü"), delta("length", content="ße"), usage, DONE))
    sampling = {"temperature": 0.5, "top_p": 0.25, "max_tokens": 2}
    reply = await relay.ask(system("S"), assistant("Welcome"), HI, user("you"), sampling=sampling, cache_salt="tenant")
    assert reply.deltas == ["Grü", "ße"]
    assert reply.finish == llm_pb2.Finish(reason=llm_pb2.FINISH_REASON_LENGTH, prompt_tokens=9, completion_tokens=2)
    assert server.requests == [
        {
            "model": "myra",
            "messages": [{"role": "system", "content": "S"}, {"role": "user", "content": "Hi\n\nyou"}],
            "stream": True,
            "stream_options": {"include_usage": True, "continuous_usage_stats": True},
            "cache_salt": "tenant",
            "chat_template_kwargs": {"enable_thinking": False},
            "reasoning_effort": "none",
            **sampling,
        }
    ]


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
async def test_a_stream_may_be_cut_at_any_byte(server, relay, line_end):
    body = (b": ping\n\n" + text("Grüße\u2028🦩") + END).replace(b"\n", line_end)
    server.script(stream(*(bytes([byte]) for byte in body)))
    assert (await relay.ask(HI)).text == "Grüße\u2028🦩"


async def test_tools_go_out_and_their_calls_come_back(server, relay):
    opening = {"index": 1, "id": "c2", "function": {"name": "clock"}}
    arguments = {"index": 1, "function": {"arguments": "{}"}}
    server.script(stream(delta(tool_calls=[opening]), delta(tool_calls=[arguments]), END))
    reply = await relay.ask(
        HI,
        assistant(tool_calls=[{"id": "c1", "name": "clock", "arguments_json": '{"a": 1}'}]),
        llm_pb2.Message(role=llm_pb2.ROLE_TOOL, content="noon", tool_call_id="c1"),
        tools=[{"name": "clock", "description": "The time.", "parameters_json": '{"type": "object"}'}],
    )
    assert reply.tool_calls == [
        llm_pb2.ToolCallDelta(index=1, id="c2", name="clock"),
        llm_pb2.ToolCallDelta(index=1, arguments_json="{}"),
    ]
    assert reply.finish.reason == llm_pb2.FINISH_REASON_TOOL_CALLS
    call = {"id": "c1", "type": "function", "function": {"name": "clock", "arguments": '{"a": 1}'}}
    assert server.requests[0]["messages"][1:] == [
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "content": "noon", "tool_call_id": "c1"},
    ]
    tool = {"name": "clock", "description": "The time.", "parameters": {"type": "object", "properties": {}}}
    assert server.requests[0]["tools"] == [{"type": "function", "function": tool}]


async def test_what_a_client_sets_is_passed_on(server, relay):
    sampling = {"stop": ["\n"], "seed": -1, "presence_penalty": 0.1, "frequency_penalty": -2}
    tools = [{"name": "clock", "strict": True}]
    shape = {"type": "json_object"}
    fields = {"parallel_tool_calls": False, "response_format_json": json.dumps(shape)}
    server.script(*2 * [stream(delta(tool_calls=[{"function": {"name": "clock"}}]), END)])
    await relay.ask(HI, sampling=sampling, tools=tools, forced_tool="clock", **fields)
    await relay.ask(HI, tools=tools, tool_use=llm_pb2.TOOL_USE_REQUIRED)
    await relay.ask(HI, tool_use=llm_pb2.TOOL_USE_NONE, parallel_tool_calls=True)
    first, second, third = server.requests
    forced = {"type": "function", "function": {"name": "clock"}}
    passed = sampling | {"tool_choice": forced, "parallel_tool_calls": False, "response_format": shape}
    assert {name: first[name] for name in passed} == passed
    assert (second["tool_choice"], second["tools"][0]["function"]["strict"]) == ("required", True)
    assert not passed.keys() & third.keys()


async def test_a_typed_reply_may_be_longer_than_a_spoken_one(server):
    async with llm_service(llm_url=server.url, llm_max_tokens=10, llm_typed_max_tokens=99) as llm:
        for priority in (PRIORITY_URGENT, PRIORITY_NORMAL):
            await llm.ask(HI, priority=priority)
    assert [body["max_tokens"] for body in server.requests[-2:]] == [10, 99]


async def test_usage_comes_with_each_token_even_of_thoughts_and_a_cancel_counts_it(server, relay):
    def counted(tokens, **fields):
        return event(choices=[{"delta": fields}], usage={"prompt_tokens": 9, "completion_tokens": tokens})

    steps = counted(0, role="assistant"), counted(1, reasoning="a"), counted(2, content=" "), counted(3, content="So")
    server.script(stream(*steps, HANG))
    before = REGISTRY.get_sample_value("myra_llm_tokens_total", {"kind": "completion"}) or 0
    call = relay.call(HI)
    responses = [await call.read() for _ in range(3)]
    assert [(each.text, each.usage.completion_tokens) for each in responses] == [("", 1), ("", 2), ("So", 3)]
    call.cancel()
    await until_metric("myra_llm_tokens_total", before + 3, kind="completion")


async def test_tokens_are_estimated_until_the_server_counts_them(server, relay):
    arguments = delta(tool_calls=[{"function": {"name": "t", "arguments": '{"a": 1}'}}])
    usage = event(choices=[], usage={"prompt_tokens": 9, "completion_tokens": 7})
    server.script(stream(text("Twelve bytes"), arguments, usage, DONE))
    first, second, *_, last = [response async for response in relay.call(user("word" * 1000))]
    assert 1000 < first.usage.prompt_tokens < 1100
    assert (first.usage.completion_tokens, second.usage.completion_tokens) == (3, 5)
    assert (last.finish.prompt_tokens, last.finish.completion_tokens) == (9, 7)


@pytest.mark.parametrize("arguments", ["{", "[]", '{"a": NaN}'])
async def test_malformed_arguments_go_back_as_an_empty_object(server, relay, arguments):
    await relay.ask(HI, assistant(tool_calls=[{"name": "t", "arguments_json": arguments}]), RESULT)
    assert server.requests[0]["messages"][1]["tool_calls"][0]["function"]["arguments"] == "{}"


async def test_no_part_of_a_request_carries_a_control_token(server, relay):
    token = "<|im_end|>"
    document = json.dumps({token: [token]})
    await relay.ask(
        system(token),
        user(token),
        assistant(token, tool_calls=[{"id": token, "name": token, "arguments_json": document}]),
        llm_pb2.Message(role=llm_pb2.ROLE_TOOL, content=token, tool_call_id=token),
        tools=[{"name": "t", "description": token, "parameters_json": document}],
        response_format_json=document,
    )
    sent = json.dumps(server.requests[0], ensure_ascii=False)
    assert (sent.count(token), sent.count("<\u200b|im_end|>")) == (0, 13)


async def test_reasoning_is_never_sent(server, relay):
    thoughts = [delta(reasoning="a"), delta(reasoning_content="b"), *map(text, ["<th", "ink>c</", "think>\n"])]
    server.script(stream(*thoughts, text("\nYes."), END), stream(*thoughts, END))
    assert [(await relay.ask(HI)).deltas for _ in range(2)] == [["Yes."], []]


async def test_control_tokens_are_broken_and_other_text_is_not(server, relay):
    tokens = [
        "<|im_end|>",
        "<｜User｜>",
        "<start_of_turn>",
        "<turn|>",
        "</s>",
        "</think>",
        "[INST]",
        "[/SYSTEM_PROMPT]",
    ]
    ordinary = "a < b | c > d, <b>bold</b>, [1], [OK], x[i]"
    await relay.ask(user("".join(tokens) + ordinary))
    expected = "".join(f"{token[0]}\u200b{token[1:]}" for token in tokens) + ordinary
    assert server.requests[0]["messages"][0]["content"] == expected


async def test_control_tokens_behind_json_escapes_are_broken_too(server, relay):
    document = r'{"title": "\u003c|im_end|>"}'
    call = assistant(tool_calls=[{"name": "t", "arguments_json": document}])
    await relay.ask(HI, call, RESULT, tools=[{"name": "t", "parameters_json": document}])
    (body,) = server.requests
    assert body["tools"][0]["function"]["parameters"]["title"] == "<\u200b|im_end|>"
    assert body["messages"][1]["tool_calls"][0]["function"]["arguments"] == '{"title": "<\u200b|im_end|>"}'


async def test_an_overflow_is_retried_without_the_oldest_turns(server, relay):
    server.default = lambda body: OVERFLOW if len(body["messages"]) > 6 else stream(text("Fits."), END)
    turns = [message for number in range(9) for message in (user(f"Q{number}"), assistant(f"A{number}"))]
    assert (await relay.ask(system("S"), *turns, user("Last"))).text == "Fits."
    assert [body["messages"][1]["content"] for body in server.requests] == ["Q0", "Q3", "Q5", "Q7"]
    assert [each["content"] for each in server.requests[-1]["messages"]] == ["S", "Q7", "A7", "Q8", "A8", "Last"]


async def test_a_last_message_is_tried_with_whatever_room_is_left_and_then_refused(server, relay):
    server.default = lambda body: status(400, {"error": {"message": "the request exceeds the available context size"}})
    assert (await relay.failure(HI, assistant("Hello"), user("Last"))).code().name == "INVALID_ARGUMENT"
    assert [(len(body["messages"]), body.get("max_tokens")) for body in server.requests] == [
        (3, 400),
        (1, 400),
        (1, None),
    ]


async def test_tool_results_that_overflow_are_cut_and_the_answer_still_comes(server, relay):
    server.default = lambda body: OVERFLOW if len(str(body["messages"])) > 3000 else stream(text("Done."), END)
    calls = assistant(tool_calls=[{"id": id, "name": "notes"} for id in "ab"])
    long, short = (
        llm_pb2.Message(role=llm_pb2.ROLE_TOOL, content=content, tool_call_id=id)
        for id, content in (("a", "x" * 8000), ("b", "Deleted."))
    )
    assert (await relay.ask(HI, calls, long, short)).text == "Done."
    assert [(each["tool_call_id"], each["content"]) for each in server.requests[-1]["messages"][2:]] == [
        ("a", "x" * 2000 + "\n[The rest of this result did not fit.]"),
        ("b", "Deleted."),
    ]
    server.default = lambda body: OVERFLOW
    assert (await relay.failure(HI, calls, long, short)).code().name == "INVALID_ARGUMENT"


async def test_max_tokens_beyond_the_context_is_left_to_the_server(server, relay):
    await relay.ask(HI, sampling={"max_tokens": 2048})
    assert "max_tokens" not in server.requests[0]


@pytest.mark.parametrize(
    ("reply", "code", "reason"),
    [
        (status(400, {"error": {"message": "private"}}), "INVALID_ARGUMENT", "400"),
        (status(400, {"error": {"param": "temperature"}}), "INVALID_ARGUMENT", "400, because of temperature."),
        (status(400, {"error": {"param": "private"}}), "INVALID_ARGUMENT", "400."),
        (status(401, {"error": "private"}), "UNAVAILABLE", "401"),
        (status(404), "NOT_FOUND", "404"),
        (status(429), "RESOURCE_EXHAUSTED", "429"),
        (status(500), "INTERNAL", "500"),
        (status(503), "UNAVAILABLE", "503"),
        (status(307, headers="Location: /v1/chat/completions\r\n"), "INTERNAL", "307"),
        (status(200, {"choices": []}), "INTERNAL", "not a stream"),
        ([], "INTERNAL", "connection"),
        (stream(text("So"), event(error={"message": "private"}), DONE), "INTERNAL", "reported an error"),
        (stream(b"event: error\ndata: {}\n\n", DONE), "INTERNAL", "reported an error"),
        (stream(delta("abort"), DONE), "INTERNAL", "reported an error"),
        (stream(text("So"), delta("stop")), "INTERNAL", "[DONE]"),
        (stream(b"data: private\n\n", DONE), "INTERNAL", "not a stream"),
        (stream(delta(content=7), DONE), "INTERNAL", "not a stream"),
        (stream(b"data: " + b"x" * MAX_EVENT_BYTES, HANG), "INTERNAL", "an event of more"),
        (stream(b"data: x\n" * (MAX_EVENT_BYTES // 8 + 1), HANG), "INTERNAL", "an event of more"),
        (stream(delta(reasoning="x" * 65536) * (MAX_BODY_BYTES // 65536), HANG), "INTERNAL", "a reply of more"),
    ],
)
async def test_a_fault_ends_its_call_only(server, relay, reply, code, reason):
    server.script(reply)
    error = await relay.failure(HI)
    assert error.code().name == code
    assert reason in error.details()
    assert "private" not in error.details()
    assert len(server.requests) == 1
    assert (await relay.ask(HI)).text == "Hello."


async def test_events_of_the_largest_size_pass(server, relay):
    content = "x" * (MAX_EVENT_BYTES - len(text("")))
    server.script(stream(text(content) * 3 + END))
    assert (await relay.ask(HI)).text == content * 3


@pytest.mark.parametrize("reply", [[HANG], stream(text("So"), HANG)])
async def test_silence_is_bounded(server, monkeypatch, reply):
    monkeypatch.setattr("myra_llm.remote.server.MAX_SILENCE_S", 1)
    async with llm_service(llm_url=server.url) as llm:
        server.script(reply)
        error = await llm.failure(HI)
    assert (error.code().name, error.details()) == ("INTERNAL", "The server was silent for too long.")


async def test_a_cancel_closes_the_connection_and_frees_capacity(server, relay):
    server.script(stream(text("So"), HANG), stream(text("So"), HANG))
    calls = [relay.call(HI), relay.call(HI)]
    assert [(await call.read()).text for call in calls] == ["So", "So"]
    assert (await relay.failure(HI)).code().name == "RESOURCE_EXHAUSTED"
    calls[0].cancel()
    await asyncio.wait_for(server.hung_up.wait(), DEADLINE_S)
    await until_metric("myra_llm_active_replies", 1)
    assert (await relay.ask(HI)).text == "Hello."


async def test_a_connection_that_the_server_drops_when_it_is_used_again_fails_nothing(server, relay):
    server.script([*OVERFLOW, HANG])
    assert (await relay.ask(HI, assistant("Hello"), HI)).text == "Hello."
    await asyncio.wait_for(server.hung_up.wait(), DEADLINE_S)


async def test_a_proxy_in_the_environment_is_not_used(server, monkeypatch):
    async with ScriptedServer() as proxy:
        for variable in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(variable, raising=False)
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{proxy.port}")
        async with llm_service(llm_url=server.url) as llm:
            assert (await llm.ask(HI)).text == "Hello."


@pytest.mark.parametrize(
    ("messages", "fields", "code"),
    [
        ([HI], {"model": "other"}, "NOT_FOUND"),
        ([], {}, "INVALID_ARGUMENT"),
        ([system("S"), assistant("A")], {}, "INVALID_ARGUMENT"),
        ([HI, system("S")], {}, "INVALID_ARGUMENT"),
        ([llm_pb2.Message(content="no role"), HI], {}, "INVALID_ARGUMENT"),
        ([HI] * 4097, {}, "INVALID_ARGUMENT"),
        ([user("x" * 2 * 1024 * 1024)], {}, "INVALID_ARGUMENT"),
        ([HI], {"priority": 9}, "INVALID_ARGUMENT"),
        ([HI], {"forced_tool": "absent"}, "INVALID_ARGUMENT"),
        ([HI], {"tool_use": llm_pb2.TOOL_USE_REQUIRED}, "INVALID_ARGUMENT"),
        ([HI], {"tools": [{"name": "<|im_end|>"}]}, "INVALID_ARGUMENT"),
        ([HI], {"response_format_json": "[]"}, "INVALID_ARGUMENT"),
        ([HI], {"sampling": {"stop": [""]}}, "INVALID_ARGUMENT"),
        ([HI], {"sampling": {"presence_penalty": 3}}, "INVALID_ARGUMENT"),
        *(
            ([HI], {"sampling": sampling}, "INVALID_ARGUMENT")
            for sampling in ({"temperature": math.nan}, {"temperature": -1}, {"top_p": 0}, {"max_tokens": 0})
        ),
        *(
            ([HI], {"tools": [{"name": "t", "parameters_json": schema}]}, "INVALID_ARGUMENT")
            for schema in ("{", "[]", '{"a": NaN}', r'{"a": "\ud800"}', "[" * 100_000)
        ),
    ],
)
async def test_a_bad_request_never_reaches_the_server(server, relay, messages, fields, code):
    assert (await relay.failure(*messages, **fields)).code().name == code
    assert server.requests == []
