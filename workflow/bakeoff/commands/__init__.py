"""What the `bakeoff` command does: a file for each subcommand."""
