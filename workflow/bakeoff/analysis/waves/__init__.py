"""A study that runs in waves, and stops each design once it can no longer change the pick."""
