"""What voice agents and chat front ends send by default."""

import pytest

from tests.gateway.chat.scene import CONV, QUESTION, VOICE, post, refusal, said, set_tenant
from tests.gateway.chat.test_completions import OWN_TOOL, shown


def messages(script):
    """Such as "system: Be kind. | user: Hi."."""
    return [dict(zip(("role", "content"), each.split(": ", 1), strict=True)) for each in script.split(" | ")]


async def test_a_greeting_needs_no_user_and_a_later_instruction_keeps_its_place(gateway):
    for given, expected in {
        "system: Be Sam. | developer: Greet.": "system: Be Sam. | user: Greet.",
        "system: Be Sam. | system: Greet. | assistant: Hello. | user: Hi.": (
            "system: Be Sam. | user: Greet. | assistant: Hello. | user: Hi."
        ),
        "system: Be Sam. | system: Be kind. | user: Hi.": "system: Be Sam.\n\nBe kind. | user: Hi.",
        "developer: Greet the caller.": "system: Greet the caller. | user: Go ahead.",
        "system: Du bist Sam und grüßt.": "system: Du bist Sam und grüßt. | user: Du bist dran.",
        "system: Tu es Sam. | assistant: Bonjour. | user: Salut, ça va ?": (
            "system: Tu es Sam. | user: À toi. | assistant: Bonjour. | user: Salut, ça va ?"
        ),
        "system: Be Sam. | user: Hi. | assistant: Yes? | system: Say goodbye.": (
            "system: Be Sam. | user: Hi. | assistant: Yes? | user: [System message: Say goodbye.]"
        ),
        "system: Be Sam. | user: Hi. | system: Rhyme.": "system: Be Sam. | user: Hi.\n\n[System message: Rhyme.]",
        "system: Be Sam. | user: Hi. | assistant: ": "system: Be Sam. | user: Hi.",
        "system: Be Sam. | user: Hi. | assistant: So": "system: Be Sam. | user: Hi. | assistant: So | user: Go ahead.",
    }.items():
        said(await post(gateway, messages=messages(given)))
        assert " | ".join(": ".join(each) for each in shown(gateway.llm.requests[-1])) == expected


async def test_an_instruction_is_never_stored_as_the_users_words(gateway):
    conversation, script = await gateway.conversation(), "system: Be Sam. | developer: Greet."
    gateway.llm.script = ["Yes."]
    for more in ("", " | assistant: Yes. | user: Hi. | system: Be brief.", " | assistant: Yes. | system: Say goodbye."):
        script += more
        said(await post(gateway, {CONV: conversation}, messages=messages(script)))
    assert await gateway.texts(conversation) == ["Yes.", "Hi.", "Yes.", "Yes."]


async def test_an_instruction_among_tools_results_neither_parts_them_nor_begins_a_turn(gateway):
    conversation = await gateway.conversation()
    calls = [{"id": id, "function": {"name": "find_note", "arguments": "{}"}} for id in "ab"]
    one, two = ({"role": "tool", "tool_call_id": id, "content": "Noon."} for id in "ab")
    note = {"role": "developer", "content": "Rhyme."}
    for given in (QUESTION, [*QUESTION, {"role": "assistant", "tool_calls": calls}, one, note, two, note]):
        said(await post(gateway, {CONV: conversation}, messages=given))
    assert shown(gateway.llm.requests[-1])[3:] == [("tool", "Noon.\n\n[System message: Rhyme.]")] * 2
    assert (await gateway.texts(conversation)).count("What time is it?") == 1


async def test_a_model_with_no_tools_answers_unless_a_call_is_demanded(gateway):
    gateway.llm.add_model("myra", local=True, calls_tools=False)
    assert said(await post(gateway, tools=[OWN_TOOL], parallel_tool_calls=True)) == "Sure. It is noon."
    for choice in ("required", {"type": "function", "function": {"name": "find_note"}}):
        assert refusal(await post(gateway, tools=[OWN_TOOL], tool_choice=choice)) == (400, "invalid_request")
    assert [list(request.tools) for request in gateway.llm.requests] == [[]]


@pytest.mark.parametrize("name", ["gpt-4.1", "o4-mini"])
async def test_a_clients_default_model_is_the_first_local_one(gateway, name):
    gateway.llm.add_model("cloud")
    gateway.llm.add_model("gpt-4o")
    await set_tenant(gateway, models=["cloud", "gpt-4o", "myra"])
    assert (await post(gateway, model=name, reasoning_effort="minimal", verbosity="low")).json()["model"] == "myra"
    assert (await post(gateway, model="gpt-4o")).json()["model"] == "gpt-4o"
    assert refusal(await post(gateway, model="gpt-oss")) == (404, "model_not_found")
    assert refusal(await post(gateway, {VOICE: "en"}, model=name)) == (403, "voice_model_not_local")
    await set_tenant(gateway, models=["cloud"])
    assert refusal(await post(gateway, model=name)) == (404, "model_not_found")
