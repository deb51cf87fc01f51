"""The detectors against transformers' and torchvision's, and YOLOX's matching."""

import json
import os
from dataclasses import asdict
from pathlib import Path

import pytest
from support import needs, run

from trainzoo import catalog
from trainzoo.launch.calls import call
from trainzoo.launch.environments import framework_environment
from trainzoo.launch.resolving import network_of

large = pytest.mark.skipif(
    not os.environ.get("TRAINZOO_TEST_WEIGHTS"), reason="needs TRAINZOO_TEST_WEIGHTS=1"
)


@needs("pytorch")
@pytest.mark.parametrize(
    "models",
    [
        pytest.param(["retinanet", "fcos"], marks=pytest.mark.slow),
        pytest.param(["detr", "rt_detr", "faster_rcnn", "mask_rcnn"], marks=large),
    ],
    ids=["dense", "listed"],
)
def test_each_library_s_own_file_gives_its_outputs_and_its_loss(models):
    """At the published sizes, with random weights."""
    cards = {
        card.name: {
            "network": asdict(network_of(card, "pytorch", None)[1]),
            "options": card.options,
            "pretrained": card.pretrained,
        }
        for card in map(catalog.find_card, models)
    }
    Path("cards.json").write_text(json.dumps(cards))
    purposes = network_of(catalog.find_card("detr"), "pytorch")[1].purposes
    python = framework_environment("pytorch", "cpu", [*purposes, "architecture"]).prepare()
    done = run([python, Path(__file__).with_name("detector_scenarios.py"), "cards.json", *models])
    assert [line.split()[0] for line in done.stdout.splitlines()] == models


@needs("pytorch")
def test_yolox_matches_a_batch_as_simota_matches_one_object_at_a_time(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent))
    matched, contested, differing = call("pytorch", "simota_scenario:run", {"seed": 0})
    assert matched > 40 and contested > 0
    assert differing == 0
