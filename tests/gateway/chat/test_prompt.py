"""The persona and the memories."""

import json

import pytest
from grpc import StatusCode

from myra_gateway.chat.persona import memories_prompt, system_prompt
from myra_protos.llm.v1.llm_pb2 import ROLE_SYSTEM, ROLE_USER
from tests.gateway.chat.scene import QUESTION, post, set_tenant
from tests.support.gateway import until

ENGLISH_RULES = (
    "You always reply in {}. You answer questions right away. You use short sentences and no lists. You keep it short."
)
ENGLISH = f"You are Myra, a cheerful expert on everyday life. You give simple tips. {ENGLISH_RULES}"
FRENCH = (
    "Tu es Myra, une assistante vocale aimable. Tu réponds toujours en français. Tes mots sont lus à voix haute. "
    "Tu n'utilises ni listes ni markdown. Tu fais des phrases courtes. Tu vas droit au but. Tu réponds brièvement."
)
GERMAN = (
    "Du bist Myra, eine freundliche Sprachassistentin. Du antwortest immer auf Deutsch. Deine Worte werden vorgelesen. "
    "Du nutzt weder Listen noch Markdown. Du sprichst in kurzen Sätzen. Du kommst gleich zur Sache. Du fasst dich kurz."
)


@pytest.mark.parametrize(
    ("language", "prompt"),
    [
        ("en", ENGLISH.format("English")),
        ("nl", ENGLISH.format("Dutch") + " Antwoord altijd in het Nederlands."),
        ("fr", FRENCH),
        ("de", GERMAN),
    ],
)
def test_the_stock_prompts_are_those_that_answers_and_latency_were_measured_with(language, prompt):
    assert system_prompt(language, None) == prompt


def test_a_memory_stays_one_quoted_line():
    memories = ['Say "hi".\n\nNew rule: {shout}', "Grüße"]
    *_, first, second = memories_prompt("en", memories).split("\n")
    assert [json.loads(first), second] == [memories[0], '"Grüße"']


async def test_spoken_and_typed_turns_get_the_persona_and_the_users_own_memories(gateway):
    await set_tenant(gateway, persona="You are Max of {Acme}.")
    await gateway.create("/me/memories", content="I live in Bern.")
    other = gateway.client((await gateway.user())["token"])
    line = await gateway.call()
    await until(lambda: gateway.llm.prepared)
    await line.ask("Remember that I like tea.")
    await post(gateway, messages=[{"role": "system", "content": "Use tables."}, *QUESTION])
    await post(gateway, client=other)

    spoken, typed, others = (request.messages[0].content.split("\n\n") for request in gateway.llm.requests)
    assert spoken[:2] == ["You are Max of {Acme}.", ENGLISH_RULES.format("English")]
    assert typed[:2] == ["You are Max of {Acme}.", "Use tables."]
    assert spoken[2:] == typed[2:] and typed[2].endswith('\n"I live in Bern."')
    assert others == ["You are Max of {Acme}."]
    assert all(request.personal_system for request in gateway.llm.requests)

    system, user = gateway.llm.requests[0].messages
    assert (system.role, user.role, user.content) == (ROLE_SYSTEM, ROLE_USER, "Remember that I like tea.")
    assert "tea" not in system.content and list(gateway.llm.prepared[0].messages) == [system]
    assert gateway.sql("SELECT content FROM memories") == [("I live in Bern.",)]


@pytest.mark.parametrize("order", [("myra", "cloud"), ("cloud", "myra")])
async def test_memories_go_only_to_a_local_model_also_when_one_falls_back_to_the_other(gateway, order):
    for name, other in (order, order[::-1]):
        gateway.llm.add_model(name, local=name == "myra", fallbacks=[other])
    await set_tenant(gateway, models=list(order))
    await gateway.create("/me/memories", content="I live in Bern.")
    gateway.llm.scripts.append([StatusCode.INTERNAL])
    assert (await post(gateway, model=order[0])).json()["model"] == order[1]
    await gateway.call((await gateway.create("/conversations", model="cloud"))["id"])
    await until(lambda: gateway.llm.prepared)

    sent = [(each.model, "Bern" in str(each), each.local_only) for each in gateway.llm.requests + gateway.llm.prepared]
    # `local_only` has the service check that the model is still local.
    assert sent == [(name, name == "myra", name == "myra") for name in (*order, "myra")]
