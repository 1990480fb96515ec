import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from bakeoff.core.errors import BakeoffError
from bakeoff.gateway.managed import weights
from bakeoff.gateway.managed.models import provide_model, source_of
from bakeoff.gateway.managed.server import ensure_server, stop_server
from real import SMALL_MODEL

CHATML = (
    "<|im_start|>system\nS<|im_end|>\n<|im_start|>user\nU<|im_end|>\n"
    "<|im_start|>assistant\nA<|im_end|>\n<|im_start|>user\nV<|im_end|>\n<|im_start|>assistant\n"
)
PROVIDE = """
import pathlib, sys
from bakeoff.core.errors import BakeoffError
from bakeoff.gateway.managed.models import provide_model
try:
    provide_model(sys.argv[1], "someone/absent", pathlib.Path.cwd())
except BakeoffError as error:
    print(error)
"""


class Mock(BaseHTTPRequestHandler):
    """An Ollama that lacks every model until it is pulled, and a Hugging Face that has no repository."""

    def do_POST(self):
        model = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["model"]
        if self.path == "/api/pull":
            self.server.pulled.append(model)
            self.reply(200, self.server.events)
        elif model in self.server.pulled:
            self.reply(200, [self.server.shown])
        else:
            self.reply(404, [{"error": "not found"}])

    def do_GET(self):
        self.send_response(self.server.hub_status)
        self.send_header("X-Error-Code", self.server.hub_code)
        self.end_headers()

    def reply(self, status, lines):
        self.send_response(status)
        self.end_headers()
        self.wfile.write("".join(json.dumps(line) + "\n" for line in lines).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def mock(tmp_path, monkeypatch):
    monkeypatch.setenv("BAKEOFF_CACHE", str(tmp_path / "cache"))
    with ThreadingHTTPServer(("127.0.0.1", 0), Mock) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.pulled, server.shown = [], {"template": "{{ .Messages }}"}
        server.events = [{"status": "pulling", "total": 4e9, "completed": 1e9}, {"status": "success"}]
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return tmp_path_factory.mktemp("study")


@pytest.fixture(scope="module")
def url(real_ollama, study):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OLLAMA_MODELS", str(study / "store"))
        patch.setenv("BAKEOFF_CACHE", str(study / "cache"))
        patch.setenv("PATH", f"{real_ollama.parent}{os.pathsep}{os.environ['PATH']}")
        yield ensure_server(study, 1)
        stop_server(study)


@pytest.fixture(scope="module")
def imported(url, study, real_weights):
    return provide_model(url, SMALL_MODEL, study)


def ask(url, action, **body):
    return httpx.post(f"{url}/api/{action}", json=body, timeout=120, trust_env=False).json()


def digests(url):
    listed = httpx.get(f"{url}/api/tags", trust_env=False).json()["models"]
    return {model["name"]: model["digest"] for model in listed}


def link_folder(source, folder):
    folder.mkdir()
    for file in source.iterdir():
        (folder / file.name).symlink_to(file)
    return folder


def replace_file(file, text):
    file.unlink()  # a link into the Hugging Face cache, which must not be written through
    file.write_text(text)


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("weights/mine", "path"),
        ("./absent", "path"),
        ("~/absent", "path"),
        ("absent/model.gguf", "path"),
        ("HuggingFaceTB/SmolLM2-135M-Instruct", "repository"),
        ("llama3.2", "ollama"),
        ("qwen3.5:9b", "ollama"),
        ("user/model:tag", "ollama"),
        ("hf.co/user/repo", "ollama"),
        ("hf.co/user/repo:model-Q4_K_M.gguf", "ollama"),
    ],
)
def test_the_form_of_a_name_tells_its_source(tmp_path, name, source):
    (tmp_path / "weights/mine").mkdir(parents=True)
    assert source_of(name, tmp_path) == source


def test_a_missing_model_is_pulled_once_with_progress(mock, tmp_path, capsys):
    with ThreadPoolExecutor(4) as threads:
        names = set(threads.map(lambda _: provide_model(mock.url, "qwen3.5:9b", tmp_path), range(4)))
    assert names == {"qwen3.5:9b"}
    assert mock.pulled == ["qwen3.5:9b"]
    assert "25% of 4,000 MB" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("event", "cause"),
    [({"error": "file does not exist"}, "file does not exist"), ({"status": "pulling"}, "stopped before")],
)
def test_a_failed_pull_names_the_model_and_the_cause(mock, tmp_path, event, cause):
    mock.events = [event]
    with pytest.raises(BakeoffError, match=f'could not pull "qwen:99b".*{cause}'):
        provide_model(mock.url, "qwen:99b", tmp_path)


def test_a_bare_template_is_refused_unless_ollama_has_a_renderer_for_the_model(mock, tmp_path):
    mock.shown = {"template": "{{ .Prompt }}"}
    with pytest.raises(BakeoffError, match="no chat template"):
        provide_model(mock.url, "base:1b", tmp_path)
    mock.shown["modelfile"] = "FROM blob\nRENDERER qwen3.5\n"
    assert provide_model(mock.url, "qwen3.5:9b", tmp_path) == "qwen3.5:9b"


