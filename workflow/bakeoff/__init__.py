"""Compare agent designs on the same questions, model, tools and budget."""
