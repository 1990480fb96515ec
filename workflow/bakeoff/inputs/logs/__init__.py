"""The logs of other harnesses: a reader for each, and the records that they all yield."""
