import json
from importlib.util import find_spec

import pytest

from real import unavailable

CHATML = (
    "{% for m in messages %}{% if loop.first and m.role != 'system' %}<|im_start|>system\nBe kind.<|im_end|>\n"
    "{% endif %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


@pytest.fixture(scope="session")
def extra():
    if missing := [name for name in ("torch", "transformers", "peft") if not find_spec(name)]:
        unavailable(f"the extra `distill` is not installed: no {missing[0]}")


@pytest.fixture(scope="session")
def tiny(extra, tmp_path_factory):
    """A random Llama with dropout, whose tokens are bytes."""
    import torch
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers
    from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

    folder = tmp_path_factory.mktemp("bases") / "tiny"
    vocabulary = {byte: number for number, byte in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))}
    tokenizer = Tokenizer(models.BPE(vocabulary, []))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    tokenizer.add_special_tokens(["<s>", "</s>", "<|im_start|>", "<|im_end|>"])
    wrapped = PreTrainedTokenizerFast(tokenizer_object=tokenizer, bos_token="<s>", eos_token="</s>")
    wrapped.chat_template = CHATML
    wrapped.save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = LlamaConfig(
        vocab_size=260, max_position_embeddings=300, attention_dropout=0.1, initializer_range=0.2, **sizes
    )
    LlamaForCausalLM(config).save_pretrained(folder)
    (folder / "README.md").write_text("---\nlicense: mit\n---\n")
    (folder / "LICENSE").write_text("The base's terms.")
    return folder


@pytest.fixture
def lines():
    """Twenty examples of ten items."""
    return [
        {
            "messages": [
                {"role": "system", "content": "Plan."},
                {"role": "user", "content": f"Question: What is {n} + 2?"},
                {"role": "assistant", "content": f"#E1 = Calculator[{n} + 2]"},
            ],
            "item_id": f"i{n // 2}",
            "question": f"What is {n} + 2?",
            "design": "rewoo",
            "rule": "correct",
        }
        for n in range(20)
    ]


@pytest.fixture
def write(tmp_path):
    def write(lines):
        (file := tmp_path / "plans.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
        return file

    return write
