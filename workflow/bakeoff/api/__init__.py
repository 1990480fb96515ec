"""The Python interface: `bakeoff.run`, `bakeoff.load` and `bakeoff.compare`."""
