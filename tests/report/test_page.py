import csv
import shutil

import pytest

from physcorr.cli import main
from physcorr.report import page as page_module

playwright = pytest.importorskip("playwright.sync_api")
CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium")

MARKUP = "=1+1<img src=x onerror=alert(1)><!--<script>$^$&amp;"
TIMES = "[...document.querySelectorAll('video')].map(video => video.currentTime)"


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as running:
        yield running.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def tab(browser):
    tab, faults = browser.new_context(offline=True).new_page(), []
    tab.on("console", lambda message: faults.append(message.text) if message.type == "error" else None)
    tab.on("pageerror", lambda error: faults.append(error))
    tab.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    yield tab
    tab.close()
    assert not faults


@pytest.fixture
def clips(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["simulate", "--cases", "2", "--frames", "20", "--out", "."]) == 0
    (tmp_path / "seed-1.mp4").rename(f"{MARKUP}.mp4")
    return ["seed-0.mp4", f"{MARKUP}.mp4"]


def column(tab, name):
    index = tab.locator(".sortable").first.locator("th").all_text_contents().index(name)
    return tab.locator(".sortable").first.locator(f"td:nth-child({index + 1})").all_text_contents()


def test_a_sweeps_page_stands_alone_sorts_and_plays_its_clips_in_step(tab, clips, tmp_path):
    assert main(["sweep", "--set", "cap=0,1", "steps=2", "--clips", *clips, "--out", "out", "--workers", "1"]) == 0
    assert main(["report", "out"]) == 0
    with (tmp_path / "out/results.csv").open(newline="") as file:
        assert {row["case"] for row in csv.DictReader(file)} == {"seed-0", f"'{MARKUP}"}
    tab.goto((tmp_path / "out/index.html").rename(tmp_path / "moved.html").as_uri())
    assert tab.locator("#heat thead th").last.text_content() == f"{MARKUP} (held-out)"
    assert tab.evaluate("document.querySelector('img.plot').naturalWidth") > 0

    for descending in (False, True):
        tab.get_by_role("button", name="seconds").click()
        seconds = list(map(float, column(tab, "seconds")))
        assert seconds == sorted(seconds, reverse=descending)
    tab.get_by_role("button", name="change").click()
    assert column(tab, "setting")[-1] == "control"  # which has no change

    tab.locator("#heat button").last.click()
    assert tab.locator("select").input_value() == f"{MARKUP}, noise 0: smallest-error cap=1"
    assert tab.locator("#updates").is_visible()
    tab.evaluate("document.querySelectorAll('video')[1].currentTime = 1")
    tab.wait_for_function(f"(([a, b]) => a > 0.2 && a < 0.9 && Math.abs(a - b) < 1 / 15)({TIMES})")
    tab.locator("input").fill("0.75")
    assert tab.evaluate(TIMES) == pytest.approx([0.75 * 49 / 15] * 2, abs=0.01)


def test_a_score_page_keeps_names_as_text_and_links_the_clips_that_do_not_fit(tab, clips, tmp_path, monkeypatch):
    monkeypatch.setattr(page_module, "_EMBEDDED_BYTES", 0)
    assert main(["score", *clips, "<b>gone</b>.mp4", "--report", "out", "--workers", "1"]) == 1
    tab.goto((tmp_path / "out/index.html").as_uri())
    assert column(tab, "video") == clips
    assert tab.get_by_text("<b>gone</b>.mp4").is_visible()
    tab.select_option("select", index=1)
    tab.wait_for_function(f"{TIMES}[0] > 0.1 && document.getElementById('plot').naturalWidth > 0")
