"""The one place that knows an older stored format. Each file turns one stored thing into its form of today."""
