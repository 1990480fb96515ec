"""A scripted support agent for examples/shop.py, in whichever form a design asks it."""

import re

from scripted import Say, call, text_of

ORDERS = {"kettle": "A7", "lamp": "B2", "toaster": "C4", "blanket": "D9"}


def wanted(text):
    """The calls that the customer's words so far ask for."""
    named = re.findall(r"\b[A-D]\d\b", text) + [order for item, order in ORDERS.items() if item in text]
    asks = re.search("refund|cancel|money back|want", text, re.IGNORECASE)
    return [("refund" if order in ("A7", "B2") else "cancel", order) for order in dict.fromkeys(named) if asks]


def support_agent(request):
    messages = request["messages"]
    said = " ".join(text_of(message) for message in messages if message["role"] == "user")
    seen = " ".join(text_of(message) for message in messages)
    done = re.findall(r"[Oo]rder (\w+) is (?:refunded|cancelled)", seen)
    to_do = [(tool, order) for tool, order in wanted(said) if order not in done]
    if "Plan the #E steps" in said:
        return Say("\n".join(f"#E{n} = {tool}[{order}]" for n, (tool, order) in enumerate(to_do, 1)))
    if request.get("tools"):
        return call(to_do[0][0], order_id=to_do[0][1]) if to_do else Say("Done.")
    if "RESEARCH" in said:
        return Say("RESEARCH: do it" if "(none yet)" in said else "WRITE")
    return Say("1. Do it." if "numbered list" in said else "Done.")
