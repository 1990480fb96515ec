"""The built-in designs: one LangGraph graph a file, named after the design, with its prompts beside it.

`graph/` is the adapter by which any graph, built in or your own, runs as a design.
"""
