"""Running episodes: the ledger, the metered model and tools, and the journal. Nothing here knows of HTTP."""
