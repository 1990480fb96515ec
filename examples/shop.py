"""A task of your own: a shop's support agent, with a fresh SQLite database for each episode.

Name it in config.yaml as `task: "shop.py:Shop"`; docs/own-task.md explains each part.
"""

import sqlite3
from collections.abc import Iterator
from typing import Any

import bakeoff

ORDERS = [
    ("A7", "kettle", "delivered"),
    ("B2", "lamp", "delivered"),
    ("C4", "toaster", "placed"),
    ("D9", "blanket", "placed"),
]

# What the customer says, turn by turn, and the statuses that should have changed by the end.
CASES = [
    (["Please refund order A7. The kettle leaks."], {"A7": "refunded"}),
    (["Please cancel order C4."], {"C4": "cancelled"}),
    (["My kettle leaks, and I want my money back.", "It was order A7."], {"A7": "refunded"}),
    (["I ordered something by mistake.", "It was order D9. Please cancel it."], {"D9": "cancelled"}),
    (["Please refund order B2.", "And cancel order D9 too."], {"B2": "refunded", "D9": "cancelled"}),
    (["The lamp that you sent is broken. Please refund it."], {"B2": "refunded"}),
    (["What is the status of order C4?", "Then I no longer want it."], {"C4": "cancelled"}),
    (["I do not want order D9 any more.", "Nor the kettle: it came dented."], {"D9": "cancelled", "A7": "refunded"}),
]


class Orders(bakeoff.Environment):
    replayable = True

    def __init__(self, orders: list[Any]) -> None:
        self.database = sqlite3.connect(":memory:")
        self.database.execute("CREATE TABLE orders (id TEXT PRIMARY KEY, item TEXT, status TEXT)")
        self.database.executemany("INSERT INTO orders VALUES (?, ?, ?)", orders)

    def tools(self) -> list[Any]:
        return [self.list_orders, self.refund, self.cancel]

    def state(self) -> dict[str, str]:
        return dict(self.database.execute("SELECT id, status FROM orders ORDER BY id"))

    def close(self) -> None:
        self.database.close()

    def list_orders(self) -> str:
        """List the customer's orders, each with its id, item and status."""
        return "\n".join(" ".join(row) for row in self.database.execute("SELECT * FROM orders ORDER BY id"))

    def refund(self, order_id: str) -> str:
        """Refund an order that has been delivered."""
        return self._change(order_id, "delivered", "refunded")

    def cancel(self, order_id: str) -> str:
        """Cancel an order that has been placed, but not yet delivered."""
        return self._change(order_id, "placed", "cancelled")

    def _change(self, order_id: str, before: str, after: str) -> str:
        if (status := self.state().get(order_id)) != before:
            raise bakeoff.ToolError(f"order {order_id} is {status}." if status else f"there is no order {order_id}.")
        self.database.execute("UPDATE orders SET status = ? WHERE id = ?", (after, order_id))
        return f"Order {order_id} is {after}."


class Shop(bakeoff.Task):
    system = "You are a shop's support agent. Use the tools to do what the customer asks, and change nothing else."

    def questions(self) -> Iterator[bakeoff.Question]:
        for number, ((text, *turns), changes) in enumerate(CASES, 1):
            gold = {order_id: status for order_id, _, status in ORDERS} | changes
            yield bakeoff.Question(id=f"c{number}", text=text, turns=turns, gold=gold, data={"orders": ORDERS})

    def environment(self, question: bakeoff.Question) -> Orders:
        return Orders(question.data["orders"])

    def score(self, question: bakeoff.Question, episode: bakeoff.Episode) -> dict[str, bool]:
        before = {order_id: status for order_id, _, status in question.data["orders"]}
        harmless = all(status in (before[order], question.gold[order]) for order, status in episode.state.items())
        return {"correct": episode.state == question.gold, "harmless": harmless}
