"""The contract with a real vLLM server: MYRA_TEST_VLLM_URL, with MYRA_TEST_VLLM_API_KEY if it asks for one.

The server must be otherwise idle, and started with --enable-auto-tool-choice and a --tool-call-parser.
"""

import asyncio
import json
import os

import httpx
import jsonschema
import pytest
from prometheus_client.parser import text_string_to_metric_families

from myra_protos.llm.v1 import llm_pb2
from tests.gateway.chat.scene import official
from tests.llm.recordings import NAMED, QUESTION, SCHEMA, STRICT_TOOL
from tests.llm.running import DEADLINE_S, assistant, llm_service, next_text, system, user

URL = os.environ.get("MYRA_TEST_VLLM_URL", "")
KEY = os.environ.get("MYRA_TEST_VLLM_API_KEY")

pytestmark = pytest.mark.skipif(not URL, reason="MYRA_TEST_VLLM_URL does not name a vLLM server")

BRIEF = system("Answer in one short sentence.")
FRANCE = user("What is the capital of France?")
ONE_TOKEN = {"max_tokens": 1}


@pytest.fixture
async def llm():
    async with llm_service(llm_url=URL, llm_api_key=KEY, llm_max_tokens=32) as llm:
        yield llm


@pytest.fixture
async def vllm():
    headers = {"Authorization": f"Bearer {KEY}"} if KEY else {}
    async with httpx.AsyncClient(base_url=URL.rstrip("/").removesuffix("v1"), headers=headers, trust_env=False) as http:
        yield http


@pytest.fixture
async def context_tokens(vllm):
    return (await vllm.get("v1/models")).json()["data"][0]["max_model_len"]


async def metric(vllm, name):
    families = text_string_to_metric_families((await vllm.get("metrics")).text)
    (value,) = [sample.value for family in families for sample in family.samples if sample.name == name]
    return value


async def test_a_reply_streams_with_its_usage(llm):
    reply = await llm.ask(BRIEF, FRANCE)
    assert "Paris" in reply.text
    assert reply.finish.reason == llm_pb2.FINISH_REASON_STOP
    assert 1 < len(reply.deltas) <= reply.finish.completion_tokens < 32
    assert reply.finish.prompt_tokens > 12
    await llm.until_health("SERVING")


async def test_max_tokens(llm):
    finish = (await llm.ask(user("Tell me a long story."), sampling={"max_tokens": 3})).finish
    assert (finish.reason, finish.completion_tokens) == (llm_pb2.FINISH_REASON_LENGTH, 3)
    assert "Paris" in (await llm.ask(BRIEF, FRANCE, sampling={"max_tokens": 2**32 - 1})).text


@pytest.mark.parametrize("word", [" word", " " + "x" * 200])
async def test_an_overflow_drops_the_oldest_turn(llm, context_tokens, word):
    reply = await llm.ask(BRIEF, user(word * context_tokens), assistant("I see."), FRANCE)
    assert reply.finish.prompt_tokens == (await llm.ask(BRIEF, FRANCE, sampling=ONE_TOKEN)).finish.prompt_tokens
    assert "Paris" in reply.text


async def test_a_last_message_beyond_the_context_is_invalid(llm, context_tokens):
    error = await llm.failure(user(" word" * context_tokens))
    assert error.code().name == "INVALID_ARGUMENT"
    assert error.details().startswith("The last message does not fit the model's context")


async def test_a_last_message_that_leaves_less_than_max_tokens_is_answered(llm, context_tokens):
    assert "Paris" in (await llm.ask(BRIEF, FRANCE, sampling={"max_tokens": context_tokens - 1})).text


@pytest.mark.parametrize("token", ["<|im_end|>", "<|endoftext|>", "[INST]", "<start_of_turn>"])
async def test_a_control_token_is_read_as_several_tokens_of_text(llm, token):
    once, twice = [(await llm.ask(user(token * n), sampling=ONE_TOKEN)).finish.prompt_tokens for n in (1, 2)]
    assert twice - once > 1


async def test_salts_keep_prefix_caches_apart(llm, vllm):
    async def hits(salt):
        before = await metric(vllm, "vllm:prefix_cache_hits_total")
        await llm.ask(user(" word" * 300), sampling=ONE_TOKEN, cache_salt=salt)
        return await metric(vllm, "vllm:prefix_cache_hits_total") - before

    first, second = os.urandom(8).hex(), os.urandom(8).hex()
    assert [await hits(salt) > 0 for salt in (first, first, second)] == [False, True, False]


