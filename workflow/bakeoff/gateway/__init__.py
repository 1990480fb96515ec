"""Every model call passes through here, in plain messages: budget, journal, retries, slots and prices.

gateway.py        the way of a call, from top to bottom
messages.py       `Request` and `Reply`; episode.py has what a call needs of its episode
json_protocol.py  tools for a model that cannot call them natively
journal.py        every paid reply, and the study's spending
slots.py          how many requests are in flight, over all jobs
retries.py        whose failure an error is, and how long to try again; errors.py reads the servers' words
providers.py      the wire formats, openai.py and ollama.py, which share client.py and quirks.py
cards.py          which model is behind a name, and whether it has changed
endpoint/         the loopback server through which an agent of any framework calls the gateway
managed/          the Ollama that bakeoff installs, starts and stops
"""
