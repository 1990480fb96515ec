"""Kinds of question, each with its corpus, tools and grading."""
