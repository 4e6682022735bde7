"""Reads what a CTranslate2 model's folder says about its chats."""

import json
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, NoReturn, Self

import jinja2
from jinja2.sandbox import ImmutableSandboxedEnvironment
from tokenizers import Tokenizer


@dataclass(frozen=True)
class ChatFormat:
    tokenizer: Tokenizer
    template: jinja2.Template
    end_ids: frozenset[int]
    context_tokens: int

    @classmethod
    def read(cls, folder: Path, max_context_tokens: int) -> Self:
        tokenizer = Tokenizer.from_str((folder / "tokenizer.json").read_text("utf-8"))
        tokenizer.no_truncation()
        tokenizer.no_padding()
        config, generation, source, converted = (
            _optional_json(folder / f"{name}config.json") for name in ("tokenizer_", "generation_", "source_", "")
        )
        named_tokens = {
            name: value["content"] if isinstance(value, dict) else value
            for name, value in config.items()
            if name.endswith("_token") and isinstance(value, str | dict)
        }
        template = _template(_template_source(folder, config), named_tokens)

        listed = generation.get("eos_token_id")
        end_ids = set(listed) if isinstance(listed, list) else {listed}
        end_ids |= {tokenizer.token_to_id(names.get("eos_token") or "") for names in (named_tokens, converted)}
        end_ids.add(_end_of_turn_id(tokenizer, template))

        own_context = source.get("text_config", source).get("max_position_embeddings") or config.get("model_max_length")
        context_tokens = int(min(own_context or max_context_tokens, max_context_tokens))
        return cls(tokenizer, template, frozenset(each for each in end_ids if each is not None), context_tokens)


def _optional_json(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_bytes())) if path.exists() else {}


def _template_source(folder: Path, config: dict[str, Any]) -> str:
    file = folder / "chat_template.jinja"
    source = file.read_text("utf-8") if file.exists() else config.get("chat_template")
    if isinstance(source, list):
        source = {each["name"]: each["template"] for each in source}.get("default")
    if not source:
        raise ValueError("it has no chat template, as an instruction-tuned model would")
    return str(source)


def _refuse(message: str) -> NoReturn:
    raise jinja2.TemplateError(message)


def _template(source: str, named_tokens: dict[str, str]) -> jinja2.Template:
    """A template is code that came with the model, so it runs in a sandbox, with the names that its authors expect."""
    sandbox = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    names = {
        "raise_exception": _refuse,
        "strftime_now": lambda layout: datetime.now().astimezone().strftime(layout),
        "enable_thinking": False,
        "tools": None,
    }
    return sandbox.from_string(source, globals=named_tokens | names)


def _end_of_turn_id(tokenizer: Tokenizer, template: jinja2.Template) -> int | None:
    """The token with which the template closes an answer. Some models name it only in generation_config.json."""
    answer = "An answer."
    messages = [{"role": "user", "content": "A question?"}, {"role": "assistant", "content": answer}]
    closing = template.render(messages=messages, add_generation_prompt=False).rpartition(answer)[2]
    special = {number for number, token in tokenizer.get_added_tokens_decoder().items() if token.special}
    return next(
        (number for number in tokenizer.encode(closing, add_special_tokens=False).ids if number in special), None
    )
