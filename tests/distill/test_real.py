"""A real model is tuned for a few steps, and served by the real Ollama."""

import subprocess
import sys

import httpx
import pytest

from bakeoff.core.errors import BakeoffError
from bakeoff.distill.inputs import Base, read_examples
from bakeoff.gateway.cards import identify
from bakeoff.gateway.managed.models import provide_model
from bakeoff.gateway.managed.server import ensure_server, stop_server
from bakeoff.study.folder import load_study
from real import SMALL_MODEL

pytestmark = pytest.mark.generates


def test_a_tuned_model_writes_a_plan_in_ollama(extra, real_ollama, real_weights, study, write, lines, monkeypatch):
    from bakeoff.distill.tokens import ChatFormat

    file, folder = write(lines), study.folder / "planner"
    command = [sys.executable, "-c", "from bakeoff.cli import main; main()", "distill", file, "--base", SMALL_MODEL]
    subprocess.run([*command, "--out", folder, "--batch=1", "--max-steps=12"], check=True)

    monkeypatch.setenv("OLLAMA_MODELS", str(study.folder / "store"))
    study.config["model"] = {"name": "planner", "slots": 1, "context": 512, "max_output": 32}
    loaded = load_study(study.set().folder)
    try:
        url = ensure_server(study.folder, 1)
        served = provide_model(url, "planner", study.folder)

        def chat(messages, **more):
            options = {"temperature": 0, "num_predict": 32, "num_ctx": 512, "num_thread": 1}
            body = {"model": served, "messages": messages, "stream": False, "options": options, **more}
            return httpx.post(f"{url}/api/chat", json=body, timeout=240, trust_env=False).json()

        system, user = lines[0]["messages"][0], {"role": "user", "content": "Question: What is 57 + 2?"}
        reply = chat([system, user])
        assert (reply["message"]["content"], reply["done_reason"]) == ("#E1 = Calculator[57 + 2]", "stop")

        own, plan = ChatFormat(Base("planner", folder, is_repository=False)), lines[0]["messages"][-1]
        signs = {"role": "user", "content": "It's $1,250.75 (net) -- y=>z?\n\n  1. 民法「第415条」  #E2 * 3 "}
        for prompt in ([system, user], [signs], [system, user, plan, user, user]):
            example = read_examples(file, write([{"messages": [*prompt, plan]}] * 10).read_bytes())[0]
            sent = chat(prompt, _debug_render_only=True)["_debug_info"]["rendered_template"]
            assert own.prompt(example.prompt) == sent
            assert len(own.tokens(example, 0).prompt) == chat(prompt)["prompt_eval_count"]

        # Other weights under the same name are imported anew, and are not taken for the model in the journal.
        identify(loaded, loaded.config.model)
        (folder / "model.safetensors").unlink()
        (folder / "model.safetensors").symlink_to(real_weights / "model.safetensors")
        with pytest.raises(BakeoffError, match='digest of model "planner" has changed'):
            identify(loaded, loaded.config.model)
    finally:
        stop_server(study.folder)
