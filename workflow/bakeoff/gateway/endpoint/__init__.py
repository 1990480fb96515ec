"""A server on loopback through which an agent of any framework calls the gateway, with its own client.

server.py     which episode a request belongs to, and what is answered when a call fails
exchange.py   what the formats share: reading a body, and an episode's earlier replies
chat.py, responses.py, anthropic.py, ollama.py    each reads a `Request` from its format, and writes a `Reply` in it
tools.py      the task's tools
"""