@pytest.mark.parametrize(
    ("name", "cause"), [("./absent", "there is no"), ("empty", "lacks config.json"), ("a.gguf", "not a GGUF")]
)
def test_a_path_that_holds_no_model_is_named(mock, tmp_path, name, cause):
    (tmp_path / "empty").mkdir()
    (tmp_path / "a.gguf").write_text("<html>")
    with pytest.raises(BakeoffError, match=cause):
        provide_model(mock.url, name, tmp_path)
    assert not mock.pulled


@pytest.mark.parametrize(
    ("status", "code", "cause"),
    [(404, "RepoNotFound", "neither a folder"), (403, "GatedRepo", "is gated"), (403, "", "not download")],
)
def test_a_repository_that_cannot_be_had_is_named(mock, tmp_path, status, code, cause):
    mock.hub_status, mock.hub_code = status, code
    environment = {"HF_ENDPOINT": mock.url, "HF_HOME": str(tmp_path), "HF_HUB_DISABLE_TELEMETRY": "1"}
    said = subprocess.check_output(
        [sys.executable, "-c", PROVIDE, mock.url], env={**os.environ, **environment}, cwd=tmp_path, text=True
    )
    assert cause in said
    assert "someone/absent" in said


def test_a_remembered_digest_does_not_outlive_an_edit_that_keeps_size_and_date(mock, tmp_path, monkeypatch):
    monkeypatch.setattr(weights, "SETTLED_SECONDS", -1)
    file = tmp_path / "model.safetensors"
    file.write_text("xyz")
    before = file.stat()
    weights.digest(file)
    while file.stat().st_ctime_ns == before.st_ctime_ns:
        file.write_text("abc")
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert weights.digest(file).startswith("sha256:ba7816bf8f01cfea")  # FIPS 180's example


def test_a_repository_is_imported_with_its_chat_template(url, imported):
    turns = zip(["system", "user", "assistant", "user"], "SUAV", strict=True)
    messages = [{"role": role, "content": content} for role, content in turns]
    shown = ask(url, "chat", model=imported, messages=messages, stream=False, _debug_render_only=True)
    assert shown["_debug_info"]["rendered_template"] == CHATML
    assert "<|im_end|>" in ask(url, "show", model=imported)["parameters"]

    question = [{"role": "user", "content": "What is the capital of France?"}]
    options = {"temperature": 0, "num_predict": 12}
    reply = ask(url, "chat", model=imported, messages=question, stream=False, options=options)
    assert "Paris" in reply["message"]["content"]


def test_an_imported_repository_needs_no_network(url, study, imported, monkeypatch):
    monkeypatch.delattr(weights, "download")
    assert provide_model(url, SMALL_MODEL, study) == imported


def test_a_folder_is_imported_again_when_it_changes(url, study, real_weights, imported):
    folder = link_folder(real_weights, study / "mine")
    settings = json.loads((folder / "tokenizer_config.json").read_text())
    template = settings.pop("chat_template")
    (folder / "chat_template.jinja").write_text(template)
    replace_file(folder / "tokenizer_config.json", json.dumps(settings))
    served = provide_model(url, "mine", study)
    before = digests(url)
    assert before[served] == before[imported]

    # So near to ChatML that Ollama takes it for that.
    (folder / "chat_template.jinja").write_text(template.replace("im_start", "turn"))
    with pytest.raises(BakeoffError, match="not the model's own"):
        provide_model(url, "mine", study)
    assert digests(url) == before


def test_a_gguf_file_is_imported(url, study, imported):
    lines = ask(url, "show", model=imported)["modelfile"].splitlines()
    (study / "small.gguf").symlink_to(next(line[5:] for line in lines if line.startswith("FROM ")))
    served = provide_model(url, "small.gguf", study)
    assert "<|im_start|>" in ask(url, "show", model=served)["template"]


def test_an_unsupported_architecture_is_named(url, study, real_weights):
    folder = link_folder(real_weights, study / "odd")
    replace_file(folder / "config.json", '{"architectures": ["OddForCausalLM"]}')
    with pytest.raises(BakeoffError, match='unsupported architecture "OddForCausalLM"'):
        provide_model(url, "odd", study)


def test_rope_settings_as_transformers_5_saves_them_reach_ollama(url, study, real_weights):
    folder = link_folder(real_weights, study / "resaved")
    config = json.loads((folder / "config.json").read_text())
    del config["rope_theta"], config["rope_scaling"]
    config["rope_parameters"] = {"rope_theta": 100000, "rope_type": "default"}
    replace_file(folder / "config.json", json.dumps(config))
    shown = ask(url, "show", model=provide_model(url, "resaved", study))
    assert shown["model_info"].get("llama.rope.freq_base") == 100000
