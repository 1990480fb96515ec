"""What the terminal shows at the end."""

from pathlib import Path


def print_summary(out: Path) -> None:
    print(f"Report: {out / 'report.html'}")
