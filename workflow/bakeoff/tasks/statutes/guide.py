"""The shape of arguments and answers for a model without native tool calling."""

from typing import Any

from bakeoff.contract import Guide

_ARTICLE = {"type": "string", "pattern": r"^[1-9][0-9]{0,3}(-[1-9][0-9]?){0,3}$"}


def guide(laws: list[str]) -> Guide:
    return Guide(
        first_tool="search_articles",
        arguments={
            "query": {"type": "string", "minLength": 1, "maxLength": 60},
            "law": {"enum": laws},
            "article": _ARTICLE,
        },
        answer={
            "type": "object",
            "properties": {
                "articles": {"type": "array", "items": _ARTICLE, "minItems": 1, "maxItems": 2},
                "summary": {"type": "string"},
            },
            "required": ["articles", "summary"],
        },
        render=_render,
    )


def _render(answer: Any) -> str:
    cited = ", ".join(f"Article {article}" for article in dict.fromkeys(answer.get("articles", [])))
    return f"{cited}\n{answer.get('summary', '')}".strip()
