"""How Ollama, LM Studio and Mistral's tokenizers differ from OpenAI, replayed from their source and bug reports."""

import json

import grpc
import pytest
from structlog.testing import capture_logs

from myra_llm.remote.cause import cause_of
from myra_protos.llm.v1 import llm_pb2
from tests.llm.running import assistant, llm_service, setup_error, until_metric, user
from tests.llm.scripted_server import DONE, END, delta, event, status, stream, text

HI = user("Hi")
TOOLS = [{"name": "clock"}, {"name": "door"}]
FULL = {"error": {"message": "The model is loaded with context length of only 4096 tokens, which is not enough."}}


def call(name, index=0):
    return delta(tool_calls=[{"index": index, "id": f"c{index}", "function": {"name": name, "arguments": "{}"}}])


def result(call_id, content):
    return llm_pb2.Message(role=llm_pb2.ROLE_TOOL, tool_call_id=call_id, content=content)


def offered(body):
    return [tool["function"]["name"] for tool in body.get("tools", ())]


@pytest.mark.parametrize("named", [False, True])
async def test_a_name_with_no_tag_finds_the_latest(server, named):
    server.models = ["llama3.2:1b", "llama3.2:latest", "qwen3:latest"]
    others = {"big": {"url": server.url, "model": "Llama3.2", "local": True}} if named else {}
    async with llm_service(llm_url=server.url, llm_model="llama3.2", llm_models=others) as llm:
        await until_metric("myra_llm_model_up", 1, model="big" if named else "myra")
        await llm.ask(HI, model="big" if named else "myra")
    assert {body["model"] for body in server.requests} == {"llama3.2:latest"}


async def test_an_ollama_with_no_model_is_told_apart_from_a_wrong_url(server):
    server.listing = status(200, {"object": "list", "data": None})
    assert "it lists none" in await setup_error(llm_url=server.url, llm_model="llama3.2")


@pytest.mark.parametrize(
    "refused", [[], ["reasoning_effort"], ["chat_template_kwargs"], ["reasoning_effort", "chat_template_kwargs"]]
)
async def test_a_server_gets_each_thinking_switch_that_it_accepts(server, refused):
    server.default = lambda body: status(400) if body.keys() & refused else stream(text("Yes."), END)
    async with llm_service(llm_url=server.url) as llm:
        assert (await llm.ask(HI)).text == "Yes."
    switches = {"reasoning_effort": "none", "chat_template_kwargs": {"enable_thinking": False}}
    sent = {name: value for name, value in server.requests[-1].items() if name in switches}
    assert sent == {name: value for name, value in switches.items() if name not in refused}


@pytest.mark.parametrize(
    ("first", "warns"), [(text("Hi"), False), (delta(reasoning="Hm"), True), (text("<think>"), True)]
)
async def test_the_log_says_if_a_model_thinks_all_the_same(server, first, warns):
    server.default = lambda body: stream(first, END)
    with capture_logs() as logs:
        async with llm_service(llm_url=server.url):
            assert any("still thinks" in entry["event"] for entry in logs) == warns


async def test_lm_studio_keeps_its_tools_and_can_be_made_to_call_one(server):
    def lm_studio(body):
        if any({"type", "properties"} - tool["function"]["parameters"].keys() for tool in body.get("tools", ())):
            return status(400, {"error": "Invalid discriminator value. Expected 'object'"})
        if isinstance(body.get("tool_choice"), dict):
            return status(400, {"error": "Invalid tool_choice type: 'object'."})
        return stream(call(offered(body)[0]) if body.get("tool_choice") == "required" else text("Hi"), END)

    server.default = lm_studio
    async with llm_service(llm_url=server.url) as llm:
        assert (await llm.models())["myra"].calls_tools
        assert [each.name for each in (await llm.ask(HI, tools=TOOLS, forced_tool="door")).tool_calls] == ["door"]


@pytest.mark.parametrize(
    "full",
    [
        stream(b"event: error\n" + event(**FULL)),
        stream(delta(role="assistant"), event(error="Context size has been exceeded."), DONE),
        status(200, FULL),
        stream(delta("stop"), event(usage={"prompt_tokens": 5000, "completion_tokens": 0}), DONE),
    ],
)
async def test_a_full_context_is_noticed_inside_a_200(server, relay, full):
    server.default = lambda body: full if len(body["messages"]) > 1 else stream(text("Fits."), END)
    assert (await relay.ask(HI, assistant("Hello"), user("Last"))).text == "Fits."
    server.default = lambda body: full
    assert "does not fit the model's context" in (await relay.failure(HI)).details()


