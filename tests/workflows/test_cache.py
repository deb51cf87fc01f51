"""`trainzoo cache`, on a home of its own: the tests' usual one shares the user's environments."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import ROOT, write_class_folders

from trainzoo import files
from trainzoo.cli.main import main
from trainzoo.workflows.cache import KINDS

ENVIRONMENT = "tiny-py3.11-0123456789"
# What a run does before its ranks start, and then it waits.
RUN = f"""
import os
from data.builders import requirements_of
from trainzoo import files
from trainzoo.data import sources
from trainzoo.data.pixel_cache import build_cache
from trainzoo.launch import environments, interpreters
from trainzoo.settings import Settings

sources._CLOCK_TICK_NS = 0
dataset = sources.open_dataset("data.zip", need_train=True, requirements=requirements_of("classification"))
build_cache(dataset.train, "0123456789ab-train", Settings("net", "pytorch"), 1)
environments.Environment(interpreters.active(), "tiny 1.0", files.home() / "environments/{ENVIRONMENT}").prepare()
files.hold(files.home() / "compiled")
os.execv("/bin/sh", ["sh", "-c", "echo ready; read word"])
"""


@pytest.fixture
def home(tmp_path, monkeypatch):
    home = tmp_path / "home 家"
    monkeypatch.setenv("TRAINZOO_HOME", str(home))
    for folder in (f"environments/{ENVIRONMENT}", "compiled", "containers/0123456789ab"):
        (home / folder).mkdir(parents=True)
        (home / folder / "file").write_bytes(bytes(1000))
    return home


@pytest.fixture
def cache(home, capsys):
    def run(*words):
        assert main(["cache", *words, "--json"]) == 0
        return {row["kind"]: row for row in json.loads(capsys.readouterr().out)}

    return run


def started():
    env = os.environ | {"PYTHONPATH": f"{ROOT}/common:{ROOT}/tests"}
    run = subprocess.Popen(
        [sys.executable, "-c", RUN], env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )
    assert run.stdout.readline() == b"ready\n"
    return run


def test_what_a_run_uses_stays_and_what_was_pruned_is_made_again(cache, home):
    shutil.make_archive("data", "zip", write_class_folders(Path("made")))
    for kind in ("graphs", "ports"):
        (home / kind / "0123456789abcdef").mkdir(parents=True)
    started().communicate()
    assert cache().keys() == KINDS.keys()
    assert cache()["datasets"]["about"] == os.path.abspath("data.zip")
    with started():  # it finds the index, and so never opens the archive
        assert [kind for kind, row in cache("prune", "--days", "0").items() if not row["in_use"]] == [
            "graphs",
            "ports",
            "containers",
        ]
        assert cache().keys() == KINDS.keys() - {"graphs", "ports", "containers"}
    assert list(cache("prune", "unpacked")) == ["unpacked"] and "unpacked" not in cache()
    started().communicate()
    assert len(list(home.glob("unpacked/*/data/train/dark/*.jpg"))) == 12
    cache("prune", "--days", "0")
    assert [path for path in home.rglob("*") if path.name not in KINDS] == []


def test_a_plain_prune_takes_only_what_is_old(cache, home):
    long_ago = time.time() - 31 * 86400
    for folder in ("compiled", f"environments/{ENVIRONMENT}"):
        os.utime(home / folder, (long_ago, long_ago))
    files.beside(home / "compiled", files.USE_LOCK).touch()
    assert cache("prune", "--dry-run")["environments"]["bytes"] == 1000 and len(cache()) == 3
    assert list(cache("prune")) == ["environments"]
    assert list(cache("prune", "--dry-run", "0123456789ab")) == ["containers"]
    assert list(cache()) == ["compiled", "containers"]


def test_an_install_that_is_going_on_stays(cache, home):
    with files.locked(home / f"environments/{ENVIRONMENT}.lock"):
        assert cache("prune", "environments")["environments"]["in_use"]
    assert (home / "environments" / ENVIRONMENT / "file").exists()


def test_leftovers_go_and_the_user_s_own_files_stay(cache, home, tmp_path, capsys):
    own = [
        write_class_folders(folder, 1, 1) for folder in (home / "datasets/imagenet", tmp_path / "elsewhere")
    ]
    (home / "datasets" / ("a" * 16)).symlink_to(own[1])
    write_class_folders(home / "unpacked" / ("b" * 16 + ".partial"), 1, 1)
    assert main(["cache", "prune", "--days", "0"]) == 0
    assert "Removed 5 entries" in capsys.readouterr().out
    assert cache() == {} and all(len(list(folder.rglob("*.jpg"))) == 4 for folder in own)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["environment"], "Did you mean environments"),
        (["../x"], "has no"),
        ([""], "has no"),
        (["--days", "-1"], "--days"),
        (["--all"], "Unknown flag"),
    ],
)
def test_a_wrong_prune_removes_nothing(cache, capsys, words, said):
    assert main(["cache", "prune", "compiled", *words]) == 2
    assert said in capsys.readouterr().err and len(cache()) == 3
