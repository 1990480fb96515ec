"""The designs: one LangGraph graph a file, named after the design. Its prompts lie beside it."""
