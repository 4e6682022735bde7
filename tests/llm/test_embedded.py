import asyncio
import threading

import pytest
import pytest_asyncio
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc
from prometheus_client import REGISTRY

from myra_llm.embedded import prefixes
from myra_llm.embedded.reply import Reply
from myra_protos.common.v1.priority_pb2 import PRIORITY_BACKGROUND, PRIORITY_URGENT
from myra_protos.llm.v1 import llm_pb2
from tests.llm.running import assistant, llm_service, next_text, system, until_metric, user
from tests.support import models

pytestmark = pytest.mark.asyncio(loop_scope="module")

BRIEF = system("Answer in one short sentence.")
FRANCE = user("What is the capital of France?")
STORY = user("Tell me a long story.")
COUNT = " ".join(f"This is sentence number {word}." for word in ("one", "two", "three", "four", "five", "six", "seven"))
CONTEXT_TOKENS = 256


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def llm(llm_path):
    async with llm_service(
        llm_model=models.LLM, llm_max_tokens=16, llm_workers=2, llm_capacity=4, llm_context_tokens=CONTEXT_TOKENS
    ) as llm:
        yield llm


class Brake:
    """Holds each reply at its second token until released, and keeps the replies in the order in which they began."""

    def __init__(self):
        self.released = threading.Semaphore(0)
        self.holding = threading.Semaphore(0)
        self.replies = []


@pytest.fixture
def brake(monkeypatch):
    brake, add = Brake(), Reply.add

    def braked(reply, token_id):
        if not reply.ids:
            brake.replies.append(reply)
        elif len(reply.ids) == 1:
            brake.holding.release()
            brake.released.acquire(timeout=30)
        return add(reply, token_id)

    monkeypatch.setattr(Reply, "add", braked)
    yield brake
    brake.released.release(4)


@pytest.mark.parametrize("model", ["", "myra"])
async def test_a_reply_streams_and_finishes(llm, model):
    reply = await llm.ask(BRIEF, FRANCE, model=model)
    assert reply.text == "The capital of France is Paris."
    assert len(reply.deltas) == 7
    assert reply.finish == llm_pb2.Finish(reason=llm_pb2.FINISH_REASON_STOP, prompt_tokens=27, completion_tokens=8)


@pytest.mark.parametrize("max_tokens", [1, 3])
async def test_max_tokens_ends_a_reply(llm, max_tokens):
    reply = await llm.ask(BRIEF, FRANCE, sampling={"max_tokens": max_tokens})
    assert reply.deltas == ["The", " capital", " of"][:max_tokens]
    assert (reply.finish.reason, reply.finish.completion_tokens) == (llm_pb2.FINISH_REASON_LENGTH, max_tokens)


@pytest.mark.parametrize(
    ("stop", "text"), [("ance is", "The capital of Fr"), (".!", "The capital of France is Paris.")]
)
async def test_a_stop_string_ends_a_reply(llm, stop, text):
    reply = await llm.ask(BRIEF, FRANCE, sampling={"stop": [stop]})
    assert (reply.text, reply.finish.reason) == (text, llm_pb2.FINISH_REASON_STOP)


async def test_usage_is_known_before_the_first_token_and_after_each(llm):
    *pieces, _ = [response async for response in llm.call(BRIEF, FRANCE, sampling={"max_tokens": 2})]
    usages = [(each.text, each.usage.prompt_tokens, each.usage.completion_tokens) for each in pieces]
    assert usages == [("", 27, 0), ("The", 27, 1), (" capital", 27, 2)]


async def test_what_the_engine_cannot_do_is_refused_by_name_unless_it_asks_for_nothing(llm):
    assert not (await llm.models())["myra"].calls_tools
    sampling = {"seed": 1, "temperature": 1, "frequency_penalty": 1}
    error = await llm.failure(FRANCE, sampling=sampling, response_format_json='{"type": "json_object"}')
    assert error.details() == "The embedded engine cannot honour frequency_penalty, response_format, seed."
    neutral = {"seed": 1, "presence_penalty": 0, "max_tokens": 1}
    assert (await llm.ask(BRIEF, FRANCE, sampling=neutral, response_format_json='{"type": "text"}')).text == "The"


async def test_temperature_varies_a_reply_and_top_p_narrows_it(llm):
    async def texts(**sampling):
        return {(await llm.ask(STORY, sampling={"max_tokens": 8} | sampling)).text for _ in range(3)}

    assert len(await texts(temperature=2)) > 1
    assert await texts(temperature=2, top_p=0.001) == await texts(temperature=0)


async def test_a_system_message_that_the_cache_has_no_room_for_still_counts(llm, monkeypatch):
    chat = system("The user's name is Quentin."), user("What is my name?")
    with monkeypatch.context() as full:
        full.setattr(prefixes.Prefixes, "admit_system", lambda *_: False)
        assert "Quentin" in (await llm.ask(*chat)).text
    assert "Quentin" in (await llm.ask(*chat)).text
    assert "Quentin" in (await llm.ask(*chat)).text


