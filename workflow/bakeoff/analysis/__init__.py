"""Statistics: tables in, tables out, no I/O."""
