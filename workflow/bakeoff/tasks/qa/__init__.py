"""Questions with short answers, over documents or none."""
