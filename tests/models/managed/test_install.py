from concurrent.futures import ThreadPoolExecutor

import pytest

from bakeoff.core.errors import BakeoffError
from bakeoff.gateway.cards import size_managed_server
from bakeoff.gateway.managed import install, server
from bakeoff.study.folder import load_study


@pytest.fixture(autouse=True)
def bare_machine(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("BAKEOFF_CACHE", str(tmp_path / "cache"))


@pytest.mark.parametrize(
    ("name", "pinned"), [("owner/repository", True), ("./tuned", True), ("one.gguf", False), ("qwen3:4b", False)]
)
def test_a_study_with_any_model_to_convert_gets_the_pinned_ollama(study, tmp_path, monkeypatch, name, pinned):
    def installed(channels, specs, prefix, cuda):
        (prefix / "bin").mkdir(parents=True)
        (prefix / "bin/ollama").touch()

    def started(command, **_):
        raise BakeoffError(str(command[-2]))

    (tmp_path / "ollama").touch(mode=0o755)
    monkeypatch.setattr(install, "_install", installed)
    study.write("one.gguf", "").write("tuned/config.json", "{}")
    study.config["model"] = {"name": "qwen3:8b"}
    study.set(models={"other": {"name": name}}, designs=["react", {"use": "direct", "model": "other"}])
    size_managed_server(load_study(study.folder))
    monkeypatch.setattr(server.subprocess, "run", started)
    with pytest.raises(BakeoffError, match="/cache/ollama/" if pinned else f"^{tmp_path}/ollama$"):
        server.ensure_server(study.folder, 1)


def test_an_ollama_on_the_path_comes_first(tmp_path):
    (tmp_path / "ollama").touch(mode=0o755)
    assert install.find_ollama() == tmp_path / "ollama"
    assert not (tmp_path / "cache").exists()


def test_an_interrupted_install_is_done_again_and_a_whole_one_is_not(monkeypatch):
    attempts = []

    def unpack(channels, specs, prefix, cuda):
        attempts.append(specs)
        (prefix / "bin").mkdir(parents=True)
        (prefix / "bin/ollama").write_text(f"attempt {len(attempts)}")
        if len(attempts) == 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(install, "_install", unpack)
    with pytest.raises(KeyboardInterrupt):
        install.find_ollama()
    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(lambda _: install.find_ollama().read_text(), range(4))) == {"attempt 2"}


def test_a_failed_install_says_what_else_to_do(tmp_path, monkeypatch):
    pinned = tmp_path / "ollama.yaml"
    pinned.write_text(f"channels: ['{(tmp_path / 'empty').as_uri()}']\ndependencies: [ollama ==0.24.0]")
    monkeypatch.setattr(install, "ENVIRONMENT", pinned)
    with pytest.raises(BakeoffError, match=r"(?s)could not install ollama ==0\.24\.0.*PATH.*model\.url"):
        install.find_ollama()


def test_a_cache_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "cache").touch()
    with pytest.raises(BakeoffError, match="BAKEOFF_CACHE"):
        install.find_ollama()
