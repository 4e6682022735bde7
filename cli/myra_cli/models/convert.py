"""Converts a Transformers model to CTranslate2. Run as a child process, so that its parent never loads torch."""

import shutil
import sys
from pathlib import Path

from myra_service.errors import first_line
from myra_service.lifeline import exit_with_parent
from myra_service.model_cache import Kind

# Whisper's weights are published as float16, so that loses nothing and serves both int8 and float16 inference.
_QUANTIZATION = {Kind.WHISPER: "float16", Kind.LLM: "int8"}

# The model's own `config.json` is kept under another name, because CTranslate2 writes one too.
_KEPT_FILES = {
    "tokenizer.json": "tokenizer.json",
    "tokenizer_config.json": "tokenizer_config.json",
    "preprocessor_config.json": "preprocessor_config.json",
    "generation_config.json": "generation_config.json",
    "chat_template.jinja": "chat_template.jinja",
    "config.json": "source_config.json",
}


def convert(kind: Kind, source: Path, target: Path) -> None:
    from ctranslate2.converters import TransformersConverter
    from transformers import AutoConfig, AutoTokenizer

    model_type = AutoConfig.from_pretrained(source).model_type
    if (model_type == "whisper") != (kind is Kind.WHISPER):
        raise ValueError(f"it is a {model_type} model")
    TransformersConverter(str(source)).convert(str(target), quantization=_QUANTIZATION[kind], force=True)
    if not (source / "tokenizer.json").exists():
        AutoTokenizer.from_pretrained(source).backend_tokenizer.save(str(target / "tokenizer.json"))
    for name, kept_as in _KEPT_FILES.items():
        if (source / name).exists():
            shutil.copyfile(source / name, target / kept_as)


if __name__ == "__main__":
    exit_with_parent()
    try:
        convert(Kind[sys.argv[1]], Path(sys.argv[2]), Path(sys.argv[3]))
    except Exception as error:
        sys.exit(first_line(error))
