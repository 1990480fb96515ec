"""The adapter that makes a design of a LangGraph graph."""
