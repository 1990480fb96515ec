"""Every model call passes through here, in plain messages: budget, journal, retries, slots and prices."""
