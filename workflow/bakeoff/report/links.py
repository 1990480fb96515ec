"""Addresses within report.html. templates/address.js reads them."""

from collections.abc import Mapping
from urllib.parse import quote, urlencode


def episodes_link(health: str, design: str | None = None, group: Mapping[str, str] | None = None) -> str:
    """The explorer, listing the episodes that met this kind of mishap.

    `group` has a `split` and a `condition`, as a row of the health table does. Without it, all are listed.
    """
    place = group and f"{group['split']} / {group['condition']}"
    filters = {name: value for name, value in {"health": health, "design": design, "group": place}.items() if value}
    return f"#episodes?{urlencode(filters, safe='/', quote_via=quote)}"
