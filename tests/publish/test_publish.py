import io
import json
import shutil
from contextlib import chdir
from pathlib import Path

import polars as pl
import pytest
import yaml
from huggingface_hub import constants

from bakeoff.core.errors import BakeoffError
from bakeoff.pipeline import stages
from bakeoff.study.folder import load_study
from loopback_hub import REPO, Hub
from scripted import Say, ScriptedModel, diligent, text_of
from study_folder import ROOT, StudyFolder

pytestmark = pytest.mark.filterwarnings("ignore:Use 'content=")


@pytest.fixture
def hub(monkeypatch):
    with Hub() as server:
        for name, value in {
            "HF_ENDPOINT": server.url,
            "HF_TOKEN": "hf_secret",
            "HF_HUB_DISABLE_XET": "1",
            "HF_HUB_DISABLE_TELEMETRY": "1",
        }.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr(constants, "ENDPOINT", server.url)
        template = server.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        yield server
        server.shutdown()


def terse(request):
    """Cites without quoting, and as a planner passes a search's result on to the next step."""
    if text_of(request["messages"][-1]).startswith("Plan the"):
        return Say("#E1 = Search[灯台]\n#E2 = Search[#E1]")
    reply = diligent(request)
    return reply if reply.calls else Say(" ".join(reply.text.split()[:2]))


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    with ScriptedModel(terse) as model:
        study = StudyFolder(tmp_path_factory.mktemp("publish") / "study", model.url)
        flaky = {"tool_failure": 0.5, "model": {"provider": "openai", "url": f"{model.url}/v1"}}
        study.set(designs=["react", "rewoo"], conditions={"flaky": flaky})
        return (
            study.write("system.md", "Answer.")
            .set(prompts={"system": str(study.folder / "system.md")})
            .run("write_report")
        )


def publish(study, **settings):
    study.set(publish=None).set(publish={"repo": REPO, **settings})
    with chdir(study.folder):
        stages.build_dataset(load_study(Path()))
        stages.upload_dataset(load_study(Path()))


def download(hub, folder):
    for name, content in hub.files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def all_text(hub):
    tables = [pl.read_parquet(io.BytesIO(c)).to_dicts() for name, c in hub.files.items() if name.endswith(".parquet")]
    return json.dumps(tables, ensure_ascii=False) + "".join(c.decode("utf-8", "replace") for c in hub.files.values())


def test_one_private_tagged_commit_and_none_when_nothing_has_changed(finished, hub):
    for _ in range(2):
        publish(finished, include_corpus=True)
    assert (hub.commits, hub.private, list(hub.tags.values())) == (1, True, [hub.head])
    configs = yaml.safe_load(hub.files["README.md"].decode().split("---")[1])["configs"]
    assert {"summary", "episodes", "corpus"} <= {config["config_name"] for config in configs}
    assert all(config["data_files"] in hub.files for config in configs)
    assert not [s for s in ("127.0.0.1", str(finished.folder.parent), str(ROOT), "hf_secret") if s in all_text(hub)]


def test_a_download_is_verified_and_rescored_to_the_same_scores(finished, hub, tmp_path):
    publish(finished, include_corpus=True)
    folder = download(hub, tmp_path / "download")
    assert f"All {len(hub.files) - 1} files match" in finished.bakeoff("verify", folder)
    finished.bakeoff("rescore", folder, "--out", tmp_path / "again")
    for name in ("scores", "replay", "summary", "comparisons"):
        assert pl.read_parquet(tmp_path / f"again/{name}.parquet").equals(finished.table(name))
    shutil.copy(folder / "summary.parquet", folder / "scores.parquet")
    assert "scores.parquet" in finished.bakeoff("verify", folder, succeeds=False)


def test_without_the_corpus_none_of_it_is_published_and_only_our_stale_files_go(finished, hub, tmp_path):
    starts = [text[:12] for text in finished.table("corpus").filter(deleted=False)["text"]]
    hub.files["notes.txt"] = b"mine"
    publish(finished, include_corpus=True)
    assert all(start.partition("\n")[0] in all_text(hub) for start in starts)
    publish(finished)
    assert ("corpus.parquet" in hub.files, "notes.txt" in hub.files, hub.commits) == (False, True, 2)
    everything = all_text(hub)
    assert not [start for start in starts if start in everything]
    folder = download(hub, tmp_path / "download")
    finished.bakeoff("redraw", folder, "--out", tmp_path / "again")
    assert (tmp_path / "again/report.html").read_bytes() == hub.files["report.html"]
    assert "without its corpus" in finished.bakeoff("rescore", folder, "--out", tmp_path / "x", succeeds=False)


def test_a_refused_upload_a_public_repository_and_a_missing_token_are_clear_errors(finished, hub, monkeypatch):
    hub.private = False
    with pytest.raises(BakeoffError, match="is public, but"):
        publish(finished)
    hub.refuses = True
    with pytest.raises(BakeoffError, match=r"refused .*HTTP 403: read-only token"):
        publish(finished)
    monkeypatch.delenv("HF_TOKEN")
    monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(finished.folder / "no-token"))
    with pytest.raises(BakeoffError, match="no Hugging Face token"):
        publish(finished)
    assert hub.commits == 0


@pytest.mark.full
def test_the_publish_target_lists_the_files_and_uploads_them(study, hub):
    output = study.set(designs=["retrieval"], publish={"repo": REPO}).snakemake("publish")
    assert hub.commits == 1
    assert all(f"  {name}\n" in output for name in hub.files)
