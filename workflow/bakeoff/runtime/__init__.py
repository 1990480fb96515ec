"""Released import paths. The code is in `bakeoff.episodes`."""
