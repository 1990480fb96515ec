"""The dataset that a study publishes: building it, uploading it, and checking a copy."""
