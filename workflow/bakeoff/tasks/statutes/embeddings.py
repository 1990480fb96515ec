"""Matching an English description: how near each of its tokens comes to some token of an article.

This is the precision of BERTScore (Zhang et al. 2020), across languages. One vector for a whole sentence would say
little more than that the subject is right.

The pinned model is a plain twelve-layer BERT (Devlin et al. 2019). Running it with numpy spares the extra PyTorch,
which is several gigabytes, and each text is encoded alone, so that no vector depends on what else is being scored.
"""

import re
import textwrap
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from scipy.special import erf, softmax

from bakeoff.core.errors import BakeoffError
from bakeoff.tasks.statutes.library import Article

Vectors = NDArray[np.float32]

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
_LAYERS = 12
_HEADS = 12


def _fetch(name: str) -> str:
    try:
        return hf_hub_download(MODEL, name, revision=REVISION, local_files_only=True)
    except OSError:
        pass
    try:
        return hf_hub_download(MODEL, name, revision=REVISION)
    # The client raises its own errors, its HTTP library's and the system's.
    except Exception as error:
        raise BakeoffError(
            f"support: could not download {name} of {MODEL} ({error}). Check the connection, or set HF_HOME to a "
            "Hugging Face cache that holds the model."
        ) from error


class Encoder:
    def __init__(self) -> None:
        try:
            from safetensors.numpy import load_file
            from tokenizers import Tokenizer
        except ImportError as error:
            raise BakeoffError(
                f'support: embeddings need {error.name}. Install the extra: pip install ".[support]" in a clone'
            ) from error
        self._tokenizer = Tokenizer.from_file(_fetch("tokenizer.json"))
        self._weights: dict[str, Vectors] = load_file(_fetch("model.safetensors"))

    def encode(self, text: str) -> Vectors:
        """A vector for each token, the two that mark the ends included. The tokenizer stops at 128."""
        ids = self._tokenizer.encode(text).ids
        state = self._weights["embeddings.word_embeddings.weight"][ids]
        state += self._weights["embeddings.position_embeddings.weight"][: len(ids)]
        state += self._weights["embeddings.token_type_embeddings.weight"][0]
        state = self._normalise(state, "embeddings")
        for number in range(_LAYERS):
            layer = f"encoder.layer.{number}"
            attended = self._dense(self._attend(state, layer), f"{layer}.attention.output.dense")
            state = self._normalise(state + attended, f"{layer}.attention.output")
            wide = self._dense(state, f"{layer}.intermediate.dense")
            wide *= (1 + erf(wide * 0.5**0.5)) / 2
            state = self._normalise(state + self._dense(wide, f"{layer}.output.dense"), f"{layer}.output")
        return state

    def _attend(self, state: Vectors, layer: str) -> Vectors:
        query, key, value = (
            self._dense(state, f"{layer}.attention.self.{part}").reshape(len(state), _HEADS, -1).swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        weights: Vectors = softmax(query @ key.swapaxes(1, 2) / query.shape[-1] ** 0.5, axis=-1)
        return (weights @ value).swapaxes(0, 1).reshape(state.shape)

    def _dense(self, state: Vectors, name: str) -> Vectors:
        return state @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def _normalise(self, state: Vectors, name: str) -> Vectors:
        centred = state - state.mean(axis=-1, keepdims=True)
        scaled: Vectors = centred / np.sqrt(centred.var(axis=-1, keepdims=True) + 1e-12)
        return scaled * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"]


_SENTENCE_END = re.compile(r"(?<=。)(?![^（]*）)|\n")
# In characters, what the model's 128 tokens hold.
_JAPANESE_WINDOW = 160
_ENGLISH_WINDOW = 480
# An average article takes a third of a megabyte.
_ARTICLES_KEPT = 1024


class Alignment:
    def __init__(self) -> None:
        self._encoder = Encoder()
        self._article = lru_cache(maxsize=_ARTICLES_KEPT)(self._encode_article)

    def __call__(self, claim: str, articles: Sequence[Article]) -> list[float]:
        tokens = self._encode(textwrap.wrap(claim, _ENGLISH_WINDOW))
        return [float((tokens @ self._article(article).T).max(axis=1, initial=0).mean()) for article in articles]

    def _encode_article(self, article: Article) -> Vectors:
        sentences = [article.caption, *_SENTENCE_END.split(article.text)]
        return self._encode(part for sentence in sentences for part in textwrap.wrap(sentence, _JAPANESE_WINDOW))

    def _encode(self, passages: Iterable[str]) -> Vectors:
        tokens = np.vstack([self._encoder.encode(passage)[1:-1] for passage in list(passages) or [""]])
        unit: Vectors = tokens / np.linalg.norm(tokens, axis=1, keepdims=True)
        return unit
