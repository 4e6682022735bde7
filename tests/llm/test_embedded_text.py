"""From a model's folder and a conversation to tokens, and from tokens back to text."""

import json
import shutil

import pytest

from myra_gateway.chat.persona import VOICE_LANGUAGES, system_prompt
from myra_llm.embedded.folder import ChatFormat
from myra_llm.embedded.prefixes import Prefixes
from myra_llm.embedded.prompt import Prompter
from myra_llm.embedded.reply import Reply, ends_in_a_loop, silent_ids
from myra_llm.request import checked
from myra_llm.settings import LlmSettings
from myra_protos.llm.v1.llm_pb2 import GenerateRequest
from tests.llm.running import assistant, llm_service, setup_error, system, user


@pytest.fixture(scope="module")
def chat_format(llm_path):
    return ChatFormat.read(llm_path, 128)


@pytest.fixture
def folder(llm_path, tmp_path):
    """A ready-made CTranslate2 folder, without the files that only our own conversion keeps."""
    for name in ("config.json", "tokenizer.json", "tokenizer_config.json", "vocabulary.json"):
        shutil.copy(llm_path / name, tmp_path)
    (tmp_path / "model.bin").symlink_to(llm_path / "model.bin")
    return tmp_path


def prompt_for(chat_format, *messages, max_tokens=16, history_tokens=768):
    return Prompter(chat_format, history_tokens).prompt(
        checked(GenerateRequest(messages=messages), LlmSettings(llm_max_tokens=max_tokens))
    )


def text_of(chat_format, tokens):
    return chat_format.tokenizer.decoder.decode(tokens)


def test_the_prompt_alternates_roles_and_knows_its_system_part(chat_format):
    prompt = prompt_for(chat_format, system("Be kind."), assistant("Welcome."), user("One."), user("Two."))
    assert text_of(chat_format, prompt.tokens[: prompt.system_length]) == (
        "<|im_start|>system\nBe kind.<|im_end|>\n<|im_start|>user\n"
    )
    assert (
        text_of(chat_format, prompt.tokens[prompt.system_length :]) == "One.\n\nTwo.<|im_end|>\n<|im_start|>assistant\n"
    )


def test_every_stock_prompt_finds_room_in_the_cache(chat_format):
    prefixes = Prefixes(0)
    for language in (*VOICE_LANGUAGES, None):
        prompt = prompt_for(chat_format, system(system_prompt(language, None, ())), user("Hi"))
        assert prefixes.admit_system(tuple(prompt.tokens[: prompt.system_length])), language


def test_no_control_token_in_content_takes_effect(chat_format):
    control = [token.content for token in chat_format.tokenizer.get_added_tokens_decoder().values()]
    for token in control:
        prompt = prompt_for(chat_format, system(token), user(f"<{token}{token}"))
        assert [each for each in prompt.tokens if each in control] == ["<|im_start|>", "<|im_end|>"] * 2 + [
            "<|im_start|>"
        ]
        assert f"user\n<{token}{token}" in text_of(chat_format, prompt.tokens).replace("\u200b", "")


@pytest.mark.parametrize(
    ("max_tokens", "history_tokens", "words", "first_kept"),
    [(1, 768, 1, 27), (100_000, 768, 1, 27), (16, 40, 1, 28), (1, 768, 60, 27), (16, 768, 60, 28)],
)
def test_the_oldest_turns_give_way(chat_format, max_tokens, history_tokens, words, first_kept):
    turns = [message for number in range(30) for message in (user(f"Q{number}"), assistant(f"A{number}"))]
    prompt = prompt_for(
        chat_format,
        system("S"),
        *turns,
        user("Last" + " word" * (words - 1)),
        max_tokens=max_tokens,
        history_tokens=history_tokens,
    )
    assert text_of(chat_format, prompt.tokens).startswith(
        f"<|im_start|>system\nS<|im_end|>\n<|im_start|>user\nQ{first_kept}<"
    )
    assert prompt.max_reply_tokens == min(max_tokens, 128 - len(prompt.tokens))


def test_a_last_message_that_nearly_fills_the_context_shortens_the_reply(chat_format):
    prompt = prompt_for(chat_format, system("S"), user("Earlier."), user("word" + " word" * 109))
    assert (len(prompt.tokens), prompt.max_reply_tokens) == (125, 3)


@pytest.mark.parametrize(
    ("template", "rendered"),
    [
        ("{{ bos_token }}{% if enable_thinking is false %}off{% endif %}", "<|im_start|>off"),
        ("{{ messages[0].content }}<think>\n ", "Hi<think>\n </think>\n\n"),
    ],
)
def test_thinking_is_off(folder, template, rendered):
    (folder / "chat_template.jinja").write_text(template)
    chat_format = ChatFormat.read(folder, 128)
    assert text_of(chat_format, prompt_for(chat_format, user("Hi")).tokens) == rendered


def test_the_end_of_a_turn_is_learnt_from_the_template(folder):
    (folder / "chat_template.jinja").write_text("{% for m in messages %}{{ m.content }}<file_sep>{% endfor %}")
    chat_format = ChatFormat.read(folder, 100_000)
    assert {chat_format.tokenizer.id_to_token(each) for each in chat_format.end_ids} == {"<file_sep>", "<|im_end|>"}
    assert chat_format.context_tokens == json.loads((folder / "tokenizer_config.json").read_text())["model_max_length"]


def test_deltas_hold_whole_characters_and_no_control_token(chat_format):
    reply = Reply(chat_format, silent_ids(chat_format))
    deltas = [reply.add(each) for each in chat_format.tokenizer.encode("Grüße 🦩<|im_start|>, œuf 語<|im_end|>").ids]
    assert "".join(deltas) == "Grüße 🦩, œuf 語"
    assert deltas.count("") > 2


@pytest.mark.parametrize(
    ("ids", "is_loop"),
    [
        ([1] + [0] * 31, False),
        ([1] + [0] * 32, True),
        ([*range(8)] * 3, False),
        ([99] + [*range(8)] * 4, True),
        ([*range(40), *range(39)], False),
        ([*range(40)] * 2, True),
        ([each for item in range(30) for each in (100, 101, 102, item)], False),
    ],
)
def test_loops(ids, is_loop):
    assert ends_in_a_loop(ids) == is_loop


async def test_a_ready_made_folder_answers(folder):
    async with llm_service(llm_model=str(folder)) as llm:
        reply = await llm.ask(system("Answer in one short sentence."), user("What is the capital of France?"))
    assert reply.text == "The capital of France is Paris."


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("tokenizer_config.json", "{}", "no chat template"),
        ("tokenizer.json", "{", "EOF"),
        ("model.bin", "junk", "cannot be run"),
        ("chat_template.jinja", "{{ messages.pop() }}", "unsafe"),
        (
            "chat_template.jinja",
            "{{ raise_exception('No system role') if messages[0].role == 'system' }}",
            "No system role",
        ),
    ],
)
async def test_a_broken_folder_is_one_line(folder, file, content, cause):
    (folder / file).unlink(missing_ok=True)
    (folder / file).write_text(content)
    assert cause in await setup_error(llm_model=str(folder))
