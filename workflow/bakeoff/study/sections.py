"""What every section of config.yaml is built from."""

import re
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

NAME = r"\w[\w-]*"


def is_own(use: str) -> bool:
    """Whether a design, tool, scorer or task is named by where its code is, and so is not built in."""
    return ":" in use or use.endswith(".py")


def _safe_name(name: str) -> str:
    if not re.fullmatch(NAME, name) or len(name) > 60:
        raise ValueError(f'"{name}" cannot be a name, since it becomes a folder; use up to 60 letters, digits, _ and -')
    return name


Name = Annotated[str, AfterValidator(_safe_name)]
Count = Annotated[int, Field(ge=0)]
Positive = Annotated[int, Field(ge=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)
