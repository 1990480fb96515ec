"""The `bakeoff` command: its options in commands.py, and what the larger subcommands do beside it."""

from bakeoff.cli.commands import app, main

__all__ = ["app", "main"]
