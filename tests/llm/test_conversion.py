"""A converted model computes what Transformers does."""

from contextlib import closing

import httpx
import pytest
import torch
import transformers

from myra_cli.models.convert.gguf import convert
from myra_llm.llama_cpp.model_file import ModelFile
from myra_llm.llama_cpp.server import LlamaServer
from myra_llm.llama_cpp.sizes import Sizes
from myra_llm.settings import LlmSettings
from tests.llm.tiny_model import tiny_model

TEXT = "The quick brown fox jumps over 12 lazy dogs, and thinks nothing of it. Grüße 🦩<|end|>"
LLAMA_3_ROPE = {"rope_type": "llama3", "rope_theta": 500.0, "factor": 8.0, "original_max_position_embeddings": 32}
GRANITE = {"attention_multiplier": 0.2, "embedding_multiplier": 3.0, "residual_multiplier": 0.5, "logits_scaling": 2.0}
GRANITE_4 = {
    "layer_types": ["attention"] * 4,
    "num_local_experts": 0,
    "num_experts_per_tok": 0,
    "mamba_n_heads": 8,
    "position_embedding_type": "rope",
}


@pytest.mark.parametrize(
    ("model_type", "config"),
    [
        ("llama", {"rope_parameters": LLAMA_3_ROPE | {"low_freq_factor": 1.0, "high_freq_factor": 4.0}}),
        ("smollm3", {}),
        ("granite", GRANITE),
        (
            "granitemoehybrid",
            GRANITE | GRANITE_4 | {"shared_intermediate_size": 128},
        ),
    ],
)
async def test_tokens_and_probabilities(tmp_path, model_type, config):
    source = tiny_model(tmp_path / "source", model_type, **config)
    ids = transformers.PreTrainedTokenizerFast.from_pretrained(source).encode(TEXT)
    with torch.no_grad():
        reference = transformers.AutoModelForCausalLM.from_pretrained(source, dtype=torch.float32)
        expected = reference(torch.tensor([ids]), use_cache=False).logits[0, -1].log_softmax(0)

    convert(source, tmp_path)
    model, settings = ModelFile.read(tmp_path / "model.gguf"), LlmSettings(llm_threads=1)
    with closing(await LlamaServer.start(model, Sizes.of(settings, 256, 0), settings)) as server:
        headers = {"Authorization": f"Bearer {server.key}"}
        with httpx.Client(base_url=server.url, headers=headers, trust_env=False, timeout=60) as http:
            assert http.post("/tokenize", json={"content": TEXT, "add_special": True}).json()["tokens"] == ids
            asked = {"prompt": ids, "n_predict": 1, "n_probs": 20, "grammar": "root ::= [a-z]"}
            [first] = http.post("/completion", json=asked).json()["completion_probabilities"]
    found = {each["id"]: each["logprob"] for each in first["top_logprobs"]}
    assert len(found) == 20
    assert found == pytest.approx({number: expected[number].item() for number in found}, abs=0.15)