async def test_a_history_beyond_the_context_is_trimmed_and_answered(llm):
    reply = await llm.ask(BRIEF, *[user("What is two and two?"), assistant("Four.")] * 200, FRANCE)
    assert "Paris" in reply.text
    assert CONTEXT_TOKENS // 2 - 20 < reply.finish.prompt_tokens - 27 <= CONTEXT_TOKENS // 2


async def test_a_loop_is_cut_short(llm):
    line = "la " * 30
    reply = await llm.ask(user(line), assistant(line), user(line), sampling={"max_tokens": 120})
    assert reply.text.endswith(" la" * 32)
    assert reply.finish.reason == llm_pb2.FINISH_REASON_LENGTH
    assert reply.finish.completion_tokens < 60


@pytest.mark.parametrize(
    ("messages", "fields"),
    [
        ([user("word " * CONTEXT_TOKENS)], {}),
        ([user("word " * 400_000)], {}),
        ([FRANCE], {"tools": [{"name": "clock"}]}),
    ],
)
async def test_what_cannot_be_served_is_invalid(llm, messages, fields):
    assert (await llm.failure(*messages, **fields)).code().name == "INVALID_ARGUMENT"


async def test_calls_at_once_give_what_each_gives_alone(llm):
    questions = [user(f"What is the capital of {country}?") for country in ("France", "Spain", "Italy", "Japan")]
    alone = [await llm.ask(BRIEF, question) for question in questions]
    assert await asyncio.gather(*(llm.ask(BRIEF, question) for question in questions)) == alone


async def test_a_cancel_stops_generation_and_withdraws_a_waiting_call(llm, brake):
    cancels = REGISTRY.get_sample_value("myra_llm_requests_total", {"outcome": "cancelled"}) or 0
    running = [llm.call(STORY, sampling={"max_tokens": 200}) for _ in range(2)]
    for call in running:
        assert await next_text(call)
        assert await asyncio.to_thread(brake.holding.acquire, timeout=30)
    waiting = llm.call(STORY)
    await until_metric("myra_llm_active_replies", 3)
    for call in (*running, waiting):
        call.cancel()
    await until_metric("myra_llm_requests_total", cancels + 1, outcome="cancelled")
    await llm.until_health("SERVING")  # A round trip, behind the cancels.
    assert REGISTRY.get_sample_value("myra_llm_active_replies") == 2

    brake.released.release(2)
    await until_metric("myra_llm_active_replies", 0)
    assert [len(reply.ids) for reply in brake.replies] == [2, 2]


async def test_an_urgent_call_takes_the_next_free_worker(llm, brake):
    calls = []
    for max_tokens, priority in [(2, 0), (2, 0), (3, PRIORITY_BACKGROUND), (4, PRIORITY_URGENT)]:
        calls.append(llm.call(STORY, sampling={"max_tokens": max_tokens}, priority=priority))
        await until_metric("myra_llm_active_replies", len(calls))
    assert (await llm.failure(STORY)).code().name == "RESOURCE_EXHAUSTED"
    brake.released.release()
    assert await next_text(calls[-1])
    assert len(brake.replies) == 3
    brake.released.release(3)
    await until_metric("myra_llm_active_replies", 0)
    assert [len(reply.ids) for reply in brake.replies[2:]] == [4, 3]


async def test_a_reply_gives_up_its_worker_to_a_first_sentence_and_goes_on_where_it_was(llm_path):
    async with llm_service(llm_model=models.LLM, llm_workers=1) as llm:
        long = {"sampling": {"max_tokens": 120}, "priority": PRIORITY_URGENT}
        counting = user("Repeat: " + COUNT), assistant(COUNT), user("Repeat: " + COUNT)
        call, text = llm.call(*counting, **long), ""
        while "two" not in text:
            text += (await call.read()).text
        assert (await llm.ask(BRIEF, FRANCE, priority=PRIORITY_URGENT)).text == "The capital of France is Paris."
        assert REGISTRY.get_sample_value("myra_llm_active_replies") >= 1
        while not (response := await call.read()).HasField("finish"):
            text += response.text
        assert text == COUNT


async def test_a_failure_in_the_engine_is_internal_and_quotes_nothing(llm, monkeypatch):
    monkeypatch.setattr(Reply, "add", lambda *_: {}["what was said"])
    error = await llm.failure(FRANCE)
    assert (error.code().name, error.details()) == ("INTERNAL", "The engine failed.")


async def test_reflection(llm):
    question = reflection_pb2.ServerReflectionRequest(file_containing_symbol="myra.llm.v1.Llm")
    stub = reflection_pb2_grpc.ServerReflectionStub(llm.channel)
    (answer,) = [each async for each in stub.ServerReflectionInfo([question])]
    assert b"Generate" in answer.file_descriptor_response.file_descriptor_proto[0]
