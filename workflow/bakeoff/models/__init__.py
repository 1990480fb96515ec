"""A client for each API, retries, slots and the local Ollama. Nothing here knows of episodes."""
