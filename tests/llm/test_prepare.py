import asyncio
import os
import shutil

import grpc
import pytest
from prometheus_client import REGISTRY

from myra_llm.embedded import read_ahead
from myra_llm.embedded.prefixes import Prefixes
from tests.llm.running import DEADLINE_S, assistant, llm_service, system, until_metric, user
from tests.support import models

BRIEF = system("Answer in one short sentence.")
NAME = user("What is my name?")
SMALL_TALK = [user("What is two and two?"), assistant("Four.")]
HELD = "myra_llm_prepared_tokens"


def history(name, exchanges=1):
    return [BRIEF, *SMALL_TALK * exchanges, user(f"My name is {name}."), assistant(f"Hello, {name}.")]


@pytest.fixture(autouse=True)
def nothing_held():
    read_ahead._HELD.set(0)


@pytest.fixture
async def llm(llm_path):
    async with llm_service(llm_model=models.LLM, llm_max_tokens=12, llm_history_tokens=100) as llm:
        yield llm


async def prepared(llm, messages, **fields):
    """The tokens that are held once these have been read."""
    before = REGISTRY.get_sample_value(HELD)
    await llm.prepare(*messages, **fields)
    async with asyncio.timeout(DEADLINE_S):
        while (held := REGISTRY.get_sample_value(HELD)) in (before, 0):
            await asyncio.sleep(0.005)
    return held


async def reused(llm, messages, **fields):
    before = REGISTRY.get_sample_value("myra_llm_reused_tokens_total")
    reply = await llm.ask(*messages, NAME, **fields)
    return reply, REGISTRY.get_sample_value("myra_llm_reused_tokens_total") - before


@pytest.mark.parametrize("exchanges", [1, 50])
async def test_only_the_question_is_left_to_read_even_of_a_trimmed_history(llm, exchanges):
    messages = history("Quentin", exchanges)
    await prepared(llm, messages, cache_salt="ours")
    cold, tokens = await reused(llm, messages, cache_salt="theirs")
    assert tokens == 0
    warm, tokens = await reused(llm, messages, cache_salt="ours")
    assert warm.finish.prompt_tokens - tokens == 11
    assert warm.finish.prompt_tokens == cold.finish.prompt_tokens < 130
    assert "Quentin" in warm.text
    assert "Quentin" in cold.text


async def test_personal_system_messages_stay_with_their_salt_and_out_of_the_shared_room(llm, monkeypatch):
    admit, offered = Prefixes.admit_system, set()
    monkeypatch.setattr(Prefixes, "admit_system", lambda self, tokens: offered.add(tokens) or admit(self, tokens))
    own, fields = [system("The user's name is Quentin.")], {"personal_system": True}
    held = await prepared(llm, own, cache_salt="ours", **fields)
    reply, tokens = await reused(llm, own, cache_salt="ours", **fields)
    assert "Quentin" in reply.text
    assert tokens == held == reply.finish.prompt_tokens - 11
    assert (await reused(llm, own, cache_salt="theirs", **fields))[1] == 0

    long = [system("Be kind. " * 130 + "The user's name is Quentin.")]
    assert await prepared(llm, long, **fields) == 100 + 256
    reply, tokens = await reused(llm, long, **fields)
    assert "Quentin" in reply.text
    assert tokens == 100 + 256
    assert offered == {()}


async def test_a_full_cache_makes_room_for_the_newest(llm):
    names = ["Anna", "Robert", "Maria", "Peter", "Laura"]
    held = [await prepared(llm, history(name, 50)) for name in names]
    assert max(held) <= 100 + 256
    assert held[-1] < max(held)
    reply, tokens = await reused(llm, history("Laura", 50))
    assert "Laura" in reply.text
    assert tokens > 100
    assert (await reused(llm, history("Anna", 50)))[1] == 0


async def test_an_idle_engine_forgets_and_survives_a_failed_reload(llm_path, tmp_path, monkeypatch):
    monkeypatch.setattr(read_ahead, "IDLE_S", 0.3)
    folder = shutil.copytree(llm_path, tmp_path / "model", copy_function=os.symlink)
    async with llm_service(llm_model=str(folder), llm_max_tokens=12) as llm:
        away = folder.rename(tmp_path / "away")
        await prepared(llm, history("Quentin"))
        await until_metric(HELD, 0)
        assert (await llm.failure(NAME)).code().name == "INTERNAL"
        away.rename(folder)
        reply, tokens = await reused(llm, history("Quentin"))
    assert "Quentin" in reply.text
    assert tokens == 0


async def test_hints_of_any_shape_between_replies_change_no_answer(llm):
    async def converse(name):
        for hint in ([], [BRIEF], [assistant("Hi.")], [user("word " * 100_000)], history(name, 50)):
            await llm.prepare(*hint)
            await asyncio.sleep(0.05)
        return (await llm.ask(*history(name, 50), NAME)).text

    for names in (["Anna", "Robert"], ["Maria", "Peter", "Laura"]):
        for name, text in zip(names, await asyncio.gather(*map(converse, names)), strict=True):
            assert name in text


async def test_a_hint_is_checked_and_costs_a_server_nothing(relay, server):
    await relay.prepare(*history("Quentin"))
    for messages, model, code in [([BRIEF], "other", "NOT_FOUND"), ([BRIEF, BRIEF], "", "INVALID_ARGUMENT")]:
        with pytest.raises(grpc.aio.AioRpcError) as error:
            await relay.prepare(*messages, model=model)
        assert error.value.code().name == code
    assert not server.requests
