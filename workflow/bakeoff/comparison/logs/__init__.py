"""The logs of other harnesses: a reader for each, and in `log.py` the records that they all yield."""
