"""How well support tells faithful descriptions from fabricated ones. Light enough for the report to import."""

EXTRA_MODULES = ("onnxruntime", "tokenizers")
THRESHOLD = 0.5
CAVEAT = "Support is experimental."
