"""The designs: one LangGraph graph a file."""
