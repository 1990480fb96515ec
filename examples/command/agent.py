"""An agent that is a command: the message comes on stdin, and the answer goes to stdout. Any language can do this.

designs: [direct, {name: mine, command: [python3, command/agent.py]}]
"""

import json
import os
import sys
from pathlib import Path
from urllib.request import Request, urlopen

prompt = Path(__file__).with_name("prompt.md").read_text(encoding="utf-8")
messages = [{"role": "system", "content": prompt}, {"role": "user", "content": sys.stdin.read()}]
request = Request(
    f"{os.environ['OPENAI_BASE_URL']}/chat/completions",
    json.dumps({"model": "gpt-4.1-mini", "messages": messages}).encode(),
    {"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}", "Content-Type": "application/json"},
)
with urlopen(request) as response:
    print(json.load(response)["choices"][0]["message"]["content"])
