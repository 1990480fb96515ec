"""Questions about Japanese statutes, answered by citing articles."""
