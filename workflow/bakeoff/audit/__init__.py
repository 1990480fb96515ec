"""Replay and scoring: what the records say about each episode."""
