"""A task to make your own. Its questions are in data/questions.jsonl, whose further columns arrive as `data`."""

from typing import Any

import bakeoff


class Orders(bakeoff.Environment):
    """Each episode gets a fresh one."""

    # Its tools may run again to check the record. Remove this line if one touches something real.
    replayable = True

    def __init__(self, orders: dict[str, str]) -> None:
        self.orders = dict(orders)

    def tools(self) -> list[Any]:
        return [self.refund]

    def state(self) -> dict[str, str]:
        """Any JSON value. It is recorded after each turn."""
        return self.orders

    def refund(self, order_id: str) -> str:
        """Refund an order."""
        if order_id not in self.orders:
            raise bakeoff.ToolError(f"there is no order {order_id}.")
        self.orders[order_id] = "refunded"
        return "Refunded."


class MyTask(bakeoff.Task):
    system = "You are a shop's support agent. Refund the orders that the customer asks you to, and no others."

    def environment(self, question: bakeoff.Question) -> Orders:
        return Orders(question.data["orders"])

    def score(self, question: bakeoff.Question, episode: bakeoff.Episode) -> bool:
        """Or a share from 0 to 1, or a dict of named metrics with `correct` among them."""
        return bool(episode.state == question.gold)
