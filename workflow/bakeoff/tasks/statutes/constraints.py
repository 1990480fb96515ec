"""The shape of arguments and answers for a model without native tool calling."""

from typing import Any

from bakeoff.core.guidance import Constraints

_ARTICLE = {"type": "string", "pattern": r"^[1-9][0-9]{0,3}(-[1-9][0-9]?){0,3}$"}
# The corpus is Japanese, and after an opening bracket a small model copies a phrase instead of making one up.
_QUERY = {"type": "string", "pattern": "^「[、々ぁ-ー一-鿿]{1,20}」$"}
# In a longer list, a small model loses sight of the best hit.
_HITS = {"enum": [1, 2, 3]}
# Written as the tools write it, so that it can be copied.
_CITATION = {"type": "string", "pattern": "^第[1-9][0-9]{0,3}条(の[1-9][0-9]?){0,3}$"}
# Single spaces and no escapes: a small model would otherwise pad the string up to the output cap.
_SUMMARY = {"type": "string", "pattern": r'^([^\x00-\x20"\\{}] ?)+$'}


def constraints(laws: list[str]) -> Constraints:
    return Constraints(
        first_tools=["search_articles"],
        arguments={"query": _QUERY, "law": {"enum": laws}, "top_k": _HITS, "article": _ARTICLE},
        answer={
            "type": "object",
            "properties": {"article": _CITATION, "summary": _SUMMARY, "second_article": _CITATION},
            "required": ["article", "summary"],
        },
        render=_render,
    )


def _render(answer: Any) -> str:
    cited = "、".join(dict.fromkeys(filter(None, [answer.get("article"), answer.get("second_article")])))
    return ": ".join(filter(None, [cited, answer.get("summary")]))
