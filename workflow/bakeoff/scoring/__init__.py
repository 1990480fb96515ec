"""Records in, scores out."""
