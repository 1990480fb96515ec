"""Reading the files that people bring, as they really save them."""
