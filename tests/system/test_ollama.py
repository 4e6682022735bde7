"""A real Ollama as the model server."""

import wave

import httpx
import pytest

from tests.llm.running import llm_service, user
from tests.support.ollama import running_ollama
from tests.support.speech import silence, spoken
from tests.support.stack import running_stack

QUESTION = "What is the capital of France?"
CLOCK = [{"name": "clock.now"}]


@pytest.fixture(scope="module")
def ollama(tmp_path_factory, llm_path):
    with running_ollama(tmp_path_factory.mktemp("ollama"), llm_path) as url:
        yield url


def test_it_answers_a_spoken_turn(ollama, tmp_path, stack_models, voice_path):
    with wave.open(str(tmp_path / "question.wav"), "wb") as file:
        file.setparams((1, 2, 16000, 0, "NONE", ""))
        file.writeframes(spoken(voice_path, QUESTION) + silence(0.5))
    with running_stack(tmp_path / "data", MYRA_LLM_URL=ollama, MYRA_LLM_MODEL="smollm2") as stack:
        talked = stack.run("talk", tmp_path / "question.wav", "--out", tmp_path / "answer.mp3")
    assert talked.returncode == 0, talked.stderr
    assert "Paris" in talked.stdout
    assert (tmp_path / "answer.mp3").stat().st_size > 5000


async def test_thinking_is_turned_off_and_an_ignored_tool_choice_is_an_error(ollama):
    body = {"model": "thinker", "messages": [{"role": "user", "content": QUESTION}], "max_tokens": 12}
    body["chat_template_kwargs"] = {"enable_thinking": False}
    async with httpx.AsyncClient(trust_env=False, timeout=60) as http:
        thought = (await http.post(f"{ollama}/chat/completions", json=body)).json()["choices"][0]["message"]
    assert thought["reasoning"] and not thought["content"]
    async with llm_service(llm_url=ollama, llm_model="thinker", llm_max_tokens=12) as llm:
        assert "Paris" in (await llm.ask(user(QUESTION))).text
        assert (await llm.models())["myra"].calls_tools
        assert (await llm.ask(user(QUESTION), tools=CLOCK)).text
        refusal = await llm.failure(user(QUESTION), tools=CLOCK, forced_tool="clock.now")
        assert refusal.details().startswith("tool_choice: ")
