"""Tuning a small model on plans. Only `training.py` and `tokens.py` import the libraries of the extra `distill`."""
