"""A stored job goes on with its own network, classes and split, though a new run would choose others."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
import support
from released.runs import STORED

from trainzoo import catalog
from trainzoo.checkpoints.format import read_info
from trainzoo.errors import Refusal
from trainzoo.launch import planning
from trainzoo.launch.resolving import network_of, resolve
from trainzoo.workflows.trained import open_trained


def resumed(rows, classes=("0", "1")):
    Path("data.csv").write_text("".join(f"{row}\n" for row in rows))
    given = {"device": "cpu", "data_path": "data.csv", "resume": str(STORED / "jobs/text_classification")}
    run = resolve(catalog.find_card("bert_glue"), None, given)
    info = replace(run.earlier.info, classes=list(classes))
    run = replace(run, earlier=replace(run.earlier, info=info))
    dataset = planning.open_data(run)
    return dataset, planning.make_plan(run, dataset)


def test_a_label_that_stands_for_none_keeps_its_place_in_the_head():
    rows = [f"{'the cat ' * n}sat,{-1 if n == 7 else n % 2}" for n in range(20)]
    _, plan = resumed(["text,label", *rows], ["-1", "0", "1"])
    assert (plan.classes, plan.relabel) == (["-1", "0", "1"], [1, 2])


def test_rows_that_the_job_trained_on_do_not_become_its_validation_set():
    rows = [f"{'the cat ' * n}sat,{n % 2},{'train' if n < 10 else 'val'}" for n in range(20)]
    dataset, _ = resumed(["text,label,split", *rows])
    assert (len(dataset.train), len(dataset.val), dataset.holdout) == (16, 4, "every-fifth")


@pytest.mark.parametrize("framework", support.FRAMEWORKS)
def test_a_name_that_the_zoo_has_is_the_zoo_s_in_every_framework(framework):
    for name in ("convnext_tiny", "ConvNeXt", "inception_v3", "InceptionV3"):
        owner, network = network_of(catalog.find_card("resnet50"), framework, name)
        assert (owner.folder, network.library_name) == (catalog.find_card(name).folder, None)


def test_a_prefix_names_the_library_s_network():
    card = catalog.find_card("resnet50")
    assert network_of(card, "pytorch", "timm:convnext_tiny")[1].library_name == "convnext_tiny"
    assert network_of(card, "paddlepaddle", "paddle:inception_v3")[1].library_name == "inception_v3"
    with pytest.raises(Refusal, match="not for tensorflow"):
        network_of(card, "tensorflow", "paddle:inception_v3")


@pytest.mark.parametrize(
    ("framework", "name", "ported"),
    [
        ("tensorflow", "timm:convnext_tiny", ["timm:convnext_tiny"]),
        ("mindspore", "regnety_002", ["timm:regnety_002"]),
        ("paddlepaddle", "regnety_002", ["timm:regnety_002"]),
        ("paddlepaddle", "timm:resnet34", ["timm:resnet34"]),
        ("paddlepaddle", "resnet34", []),
        ("pytorch", "timm:resnet34", []),
    ],
)
def test_timm_s_networks_are_ported_where_the_framework_s_own_library_lacks_them(framework, name, ported):
    assert network_of(catalog.find_card("resnet50"), framework, name)[1].ported == ported


@pytest.mark.parametrize(
    ("stored", "given", "library_name"),
    [
        ({}, {}, "convnext_tiny"),  # as a release wrote it
        ({}, {"architecture": "convnext_tiny"}, "convnext_tiny"),
        ({}, {"architecture": "lenet"}, None),
        ({"from_library": False}, {}, None),
    ],
)
def test_a_job_keeps_the_network_that_its_name_meant(stored, given, library_name):
    record = json.loads((STORED / "jobs/classification/job.json").read_text())
    record["settings"].update(model="resnet50", framework="pytorch", architecture="convnext_tiny", **stored)
    Path("job.json").write_text(json.dumps(record))
    run = resolve(catalog.find_card("resnet50"), None, {"device": "cpu", "resume": ".", **given})
    assert (run.network.library_name, run.settings.from_library) == (library_name, bool(library_name))


def test_a_job_gets_the_settings_that_its_task_has_gained(monkeypatch):
    monkeypatch.setenv("TRAINZOO_MODELS", str(STORED / "private"))
    trained = open_trained(str(STORED / "jobs/detection"))
    assert "letterbox" not in read_info(trained.checkpoint).settings
    assert trained.loading("pytorch")[0]["job"]["settings"]["letterbox"] is False
