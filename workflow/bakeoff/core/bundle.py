"""Where the package and the files that ship with it are."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]

# A wheel carries the checkout's rules, profile, envs and quickstart under `bundled/`, in the same layout.
BUNDLE = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parents[1]
