"""A language model, from Transformers' files to CTranslate2's."""

import shutil
from pathlib import Path

# The model's own `config.json` is kept under another name, because CTranslate2 writes one too.
_KEPT_FILES = {
    "tokenizer.json": "tokenizer.json",
    "tokenizer_config.json": "tokenizer_config.json",
    "preprocessor_config.json": "preprocessor_config.json",
    "generation_config.json": "generation_config.json",
    "chat_template.jinja": "chat_template.jinja",
    "config.json": "source_config.json",
}


def convert(source: Path, target: Path) -> None:
    from ctranslate2.converters import TransformersConverter
    from transformers import AutoConfig, AutoTokenizer

    model_type = AutoConfig.from_pretrained(source).model_type
    if model_type == "whisper":
        raise ValueError(f"it is a {model_type} model")
    TransformersConverter(str(source)).convert(str(target), quantization="int8", force=True)
    if not (source / "tokenizer.json").exists():
        AutoTokenizer.from_pretrained(source).backend_tokenizer.save(str(target / "tokenizer.json"))
    for name, kept_as in _KEPT_FILES.items():
        if (source / name).exists():
            shutil.copyfile(source / name, target / kept_as)
