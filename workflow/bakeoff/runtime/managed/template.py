"""Making sure that an imported model is prompted in the chat format that it was trained on."""

import re

from bakeoff.errors import BakeoffError
from bakeoff.runtime.managed.api import Api


def check_template(api: Api, served: str, name: str) -> None:
    shown = api.post("show", model=served)
    built_in = re.search(r"^RENDERER ", shown.get("modelfile", ""), re.MULTILINE)
    if not built_in and shown.get("template", "").strip() in ("", "{{ .Prompt }}"):
        raise BakeoffError(f'model.name: Ollama knows no chat template for "{name}".')
