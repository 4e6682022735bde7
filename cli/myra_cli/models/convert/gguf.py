"""A language model, from Transformers' safetensors to llama.cpp's GGUF, with one tensor in memory at a time."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Quantisation
from numpy.typing import NDArray

from myra_cli.models.families import NotConvertible, architecture, pre_tokenizer, read_json, rope_settings
from myra_service.model_cache import Kind

# At four bits, Granite 350M and SmolLM2-135M choose another token one time in four or five, to gain a quarter in speed.
# Larger models would wait too long for memory at eight.
_FOUR_BITS_FROM_WEIGHTS = 1_000_000_000
_BLOCK_WEIGHTS = 32
_WEIGHTS_AT_ONCE = 1 << 20
_STORED_AS = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}


@dataclass(frozen=True)
class _Tensor:
    file: Path
    offset: int
    dtype: str
    shape: tuple[int, ...]

    def read(self) -> NDArray[Any]:
        return np.fromfile(self.file, _STORED_AS[self.dtype], math.prod(self.shape), offset=self.offset).reshape(
            self.shape
        )

    def halves(self) -> tuple["_Tensor", "_Tensor"]:
        first = replace(self, shape=(self.shape[0] // 2, *self.shape[1:]))
        size = math.prod(first.shape) * np.dtype(_STORED_AS[self.dtype]).itemsize
        return first, replace(first, offset=self.offset + size)


def convert(source: Path, target: Path) -> None:
    config = read_json(source / "config.json")
    writer = gguf.GGUFWriter(target / Kind.GGUF.main_file, architecture(config))
    tensors = dict(_named_tensors(source, config["num_hidden_layers"]))
    if not tensors:
        raise NotConvertible("it holds no safetensors")
    weights = sum(math.prod(tensor.shape) for tensor in tensors.values())
    usual = Quantisation.Q4_0 if weights >= _FOUR_BITS_FROM_WEIGHTS else Quantisation.Q8_0
    writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{usual.name}"])
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    _describe_model(writer, config)
    _describe_tokenizer(writer, source, config["vocab_size"])

    kinds = {name: _quantisation(name, tensor, usual) for name, tensor in tensors.items()}
    for name, tensor in tensors.items():
        size = math.prod(gguf.quant_shape_to_byte_shape(tensor.shape, kinds[name]))
        writer.add_tensor_info(name, tensor.shape, np.dtype(np.float32), size, kinds[name])
    if (factors := _rope_factors(config)) is not None:
        writer.add_tensor_info("rope_freqs.weight", factors.shape, factors.dtype, factors.nbytes)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()

    heads = {"attn_q": config["num_attention_heads"], "attn_k": _key_heads(config)}
    done = 0
    for name, tensor in tensors.items():
        data = tensor.read()
        if count := heads.get(name.split(".")[-2]):
            # Transformers rotates the halves of a head against each other, and llama.cpp its neighbouring rows.
            data = data.reshape(count, 2, -1, data.shape[1]).swapaxes(1, 2).reshape(data.shape)
        writer.write_tensor_data(_quantised(data, kinds[name]))
        if (done + data.size) * 10 // weights > done * 10 // weights:
            print(f"  converting it to GGUF ({usual.name}): {(done + data.size) / weights:.0%}", flush=True)
        done += data.size
    if factors is not None:
        writer.write_tensor_data(factors)
    writer.close()


def _named_tensors(source: Path, layers: int) -> Iterator[tuple[str, _Tensor]]:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, layers)
    for file in sorted(source.glob("model*.safetensors")):
        with file.open("rb") as stream:
            header = json.loads(stream.read(int.from_bytes(stream.read(8), "little")))
            start = stream.tell()
        header.pop("__metadata__", None)
        for name, entry in header.items():
            tensor = _Tensor(file, start + entry["data_offsets"][0], entry["dtype"], tuple(entry["shape"]))
            name = name.replace("shared_mlp.output_linear", "mlp.down_proj")
            parts = {name: tensor}
            if "shared_mlp.input_linear" in name:  # Granite 4 keeps two matrices in one.
                split = (name.replace("shared_mlp.input_linear", f"mlp.{each}_proj") for each in ("gate", "up"))
                parts = dict(zip(split, tensor.halves(), strict=True))
            for part_name, part in parts.items():
                if (known := names.get_name(part_name, try_suffixes=(".weight",))) is None:
                    raise NotConvertible(f"its tensor {part_name} is not known here")
                yield known, part


def _quantisation(name: str, tensor: _Tensor, usual: Quantisation) -> Quantisation:
    if len(tensor.shape) == 1 or tensor.shape[1] % _BLOCK_WEIGHTS:
        return Quantisation.F32
    # An error in the vocabulary's matrix goes straight into the choice of a token.
    return usual if name.startswith("blk.") else Quantisation.Q8_0


def _quantised(data: NDArray[Any], kind: Quantisation) -> NDArray[Any]:
    def as_float(rows: NDArray[Any]) -> NDArray[np.float32]:
        # numpy has no bfloat16, which is the upper half of a float32.
        return (rows.astype(np.uint32) << 16).view(np.float32) if rows.dtype == np.uint16 else rows.astype(np.float32)

    slices = np.array_split(data, math.ceil(data.size / _WEIGHTS_AT_ONCE))
    return np.concatenate([gguf.quantize(as_float(rows), kind) for rows in slices])


def _key_heads(config: dict[str, Any]) -> int:
    return int(config.get("num_key_value_heads") or config["num_attention_heads"])


def _head_size(config: dict[str, Any]) -> int:
    return int(config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"])


def _describe_model(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config.get("shared_intermediate_size") or config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(_key_heads(config))
    writer.add_key_length(_head_size(config))
    writer.add_value_length(_head_size(config))
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_dimension_count(_head_size(config))
    writer.add_rope_freq_base(rope_settings(config)["rope_theta"])
    if writer.arch == "granite":
        writer.add_attention_scale(config["attention_multiplier"])
        writer.add_embedding_scale(config["embedding_multiplier"])
        writer.add_residual_scale(config["residual_multiplier"])
        writer.add_logit_scale(config["logits_scaling"])


def _rope_factors(config: dict[str, Any]) -> NDArray[np.float32] | None:
    """By how much Llama 3 slows each rotation: short waves not at all, long ones fully, and gradually between."""
    rope, size = rope_settings(config), _head_size(config)
    if rope["rope_type"] != "llama3":
        return None
    wavelengths = 2 * np.pi * float(rope["rope_theta"]) ** (np.arange(0, size, 2) / size)
    turns = rope["original_max_position_embeddings"] / wavelengths
    kept = np.interp(turns, [rope["low_freq_factor"], rope["high_freq_factor"]], [0, 1])
    return np.asarray(1 / (kept + (1 - kept) / rope["factor"]), np.float32)


def _describe_tokenizer(writer: gguf.GGUFWriter, source: Path, size: int) -> None:
    tokenizer = read_json(source / "tokenizer.json")
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(pre_tokenizer(tokenizer))
    tokens = [(f"[PAD{index}]", gguf.TokenType.UNUSED) for index in range(size)]
    for text, index in tokenizer["model"]["vocab"].items():
        tokens[index] = text, gguf.TokenType.NORMAL
    for added in tokenizer["added_tokens"]:
        is_control = added["special"] or added["content"].startswith("<|")
        tokens[added["id"]] = added["content"], gguf.TokenType.CONTROL if is_control else gguf.TokenType.USER_DEFINED
    writer.add_token_list([text for text, _ in tokens])
    writer.add_token_types([kind for _, kind in tokens])
    special = gguf.SpecialVocab(source, load_merges=True, n_vocab=size)
    # llama.cpp would put a start token before every prompt of some tokenizers. A chat template writes its own.
    special.add_special_token["bos"] = False
    special.add_to_gguf(writer, quiet=True)
