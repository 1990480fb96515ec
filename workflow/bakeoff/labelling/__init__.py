"""A person's grades: the answers to grade, labels.csv, and the page and the sheet on which they are given."""
