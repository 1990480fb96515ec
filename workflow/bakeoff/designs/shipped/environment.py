"""The environment variables of an agent as shipped: the job's own, without any way to a model but the endpoint."""

import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path

from dotenv import dotenv_values

from bakeoff.designs.shipped.host import WITHHELD

_SERVICES = """AI21 AI_GATEWAY ANTHROPIC ANTHROPIC_FOUNDRY AZURE AZURE_AI AZURE_OPENAI BASETEN CEREBRAS CO CODEX COHERE
DASHSCOPE DEEPINFRA DEEPSEEK FIREWORKS FIREWORKS_AI GEMINI GOOGLE GOOGLE_GENERATIVE_AI GROQ LITELLM LITELLM_PROXY LLAMA
MINIMAX MISTRAL MOONSHOT NEBIUS NVIDIA NVIDIA_NIM OLLAMA OPENAI OPENROUTER PERPLEXITY PERPLEXITYAI PORTKEY PPLX
SAMBANOVA TOGETHER TOGETHERAI TOGETHER_AI WATSONX XAI ZAI ZHIPUAI"""
_OTHER_KEYS = """ANTHROPIC_AUTH_TOKEN AWS_BEARER_TOKEN_BEDROCK AZURE_OPENAI_AD_TOKEN CLAUDE_CODE_OAUTH_TOKEN
OPENAI_ADMIN_KEY OPENAI_KEY REPLICATE_API_TOKEN"""
MODEL_KEYS = frozenset([*(f"{service}_API_KEY" for service in _SERVICES.split()), *_OTHER_KEYS.split()])
MODEL_HOSTS = (
    r"^(api\.(openai\.com|anthropic\.com|mistral\.ai|groq\.com|cohere\.(ai|com)|deepseek\.com|x\.ai|cerebras\.ai"
    r"|together\.(ai|xyz)|fireworks\.ai|deepinfra\.com|perplexity\.ai|sambanova\.ai|moonshot\.(ai|cn)|replicate\.com)"
    r"|openrouter\.ai|ollama\.com|router\.huggingface\.co|ai-gateway\.vercel\.sh|integrate\.api\.nvidia\.com"
    r"|(generativelanguage|[\w-]*aiplatform)\.googleapis\.com|bedrock-runtime\..*\.amazonaws\.com"
    r"|.*\.(openai|services\.ai)\.azure\.com|dashscope[\w-]*\.aliyuncs\.com)$"
)
"""A connection to one of these is a model call that the endpoint does not see."""
QUIET = {
    "ANONYMIZED_TELEMETRY": "False",
    "ANTHROPIC_OPEN_TELEMETRY": "false",
    "CREWAI_DISABLE_TELEMETRY": "true",
    "CREWAI_DISABLE_TRACKING": "true",
    "CREWAI_DISABLE_VERSION_CHECK": "true",
    "CREWAI_TRACING_ENABLED": "false",
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "LANGCHAIN_TRACING_V2": "false",
    "LANGSMITH_TRACING": "false",
    "LANGSMITH_TRACING_V2": "false",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "OTEL_SDK_DISABLED": "true",
    "PYDANTIC_AI_NO_BANNER": "1",
    "PYDANTIC_AI_NO_VERSION_CHECK": "1",
}
"""Frameworks' telemetry, update checks and downloads, switched off."""
_SHORTEST_KEY = 8
"""A local server's key is often a word such as "ollama", which other variables hold by chance."""


class Environment:
    def __init__(self, secret_variables: Collection[str], secret_values: Collection[str]) -> None:
        self.withheld_names = MODEL_KEYS | set(secret_variables)
        held = (os.environ.get(name, "").strip() for name in self.withheld_names)
        self.withheld_values = {value for value in (*secret_values, *held) if len(value) >= _SHORTEST_KEY}
        self.shared = {name: value for name, value in os.environ.items() if not self._is_secret(name, value)}
        # The order of a set reaches prompts, and a request that differs is paid for again.
        if not self.shared.get("PYTHONHASHSEED", "").isdigit():
            self.shared["PYTHONHASHSEED"] = "0"

    def _is_secret(self, name: str, value: str) -> bool:
        return name in self.withheld_names or any(
            re.search(rf"(?<![\w/.-]){re.escape(secret)}(?![\w/.-])", value)
            for secret in self.withheld_values
            if secret in value
        )

    def use_interpreter(self, python: Path) -> None:
        """As if its environment were active, and bakeoff's were not."""
        for name in ("PYTHONPATH", "PYTHONHOME", "VIRTUAL_ENV"):
            self.shared.pop(name, None)
        if (python.parent.parent / "pyvenv.cfg").exists():
            self.shared["VIRTUAL_ENV"] = str(python.parent.parent)
        if "VIRTUAL_ENV" in self.shared or (python.parent.parent / "conda-meta").exists():
            self.shared["PATH"] = f"{python.parent}{os.pathsep}{self.shared.get('PATH', os.defpath)}"

    def add(self, variables: Mapping[str, str | None]) -> None:
        self.shared |= {
            name: WITHHELD if self._is_secret(name, value) else value for name, value in variables.items() if value
        }

    def withhold_from(self, files: Collection[Path]) -> None:
        """Loaders of .env files, in any language, leave alone a variable that is set."""
        for file in files:
            self.add({name: value for name, value in read(file).items() if value and self._is_secret(name, value)})

    def leading_elsewhere(self, file: Path, ours: Collection[str]) -> list[str]:
        """The variables of a .env file by which a client would miss the endpoint, whose address suffices as its key."""
        return [
            name
            for name, value in read(file).items()
            if value and (not name.endswith("_KEY") if name in ours else self._is_secret(name, value))
        ]

    def of_episode(self, variables: Mapping[str, str], folder: Path) -> dict[str, str]:
        """Those that the agent must not change. `variables` point at the endpoint, and `folder` is the episode's."""
        listed = [self.shared.get("NO_PROXY"), self.shared.get("no_proxy")]
        direct = "*" if "*" in listed else ",".join(dict.fromkeys(filter(None, [*listed, "127.0.0.1,localhost"])))
        return QUIET | dict(variables) | {"NO_PROXY": direct, "no_proxy": direct, "DSPY_CACHEDIR": str(folder / "dspy")}


def read(file: Path) -> dict[str, str | None]:
    """A .env file. A missing one is empty, as it is for LangGraph's server."""
    if not (file.is_file() and os.access(file, os.R_OK)):
        return {}
    with file.open(encoding="utf-8-sig", errors="replace") as stream:
        return dotenv_values(stream=stream)
