"""The page, as a browser shows and prints it."""

import html
import json
import os
import re
import shutil
from pathlib import Path

import pytest
from PIL import Image
from results.made_jobs import make_hardware, make_job, probes
from support import ROOT, needs, run, train, write_class_folders

from trainzoo.workflows.report import ReportRequest, report

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = [pytest.mark.system, pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")]

# The page runs no script, so one around it takes its measures.
FRAME = """<iframe src="report.html" width="1000" height="900" onload="
  const page = this.contentDocument, all = selector => [...page.querySelectorAll(selector)];
  document.body.textContent = JSON.stringify({
    overflow: page.documentElement.scrollWidth > page.documentElement.clientWidth,
    foreign: all('script, img, link, [href], [src]').length,
    charts: all('svg').map(svg => svg.querySelector('.series .line, .rect')?.getBoundingClientRect().width > 20),
    images: all('img').map(img => img.naturalWidth),
    text: page.body.innerText})"></iframe>"""


def chromium(*words):
    flags = ["--headless", "--disable-gpu", "--disable-background-networking"]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={Path('profile').absolute()}"]
    return run([CHROMIUM, *flags, "--allow-file-access-from-files", *words]).stdout


def measures(frame):
    dom = chromium("--dump-dom", frame.absolute().as_uri())
    return json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom, re.DOTALL)[1]))


@pytest.mark.parametrize(
    ("language", "verdict", "slow"),
    [("en", "Verdict: fail", "Card 5 is slow"), ("zh", "不通过", "卡 5 偏慢")],
)
def test_the_page_draws_and_prints_offline(language, verdict, slow):
    name = "<img src=x>" + "long" * 50
    make_job("jobs/one", command=name)
    make_job("jobs/eight", 6000, 8, probes=probes([0.03] * 5 + [0.045] + [0.03] * 2))
    make_hardware("jobs/hardware")
    report(ReportRequest([Path("jobs")], language=language))
    Path("frame.html").write_text(FRAME)

    seen = measures(Path("frame.html"))
    assert (seen["overflow"], seen["foreign"], seen["charts"]) == (False, 0, [True] * 6)
    assert name in seen["text"]
    assert verdict in seen["text"].splitlines()[1] and slow in seen["text"]

    page = Path("report.html").absolute().as_uri()
    chromium("--screenshot=page.png", "--window-size=1000,2400", page)
    counts = {colour: count for count, colour in Image.open("page.png").convert("RGB").getcolors(1 << 24)}
    assert counts[(0xC0, 0x36, 0x2C)] > 2000  # the slow card's bar
    chromium("--print-to-pdf=page.pdf", page)
    assert 1 <= len(re.findall(rb"/Type /Page\b", Path("page.pdf").read_bytes())) <= 3


FILTERING = """<iframe src="{page}" onload="
  const page = this.contentDocument;
  document.body.textContent = JSON.stringify({steps}.map(([name, value]) => {{
    const field = page.querySelector(`[name=${{name}}]`);
    field.value = value;
    field.dispatchEvent(new Event('input', {{bubbles: true}}));
    return [...page.querySelectorAll('tbody tr')].filter(row => row.offsetHeight).map(row => row.cells[0].innerText);
  }}))"></iframe>"""


def test_the_page_of_models_filters_by_words_task_framework_and_dataset():
    steps = [["task", "detection"], ["framework", "mindspore"], ["words", "yoloV3"], ["dataset", "MNIST"]]
    steps += [["words", ""], ["task", ""]]
    Path("frame.html").write_text(FILTERING.format(page=(ROOT / "docs/models.html").as_uri(), steps=steps))
    detectors, in_mindspore, named, none, _, of_mnist = measures(Path("frame.html"))
    assert {"DETR", "YOLOv3", "SSD-ResNet34"} <= set(detectors) and "ResNet50" not in detectors
    assert "SSD-ResNet34" in in_mindspore and "DETR" not in in_mindspore
    assert (named, none, of_mnist) == (["YOLOv3"], [], ["LeNet"])


@needs("pytorch")
def test_a_job_s_own_page_shows_its_classes_and_its_mistakes(tmp_path):
    photos = write_class_folders(tmp_path / "photos")
    shutil.copy(photos / "val/light/0.jpg", photos / "val/dark/misfiled.jpg")
    train("job", "--data-path", photos, "--epochs", 20, "-b", 8, "--lr", 0.02, "--eval-every", 20)
    Path("job/frame.html").write_text(FRAME)
    seen = measures(Path("job/frame.html"))
    assert not seen["overflow"]
    assert seen["images"] and all(seen["images"])
    assert all(word in seen["text"] for word in ("dark", "light", "Precision", "Recall"))
