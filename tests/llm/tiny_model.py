"""A language model of random weights, in Transformers' files."""

import tokenizers
import torch
import transformers
from tokenizers import pre_tokenizers

SIZES = {"hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 4, "num_attention_heads": 4}
TEMPLATE = "{% for m in messages %}{{ m.role + ': ' + m.content + eos_token }}{% endfor %}"


def tiny_model(folder, model_type="llama", **config):
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE())
    words = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.Digits(individual_digits=True), words])
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=288, initial_alphabet=words.alphabet(), special_tokens=["<|end|>"], show_progress=False
    )
    tokenizer.train_from_iterator(["the quick brown fox jumps over the lazy dog, and thinks nothing of it"], trainer)
    fast = transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, eos_token="<|end|>", chat_template=TEMPLATE)
    fast.save_pretrained(folder)

    torch.manual_seed(0)
    tokens = {"vocab_size": 288, "bos_token_id": 0, "eos_token_id": 0, "pad_token_id": 0}
    # Weights large enough for attention to depend on the positions.
    config = SIZES | tokens | {"num_key_value_heads": 2, "initializer_range": 0.15} | config
    model = transformers.AutoModelForCausalLM.from_config(transformers.AutoConfig.for_model(model_type, **config))
    model.to(torch.bfloat16).save_pretrained(folder)
    return folder
