"""Whisper, from Transformers' files to CTranslate2's."""

import shutil
from pathlib import Path

from ctranslate2.converters import TransformersConverter
from transformers import AutoConfig, AutoTokenizer


def convert(source: Path, target: Path) -> None:
    model_type = AutoConfig.from_pretrained(source).model_type
    if model_type != "whisper":
        raise ValueError(f"it is a {model_type} model")
    print("  converting it to CTranslate2", flush=True)
    # The weights are published as float16, so that loses nothing and serves both int8 and float16 inference.
    TransformersConverter(str(source)).convert(str(target), quantization="float16", force=True)
    if not (source / "tokenizer.json").exists():
        AutoTokenizer.from_pretrained(source).backend_tokenizer.save(str(target / "tokenizer.json"))
    for name in ("tokenizer.json", "preprocessor_config.json"):
        if (source / name).exists():
            shutil.copyfile(source / name, target / name)
