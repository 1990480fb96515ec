"""An example as the tokens that the model will be sent, and the tokens that it should write."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jinja2 import TemplateError
from tokenizers import Regex, Tokenizer, pre_tokenizers
from transformers import AutoConfig, AutoTokenizer

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import read_json
from bakeoff.distill.inputs import Base, Example, Message

MARK = "bakeoff-marks-this-place"
FROM_DISK: dict[str, Any] = {"trust_remote_code": False, "local_files_only": True}
# Where llama.cpp's "default" pre-tokenizer cuts a text, in turn: at punctuation, as GPT-2 does, and at digits.
DEFAULT_SPLITS = (
    r"[\p{P}$+<=>^~|]+",
    r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+",
    r"\p{N}+",
    r"[0-9]{3}",
)


@dataclass(frozen=True)
class Tokens:
    prompt: list[int]
    plan: list[int]
    """With the token that ends the turn."""

    def __len__(self) -> int:
        return len(self.prompt) + len(self.plan)


def unusable(base: Base, error: Exception) -> BakeoffError:
    if "trust_remote_code" in str(error):
        return BakeoffError(f'--base: "{base.name}" needs code of its own, which bakeoff never runs; name another')
    reason = str(error).strip().partition("\n")[0]
    return BakeoffError(f'--base: transformers cannot load "{base.name}": {reason:.300} Check its files.')


def _ollamas_tokenizer(file: Path) -> Any:
    """None where it is the model's own.

    Ollama knows a byte-level tokenizer by its Split pattern. One that has none, such as SmolLM2's, gets the default
    splits, under which " +" or " $" is two tokens where the model's own tokenizer has one.
    """
    own = json.dumps(read_json(file).get("pre_tokenizer")) if file.is_file() else ""
    if '"ByteLevel"' not in own or '"Split"' in own:
        return None
    tokenizer = Tokenizer.from_file(str(file))
    tokenizer.no_truncation()
    tokenizer.no_padding()
    splits = [pre_tokenizers.Split(Regex(pattern), "isolated") for pattern in DEFAULT_SPLITS]
    to_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([*splits, to_bytes])
    return tokenizer


class ChatFormat:
    def __init__(self, base: Base) -> None:
        try:
            config = AutoConfig.from_pretrained(base.folder, **FROM_DISK)
            self.tokenizer: Any = AutoTokenizer.from_pretrained(base.folder, **FROM_DISK)
            self._ollamas = _ollamas_tokenizer(base.folder / "tokenizer.json")
        except Exception as error:  # the compiled tokenizer raises a bare Exception
            raise unusable(base, error) from error
        self.context: int | None = getattr(config.get_text_config(), "max_position_embeddings", None)

    def _render(self, messages: list[Message], **options: Any) -> str:
        # A study turns thinking off unless it is asked for.
        return str(self.tokenizer.apply_chat_template(messages, tokenize=False, enable_thinking=False, **options))

    def prompt(self, messages: list[Message]) -> str:
        """The template's text, less any system prompt that it adds by default: Ollama's templates add none."""
        text = self._render(messages, add_generation_prompt=True)
        if messages[0]["role"] == "system":
            return text
        system = [{"role": "system", "content": MARK}]
        try:
            marked, system_turn = self._render(system + messages, add_generation_prompt=True), self._render(system)
        except TemplateError:  # the template has no turn for a system prompt
            return text
        if MARK not in system_turn or not marked.startswith(system_turn):
            return text
        start_token = system_turn.removesuffix(self._render(system, bos_token=""))
        bare = start_token + marked.removeprefix(system_turn)
        opens_a_system_turn = text.startswith(system_turn.partition(MARK)[0])
        return bare if opens_a_system_turn and len(bare) < len(text) else text

    def end_of_turn(self) -> int:
        turns = [{"role": "user", "content": "?"}, {"role": "assistant", "content": MARK}]
        after = self._encode(self._render(turns).partition(MARK)[2])
        special = {number for number, token in self.tokenizer.added_tokens_decoder.items() if token.special}
        if (found := next((token for token in after if token in special), self.tokenizer.eos_token_id)) is None:
            raise TemplateError("it has no token that ends a turn")
        return int(found)

    def _encode(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def tokens(self, example: Example, end: int) -> Tokens:
        text = self.prompt(example.prompt)
        prompt, whole = self._encode(text), self._encode(text + example.plan)
        # On its own a plan may gain a leading space; after the prompt it may merge with the prompt's last token.
        plan = whole[len(prompt) :] if whole[: len(prompt)] == prompt else self._encode(example.plan)
        sent = self._ollamas.encode(text, add_special_tokens=False).ids if self._ollamas else prompt
        return Tokens(sent, [*plan, end])


def tokenize(path: Path, examples: list[Example], base: Base, context: int) -> list[Tokens]:
    chat, found = ChatFormat(base), []
    limit = min(context, chat.context or context)
    example = examples[0]
    try:
        end = chat.end_of_turn()
        for example in examples:
            found.append(tokens := chat.tokens(example, end))
            if len(tokens) > limit:
                advice = "name a base with a longer context" if limit == chat.context else "raise --context"
                raise BakeoffError(
                    f"{path}, row {example.row}: the example has {len(tokens):,} tokens, past the context of "
                    f"{limit:,}. Shorten or remove it, or {advice}."
                )
    except TemplateError as error:
        raise BakeoffError(
            f'{path}, row {example.row}: the chat template of "{base.name}" refuses it: {error}. '
            "Change the messages, or name another base."
        ) from None
    return found
