"""The card that lies in a tuned model's folder, and the hash by which it names the texts that were trained on.

It is looked for in the folder that a model's `name` gives, or beside a GGUF file. A copy without it goes unchecked.
"""

import hashlib
import unicodedata

CARD = "distill.json"
FORMAT_VERSION = 1


def text_hash(text: str) -> str:
    """SHA-256 of the text in NFKC with its whitespace collapsed, so that a retyped copy has the same hash."""
    plain = " ".join(unicodedata.normalize("NFKC", text).split())
    return hashlib.sha256(plain.encode()).hexdigest()
