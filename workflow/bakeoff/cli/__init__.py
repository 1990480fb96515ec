"""The `bakeoff` command: its options in commands.py, and what each subcommand does in a file of its own."""

from bakeoff.cli.commands import app, main

__all__ = ["app", "main"]
