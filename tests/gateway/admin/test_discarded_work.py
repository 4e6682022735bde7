"""Usage counts what was sent, and shows apart what was made in vain."""

import pytest
from grpc import StatusCode

from tests.gateway.chat.scene import logged, never
from tests.support.databases import on_both
from tests.support.gateway import until


async def pause(line, gateway, text):
    """Until an answer has been synthesised. With one sample never acknowledged, no time passes for the hold."""
    made = len(gateway.tts.requests)
    await line.say(text, then_ms=0)
    line.asr.frozen = True
    await line.send(bytes(2))
    await until(lambda: len(gateway.tts.requests) > made and not gateway.resources.first_audio._starting)
    line.asr.frozen = False


@on_both
async def test_a_question_with_pauses_is_one_request_with_one_answers_speech(gateway):
    gateway.llm.script = ["It is ", "noon."]
    line = await gateway.call()
    for text in ("What time is it?", "In Paris?", "Or in Rome?"):
        await pause(line, gateway, text)
    await line.ask("Or here?")
    await line.stop()
    total = (await gateway.admin.get("/usage")).json()["total"]
    sent = {"requests": 1, "prompt_tokens": 20, "completion_tokens": 2, "spoken_s": 0.5}
    discarded = {f"discarded_{name}": 3 * amount for name, amount in sent.items()}
    assert total == sent | discarded | {"tool_calls": 0, "heard_s": pytest.approx(2, abs=0.01)}
    rows = (await gateway.admin.get("/usage/requests")).json()["items"]
    assert [(row["discarded"], row["spoken_s"]) for row in rows] == [(False, 0.5), *[(True, 0)] * 3]


async def test_an_announced_answer_that_is_taken_back_is_discarded_but_its_question_was_heard(gateway):
    gateway.llm.scripts.append(["This must never be", never()])
    line = await gateway.call()
    await line.say("What time is it?")
    await line.until("answer_start")
    assert (await line.ask("In Tokyo?"))["code"] == "interrupted"
    await line.until("answer_end")
    await line.stop()
    total = (await gateway.admin.get("/usage")).json()["total"]
    assert [total[name] for name in ("requests", "discarded_requests", "heard_s", "spoken_s")] == [1, 1, 1, 1]


async def test_speech_on_request_that_fails_before_it_is_sent_is_discarded(gateway):
    gateway.tts.clip = lambda text: StatusCode.INTERNAL if text.startswith("How") else bytes(44100)
    order = {"text": "Good morning to you. How are you?", "voiceId": "default"}
    assert (await gateway.admin.post(f"{gateway.url}/v1/host/voice/synthesize", json=order)).status_code == 503
    assert await logged(gateway, "spoken_s, discarded_spoken_s") == [(0, 1)]
