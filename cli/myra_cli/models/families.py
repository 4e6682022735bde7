"""Which language models can be converted to GGUF. A model's small files tell, so no weights are needed to know."""

import json
from pathlib import Path
from typing import Any

_ARCHITECTURES = {"llama": "llama", "smollm3": "smollm3", "granite": "granite", "granitemoehybrid": "granite"}
_LLAMA_3_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
# llama.cpp's name for each way to cut text into words: by the first step, and whether a whole word skips the merges.
_PRE_TOKENIZERS = {("Digits", False): "smollm", (_LLAMA_3_WORDS, True): "llama-bpe", (_LLAMA_3_WORDS, False): "dbrx"}


class NotConvertible(Exception):
    """The message is the cause, as a clause."""


def read_json(file: Path) -> dict[str, Any]:
    """Empty if the file is not there."""
    return dict(json.loads(file.read_bytes())) if file.is_file() else {}


def rope_settings(config: dict[str, Any]) -> dict[str, Any]:
    """Transformers 5 writes under one key what earlier versions spread over two."""
    return {"rope_theta": config.get("rope_theta", 10_000), "rope_type": "default"} | dict(
        config.get("rope_parameters") or config.get("rope_scaling") or {}
    )


def architecture(config: dict[str, Any]) -> str:
    """llama.cpp's name for the model that `config.json` describes."""
    if (model_type := config.get("model_type")) is None:
        raise NotConvertible("it is neither a GGUF file nor a Transformers model, and CTranslate2 ones are not run")
    if model_type not in _ARCHITECTURES:
        raise NotConvertible(f"it is a {model_type} model")
    rope = rope_settings(config)
    unsupported = {
        "quantised weights": config.get("quantization_config"),
        "experts": config.get("num_local_experts"),
        "layers other than full attention": set(config.get("layer_types") or ()) - {"attention", "full_attention"},
        "no rotary positions": config.get("position_embedding_type", "rope") != "rope",
        "scaled positions": rope.get("type", rope["rope_type"]) not in ("default", "llama3"),
        "biases": config.get("attention_bias") or config.get("mlp_bias"),
    }
    if found := [feature for feature, is_present in unsupported.items() if is_present]:
        raise NotConvertible(f"it is a {model_type} model with {found[0]}")
    return _ARCHITECTURES[model_type]


def pre_tokenizer(tokenizer: dict[str, Any]) -> str:
    """llama.cpp's name for the tokenizer that `tokenizer.json` describes."""
    match tokenizer:
        case {
            "normalizer": None,
            "model": {"type": "BPE"} as model,
            "pre_tokenizer": {"pretokenizers": [first, {"type": "ByteLevel"}]},
        }:
            step = first.get("pattern", {}).get("Regex", first["type"])
            if name := _PRE_TOKENIZERS.get((step, model.get("ignore_merges", False))):
                return name
        case _:
            pass
    raise NotConvertible("its tokenizer.json is missing or of another family")
