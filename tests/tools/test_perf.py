"""`make perf` around its contestants. Here they are small programs that print their figures."""

import importlib
import json
from dataclasses import replace
from types import SimpleNamespace

import pytest
import support

from trainzoo import catalog
from trainzoo.errors import Refusal

PRINTER = """
import json, sys
log, name, rate, *answers = sys.argv[1:]
open(log, "a").write(name)
if rate == "broken":
    sys.exit("no such library")
print(json.dumps({"rate": float(rate), "answers": answers}))
"""


@pytest.fixture
def perf(monkeypatch):
    monkeypatch.syspath_prepend(support.ROOT / "tools")
    monkeypatch.delenv("TRAINZOO_TEST_DATA", raising=False)
    names = ("inputs", "main", "report", "row", "table", "workspace")
    return SimpleNamespace(**{name: importlib.import_module(f"perf.{name}") for name in names})


@pytest.fixture
def run(perf, tmp_path, monkeypatch, capsys):
    """Runs rows given as {name: (target, ours, peer, ...)}, and returns the status, the output and the turns."""
    (tmp_path / "printer.py").write_text(PRINTER)

    def contestant(words):
        return perf.row.Contestant(words[0], f"{{python}} {tmp_path}/printer.py {tmp_path}/turns {words}")

    def row(name, target, ours, *peers):
        subject = perf.row.Subject("lenet", "lenet")
        return perf.row.Row(
            name, subject, 1, contestant(ours), tuple(map(contestant, peers)), {"rate": target}
        )

    def run(rows, *flags):
        (tmp_path / "turns").write_text("")
        monkeypatch.setattr(perf.main, "ROWS", [row(name, *rest) for name, rest in rows.items()])
        status = perf.main.main([*flags, "--output", str(tmp_path / "perf.json")])
        lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
        return status, lines, (tmp_path / "turns").read_text()

    return run


def test_every_task_is_trained_evaluated_and_run(perf):
    rows, tasks = perf.table.ROWS, {card.task for card in catalog.all_cards()}
    assert len({row.name for row in rows}) == len(rows)
    for works in (("train",), ("evaluate",), ("predict", "generate")):
        models = {row.subject.model for row in rows if row.name.split("/")[0] in works}
        assert {catalog.find_card(model).task for model in models} == tasks


def test_every_command_line_can_be_filled_and_names_scripts_that_exist(perf, tmp_path, monkeypatch):
    for name in ("data", "job", "export"):
        monkeypatch.setattr(perf.workspace.Workspace, name, lambda *given: tmp_path)
    monkeypatch.setattr(perf.workspace, "python_for", lambda *given: "python")
    for row in perf.table.ROWS:
        for contestant in (row.ours, *row.peers):
            words = perf.workspace.Workspace(tmp_path).command(row, contestant, tmp_path)
            assert all((support.ROOT / word).exists() for word in words if word.endswith((".py", ".sh")))


def test_rows_are_picked_by_name_part_or_glob(perf):
    names = ["predict/resnet50", "predict/resnet50/command", "predict/resnet18", "train/resnet50"]
    rows = [replace(perf.table.ROWS[0], name=name) for name in names]

    def picked(*patterns):
        return [names.index(row.name) for row in perf.row.select(rows, patterns)]

    assert picked() == [0, 1, 2, 3]
    assert picked("predict/resnet50") == [0]
    assert picked("resnet50") == [0, 1, 3]
    assert picked("train", "predict/res*", "^command") == [3, 0, 2]
    with pytest.raises(Refusal, match="No row matches resnet"):
        picked("resnet")


def test_contestants_take_turns_and_the_worst_row_comes_first(run):
    rows = {"met": (1, "a 30 x y", "b 10", "c 20 x z"), "missed": (2.5, "d 40", "e 20")}
    status, lines, turns = run(rows, "--rounds", "2")
    assert (status, turns) == (0, "abccba" + "deed")
    assert lines[-3].startswith("0.80 MISS 2.5 missed 1 40.0 inputs/s (40.0 to 40.0) e 20.0")
    assert lines[-2].startswith("1.50 1 met") and lines[-2].endswith("1.50 1 of 2 3.00 against b")


def test_a_failed_row_stops_no_other_and_a_second_run_goes_on(run):
    status, lines, turns = run({"one": (1, "a 2", "b broken"), "two": (1, "c 2", "d 1")})
    assert (status, turns) == (1, "abcd") and "no such library" in lines
    status, _, turns = run({"one": (1, "a 2", "b 1"), "two": (1, "c 2", "d 1")}, "--go-on")
    assert (status, turns) == (0, "ab")


def test_the_docs_get_the_files_table_and_keep_their_other_text(run, perf, tmp_path, monkeypatch):
    page, rows = tmp_path / "speed.md", {"one": (2.5, "a 3", "b 2", "c 1")}
    page.write_text(perf.main.PAGE.read_text())
    monkeypatch.setattr(perf.main, "PAGE", page)
    before, after = page.read_text().split(perf.report.BEGIN)[0], page.read_text().split(perf.report.END)[1]
    run(rows)
    assert run(rows, "--docs")[2] == ""
    text = page.read_text()
    assert text.startswith(before) and text.endswith(after)
    assert (
        f"| one | 1 | 3.00 inputs/s | b | 2.00 inputs/s | 1.50 |  | 3.00 against c |\n{perf.report.END}"
        in text
    )


def test_less_memory_is_better_and_the_ceiling_also_meets_a_target(perf):
    ours, peer = ({"title": "", "figures": {"rate": [1], "peak memory": [memory]}} for memory in (1, 2))
    entry = {"targets": {"rate": 1.25, "peak memory": 1}, "ours": ours, "peers": [peer]}
    assert [line.score for line in perf.report.lines_of({"": entry})] == [0.8, 2]
    entry["ceiling"] = {"share": 0.88, "target": 0.8}
    assert [line.score for line in perf.report.lines_of({"": entry})] == [1.1, 2]


def test_each_kind_of_input_is_made_without_real_data(perf, tmp_path):
    sources = perf.inputs.Sources(None, lambda listing: None)
    for kind in {row.subject.data for row in perf.table.ROWS} - {"synthetic", "sparse_files"}:
        (tmp_path / kind).mkdir()
        perf.inputs.write(kind, tmp_path / kind, {"train": 2, "val": 3}, sources)
        assert len(set((tmp_path / kind / "inputs.txt").read_text().splitlines())) == 3, kind
    assert len(json.loads((tmp_path / "objects/data/instances_val.json").read_text())["annotations"]) == 21
