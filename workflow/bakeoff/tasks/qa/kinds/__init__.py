"""The kinds of gold, a module each.

Each has `fits(gold, question)`, and `judge(answer, gold, question)`, which is None where the answer cannot be read as
one of that kind. An answer that hedges, or names two, is never right.
"""