async def test_tools_and_their_results_are_accepted(llm):
    reply = await llm.ask(
        user("What time is it?"),
        assistant(tool_calls=[{"id": "call00001", "name": "clock"}]),
        llm_pb2.Message(role=llm_pb2.ROLE_TOOL, content="It is noon.", tool_call_id="call00001"),
        tools=[{"name": "clock", "description": "Tells the time."}],
    )
    assert reply.text or reply.tool_calls


async def test_the_server_is_found_to_call_tools(llm):
    assert (await llm.models())["myra"].calls_tools


@pytest.mark.parametrize("choice", ["required", NAMED])
async def test_the_official_client_gets_a_call_and_answers_it_through_the_gateway(llm, start_gateway, choice):
    gateway = await start_gateway(llm_address=llm.address)
    messages = [{"role": "user", "content": QUESTION}]
    asked = {"model": "myra", "messages": messages, "tools": [STRICT_TOOL], "temperature": 0, "max_tokens": 80}
    async with official(gateway) as client:
        async with client.chat.completions.stream(**asked, tool_choice=choice, parallel_tool_calls=False) as stream:
            (call,) = (await stream.get_final_completion()).choices[0].message.tool_calls
        assert call.function.name == "delete_note"
        jsonschema.validate(json.loads(call.function.arguments), SCHEMA)
        function = {"name": call.function.name, "arguments": call.function.arguments}
        messages.append(
            {"role": "assistant", "tool_calls": [{"id": call.id, "type": "function", "function": function}]}
        )
        messages.append({"role": "tool", "tool_call_id": call.id, "content": "Deleted."})
        assert (await client.chat.completions.create(**asked, tool_choice="none")).choices[0].message.content


async def test_malformed_arguments_can_be_shown_to_the_model_again(llm):
    call = assistant(tool_calls=[{"id": "call00001", "name": "clock", "arguments_json": '{"zone": '}])
    result = llm_pb2.Message(role=llm_pb2.ROLE_TOOL, content="Not JSON.", tool_call_id="call00001")
    assert (await llm.ask(user("What time is it?"), call, result, sampling=ONE_TOKEN)).finish.completion_tokens == 1


async def test_a_clients_options_take_effect(llm):
    assert "Paris" not in (await llm.ask(BRIEF, FRANCE, sampling={"stop": ["Paris"]})).text
    drawn = {"temperature": 2, "max_tokens": 8, "presence_penalty": 0.5, "frequency_penalty": 0.5}
    first, again, other = [(await llm.ask(FRANCE, sampling=drawn | {"seed": seed})).text for seed in (1, 1, 2)]
    assert first == again != other
    shape = json.dumps({"type": "json_schema", "json_schema": {"name": "note", "schema": SCHEMA}})
    jsonschema.validate(json.loads((await llm.ask(user(QUESTION), response_format_json=shape)).text), SCHEMA)


async def test_usage_is_known_from_the_first_token(llm):
    *pieces, last = [response async for response in llm.call(BRIEF, FRANCE)]
    assert pieces[0].usage.prompt_tokens == last.finish.prompt_tokens
    assert 0 < pieces[0].usage.completion_tokens < last.finish.completion_tokens


async def test_a_model_that_is_not_local_is_asked_in_openais_own_words():
    models = {"hosted": {"url": URL, "model": "myra", "api_key": KEY}}
    async with llm_service(llm_url=URL, llm_api_key=KEY, llm_models=models) as llm:
        finish = (await llm.ask(FRANCE, model="hosted", sampling={"max_tokens": 2})).finish
    assert (finish.reason, finish.completion_tokens) == (llm_pb2.FINISH_REASON_LENGTH, 2)


async def test_a_cancel_aborts_generation(llm, vllm):
    before = await metric(vllm, "vllm:generation_tokens_total")
    call = llm.call(user("Write a story of a thousand words."), sampling={"max_tokens": 1000})
    assert await next_text(call)
    call.cancel()
    async with asyncio.timeout(DEADLINE_S):
        while await metric(vllm, "vllm:num_requests_running"):
            await asyncio.sleep(0.1)
    assert 0 < await metric(vllm, "vllm:generation_tokens_total") - before < 100