async def test_a_reply_that_has_begun_is_not_begun_again(server, relay):
    server.script(stream(text("So"), event(**FULL)))
    assert (await relay.failure(HI, assistant("Hello"), HI)).code().name == "INTERNAL"
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("demand", "reply"),
    [
        ({"forced_tool": "door"}, [text("Done!"), END]),
        ({"forced_tool": "door"}, [call("clock"), END]),
        ({"tool_use": llm_pb2.TOOL_USE_REQUIRED}, [text("Do"), delta("length"), DONE]),
        ({"tool_use": llm_pb2.TOOL_USE_REQUIRED}, [END]),
    ],
)
async def test_an_ignored_demand_for_a_call_is_an_error_and_its_text_is_not_sent(server, relay, demand, reply):
    server.script(stream(*reply))
    with pytest.raises(grpc.aio.AioRpcError, match="tool_choice: "):
        async for response in relay.call(HI, tools=TOOLS, **demand):
            assert not response.HasField("event")


async def test_what_ollama_cannot_be_told_is_done_for_it(server, relay):
    server.script(stream(text("One moment."), call("door"), call("door", 1), END))
    reply = await relay.ask(HI, tools=TOOLS, forced_tool="door", parallel_tool_calls=False)
    assert (reply.text, [each.id for each in reply.tool_calls]) == ("One moment.", ["c0"])
    await relay.ask(HI, tools=TOOLS, tool_use=llm_pb2.TOOL_USE_NONE)
    assert [offered(body) for body in server.requests] == [["door"], []]


async def test_tools_have_names_that_the_server_takes_and_their_calls_the_callers_names(server, relay):
    names = ["a.b", "a_b", "a.c", "x" * 70 + "1", "y" + "x" * 70 + "1"]
    server.default = lambda body: stream(*(call(name, index) for index, name in enumerate(offered(body))), END)
    history = [HI, assistant(tool_calls=[{"id": "c", "name": "a.b"}]), result("c", "Done.")]
    reply = await relay.ask(*history, tools=[{"name": name} for name in names])
    assert [each.name for each in reply.tool_calls] == names
    sent = offered(server.requests[0])
    assert sent[1:3] == ["a_b", "a_c"] and all(len(name) <= 64 and "." not in name for name in sent)
    assert server.requests[0]["messages"][1]["tool_calls"][0]["function"]["name"] == sent[0]


async def test_what_a_stopped_answer_leaves_in_a_history_is_mended(server, relay):
    calls = [{"id": id, "name": "clock"} for id in "ab"]
    await relay.ask(
        *(user("One"), assistant(""), user("Two"), assistant(tool_calls=calls), result("b", "noon")),
        *(user("Three"), result("a", "late"), assistant("Well")),
    )
    sent = server.requests[0]["messages"]
    assert [(each["role"], each["content"]) for each in sent] == [
        ("user", "One\n\nTwo"),
        ("assistant", ""),
        ("tool", "noon"),
        ("assistant", "…"),
        ("user", "Three\n\nclock: late"),
        ("assistant", "Well"),
        ("user", "…"),
    ]
    assert [each["id"] for each in sent[1]["tool_calls"]] == ["b"]


@pytest.mark.parametrize("wrapped", [lambda body: status(400, body), lambda body: stream(event(**body))])
async def test_the_log_has_a_refusals_cause_and_none_of_the_conversation(server, relay, wrapped):
    cause = "Assistant message must have either content or tool_calls, but not none."
    server.script(wrapped({"error": {"message": f"{cause} Near: Frau Müller must have insulin"}}))
    with capture_logs() as logs:
        await relay.failure(user("Frau Müller must have insulin"))
    assert [entry["server_said"] for entry in logs] == [f"{cause} Near: … must have …"]


@pytest.mark.parametrize(
    "echo",
    [
        json.dumps({"detail": "Bad " + json.dumps("Hallo\nJürgen")}),
        json.dumps({"message": "Bad [input_value={'content': 'Hallo Jür...gen'}]"}),
        json.dumps({"error": 'Bad tool call: raw=\'{"name": "Lindenhof"}\''}),
        json.dumps({"error": "Bad token 'Herr Lindenhof' there"}),
        json.dumps({"detail": [{"msg": "Bad", "input": "Hallo Jürgen"}]}),
        '{"error": {"message": "Bad: HALLO Jürg',
        "<h1>Bad</h1> Hallo Jürgen",
    ],
)
def test_an_echo_is_hidden_however_it_is_written(echo):
    cause = cause_of(echo, "Hallo\nJürgen").lower()
    assert "bad" in cause
    assert not any(part in cause for part in ("hallo", "jür", "rgen", "lindenhof"))
