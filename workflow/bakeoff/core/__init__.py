"""What every part shares: the nouns, errors and table schemas."""
