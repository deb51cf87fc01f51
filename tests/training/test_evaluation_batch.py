"""How many samples an evaluation takes at a time."""

from dataclasses import replace

import pytest

from trainzoo import catalog
from trainzoo.engine import Placement
from trainzoo.launch import planning
from trainzoo.launch.resolving import resolve
from trainzoo.training.feed import Feed


@pytest.mark.parametrize(
    ("vendor", "threads", "given", "rows"),
    [
        ("cpu", 2, {}, 8),
        ("cpu", 64, {}, 32),
        ("cpu", 1, {"image_size": 640}, 1),
        ("cpu", 2, {"image_size": 32}, 32),
        ("cpu", 2, {"eval_batch_size": 20}, 20),
        ("nvidia", 2, {}, 32),
    ],
)
def test_a_cpu_takes_no_more_images_than_suit_its_cache(vendor, threads, given, rows):
    usual = {"device": "cpu", "data_path": "synthetic", "batch_size": 32, "accumulate": 1, "image_size": 224}
    run = resolve(catalog.find_card("lenet"), "pytorch", {**usual, **given})
    plan = replace(planning.make_plan(run, planning.open_data(run)), vendor=vendor)
    assert Feed(plan, Placement(threads=threads), None).eval_batch == rows
