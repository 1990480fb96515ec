"""What every part shares: the task interface, tools, errors and table schemas."""
