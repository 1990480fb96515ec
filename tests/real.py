"""The real Ollama and the real small models, for the tests whose point they are."""

import os
import shutil

import pytest

from bakeoff.core.errors import BakeoffError
from bakeoff.gateway.managed.install import find_ollama
from bakeoff.gateway.managed.weights import download

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def unavailable(error):
    """Skip for want of a download, except in CI, where a skip would hide that nothing real was tested."""
    if os.environ.get("CI"):
        pytest.fail(str(error))
    pytest.skip(str(error))


@pytest.fixture(scope="session")
def real_ollama():
    """The path of the `ollama` program."""
    try:
        return find_ollama()
    except BakeoffError as error:
        unavailable(error)


@pytest.fixture(scope="session")
def real_weights():
    """The folder that holds SMALL_MODEL as Hugging Face serves it."""
    try:
        return download(SMALL_MODEL)[0].parent
    except BakeoffError as error:
        unavailable(error)


@pytest.fixture(scope="session")
def granite():
    """The name of a model that calls tools natively. A study on the managed Ollama needs only `model: {name: ...}`."""
    from granite import provide_granite  # here, because its imports would slow the start of every other test

    try:
        return provide_granite()
    except BakeoffError as error:
        unavailable(error)


QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        unavailable("no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)
