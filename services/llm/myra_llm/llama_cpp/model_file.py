"""What a GGUF file's header says. The `gguf` package needs numpy, and takes many seconds over a vocabulary."""

import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Self

# The `struct` format of each type of value, by its number.
_FORMATS = {0: "B", 1: "b", 2: "H", 3: "h", 4: "I", 5: "i", 6: "f", 7: "?", 10: "Q", 11: "q", 12: "d"}
_UINT32, _STRING, _ARRAY, _UINT64 = 4, 8, 9, 10
_CONTROL_TOKEN, _ADDED_TOKEN, _UNKNOWN_TOKEN = 3, 4, 2
_CALL_OPENERS = ("<tool_call>", "<|tool_call|>", "[TOOL_CALLS]")


@dataclass(frozen=True)
class ModelFile:
    path: Path
    architecture: str
    context_tokens: int
    # The id of each token that is markup and not text.
    control_tokens: dict[str, int]
    # The token with which its chat template begins a tool call, if that is one of the usual ones, or else empty.
    call_opener: str

    @classmethod
    def read(cls, path: Path) -> Self:
        """Raises `ValueError`, with a clause that says what is wrong."""
        with path.open("rb") as file:
            if file.read(4) != b"GGUF":
                raise ValueError("it is not a GGUF file")
            try:
                _version, _tensors, count = struct.unpack("<IQQ", file.read(20))
                header = {_value(file, _STRING): _value(file, _value(file, _UINT32)) for _ in range(count)}
            except (struct.error, KeyError, OverflowError, MemoryError):
                raise ValueError("its header is damaged") from None
        if "tokenizer.chat_template" not in header:
            raise ValueError("it has no chat template, as an instruction-tuned model would")
        tokens = zip(header["tokenizer.ggml.tokens"], header["tokenizer.ggml.token_type"], strict=True)
        control_tokens = {
            text: number
            for number, (text, kind) in enumerate(tokens)
            # Added tokens also hold plain words and runs of spaces.
            if kind in (_CONTROL_TOKEN, _UNKNOWN_TOKEN) or (kind == _ADDED_TOKEN and text.startswith(("<", "[")))
        }
        openers = (
            each for each in _CALL_OPENERS if each in control_tokens and each in header["tokenizer.chat_template"]
        )
        architecture = header["general.architecture"]
        return cls(path, architecture, header[f"{architecture}.context_length"], control_tokens, next(openers, ""))


def _value(file: BinaryIO, kind: int) -> Any:
    if kind == _STRING:
        return file.read(_value(file, _UINT64)).decode(errors="replace")
    if kind == _ARRAY:
        kind, count = struct.unpack("<IQ", file.read(12))
        return [_value(file, kind) for _ in range(count)]
    layout = "<" + _FORMATS[kind]
    return struct.unpack(layout, file.read(struct.calcsize(layout)))[0]
