import re
import signal
import subprocess
from contextlib import contextmanager
from itertools import count

from playwright.sync_api import expect
from starlette.testclient import TestClient

from bakeoff.labelling.page import application
from labelled_study import ITEMS, ODD, work_of
from study_folder import BIN

HOME = "http://127.0.0.1:8000"


def test_the_page_is_blind_and_takes_writes_only_from_itself(study):
    work = work_of(study)
    client = TestClient(application(work, "token"), HOME)
    view = client.get("/token/view")
    assert not re.search("terse|wordy|correct|design", view.text)
    sent, own = {"id": view.json()["at"], "grade": True}, {"origin": HOME}
    refused = [
        client.get("/"),
        client.get("/token/view", headers={"host": "elsewhere.test"}),
        client.post("/guess/grade", json=sent, headers=own),
        client.post("/token/grade", json=sent),
        client.post("/token/grade", json=sent, headers={"origin": "http://127.0.0.1:9000"}),
        client.post("/token/grade", json=sent, headers={"origin": "http://elsewhere.test", "host": "elsewhere.test"}),
        client.post("/token/grade", json=sent | {"id": "k0"}, headers=own),
        client.post("/token/grade", json=sent | {"grade": "yes"}, headers=own),
        client.post("/token/grade", content=b"{", headers=own),
    ]
    assert ([response.status_code for response in refused], work.grades) == ([403] * 6 + [400] * 3, {})
    assert client.post("/token/grade", json=sent, headers=own).json()["last"] == sent["id"]

    study.write("labels.csv", "id,grade\nbroken,pass\n")
    assert "row 2" in client.post("/token/grade", json=sent, headers=own).text
    assert (study.folder / "labels.csv").read_text() == "id,grade\nbroken,pass\n"


@contextmanager
def labelling(study):
    with subprocess.Popen([BIN / "bakeoff", "label"], cwd=study.folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stdout.readline().split()[-1]
        finally:
            process.kill()


def test_a_person_labels_by_keyboard_on_a_phone_leaves_and_comes_back_to_finish(study, browser):
    def opened(address):
        page = browser.new_page(viewport={"width": 390, "height": 760})
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.clock.set_fixed_time(next(seconds))
        page.goto(address)
        page.wait_for_selector("[aria-current]")
        return page

    def shown(page):
        return page.locator("[aria-current] .text").last.text_content()

    def press(page, key, at_once=False):
        if not at_once:
            page.clock.set_fixed_time(next(seconds))
        page.keyboard.press(key)
        page.wait_for_selector("body[aria-busy=false]")

    def grade(page):
        seen.append(answer := shown(page))
        assert page.evaluate(
            "() => { const top = document.querySelector('[aria-current]').getBoundingClientRect().top;"
            "const question = document.querySelector('aside').getBoundingClientRect();"
            "return question.top > 0 && top >= question.bottom && top < 640 && document.body.scrollWidth <= 390 }"
        )
        press(page, "p" if "berth" in answer else "f")

    faults, seen, seconds = [], [], count(1)
    with labelling(study) as (process, address):
        page = opened(address)
        first = shown(page)
        press(page, "f")
        press(page, "f", at_once=True)
        assert len(work_of(study).grades) == 1
        press(page, "u")
        assert shown(page) == first
        for _ in range(5):
            grade(page)
        next_one = shown(page)
        page.close()
        page = opened(address)
        assert shown(page) == next_one
        process.kill()
        process.wait()
        press(page, "p")
        expect(page.get_by_role("alert")).to_contain_text("Not saved")
        page.close()
    with labelling(study) as (process, address):
        page = opened(address)
        assert shown(page) == next_one
        while page.locator("#work").is_visible():
            grade(page)
        expect(page.locator("#count")).to_have_text(f"{ITEMS} of {ITEMS} items")
        page.close()
        process.send_signal(signal.SIGINT)
        assert (f"{ITEMS} of {ITEMS} items are labelled" in process.stdout.read(), process.wait()) == (True, 0)
    assert (faults, len(seen), ODD[7] in seen) == ([], ITEMS + ITEMS // 2 - 1, True)
    wrong = study.stages("analyse_scores").table("outcomes").filter(human=0).select("design", "question_id")
    assert set(wrong.rows()) == {("wordy", f"q{n}") for n in (1, 3, 5, 7, 11)}
