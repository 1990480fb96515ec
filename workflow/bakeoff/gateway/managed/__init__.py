"""The Ollama that the pipeline provides when a study names no server."""
