"""The built-in tasks, a package each whose task.py names its class as `TASK`; and what they share."""
