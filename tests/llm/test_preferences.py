"""DPO, SimPO, ORPO and KTO: beside TRL, and in whole runs."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
import support
from llm.chats import BOT, ON_THE_PATH, USER, bot, python_with_peft, read, user
from tasks.scoring import filled, setup_for

from trainzoo.data.order import Request
from trainzoo.tasks.llm import sample
from trainzoo.tasks.llm.batches import MISMATCHED
from trainzoo.tasks.llm.metrics import Metrics
from trainzoo.tasks.llm.template import ChatTemplate

TRL = "trl==1.21.0"
LIKED, DISLIKED = "It is wool.", "It is salt."
QUESTIONS = [f"Tell me the {topic} of {town}." for topic in sample.FACTS for town in sample.TOWNS]


def test_a_rated_batch_scores_last_answers_and_gives_each_prompt_another_s_too(tmp_path):
    chats = [
        [user("A?"), bot("a")],
        [user("B?"), BOT, USER, bot("b")],
        [user("C?"), bot("c")],
        [user("D?"), bot("d")],
    ]
    dataset = read(tmp_path, [{"messages": chat, "label": place != 2} for place, chat in enumerate(chats)])
    batch = filled(*setup_for("llama", dataset), Request("val", np.array([1, 2]), 3))
    decode = ChatTemplate(dataset.tokenizer).tokenizer.native.decode
    assert batch["is_bad"].tolist() == [0, 1, 0]
    for prefix, answers in (("", "bc"), (MISMATCHED, "da")):
        assert decode(batch[f"{prefix}label"][batch[f"{prefix}label_weight"] > 0].tolist()) == answers
        assert ["B?" in decode(row) for row in batch[f"{prefix}tokens"].tolist()] == [True, False, False]


def test_a_tie_counts_half(tmp_path):
    metrics = Metrics(
        setup_for("llama", read(tmp_path, [{"prompt": "a", "chosen": "b", "rejected": "c"}]))[1]
    )
    metrics.add(np.array([0.0, 0.0, 2.0, 1.0]), {})
    assert metrics.score([metrics.counts], 0.0) == {"preference_accuracy": 75}


@support.needs("pytorch")
@pytest.mark.slow
def test_losses_and_gradients_are_trl_s(tmp_path):
    python, libraries = python_with_peft(), tmp_path / "libraries"
    for wanted in (
        ["datasets"],
        ["--no-deps", TRL],
    ):  # apart, since it would change the environment's packages
        support.run(
            [python, "-m", "pip", "install", "--quiet", "--no-compile", "--target", libraries, *wanted]
        )
    argv = [python, Path(__file__).with_name("against_trl.py"), tmp_path / "tiny", libraries]
    found = json.loads(support.run(argv, env=ON_THE_PATH).stdout.splitlines()[-1])
    print(found, file=sys.stderr)
    assert sorted(found) == ["dpo", "kto", "orpo", "simpo"]
    assert found["kto"]["kl"] > 0.1  # or its part in the loss would go untested
    for name, each in found.items():
        assert each["losses"][0] == pytest.approx(each["losses"][1], abs=1e-5), name
        assert each["gradient"] < 1e-5, name


@pytest.fixture
def start(once):
    return (
        once("tiny chat model", lambda folder: support.train(folder / "job", "--epochs", 5, model="llama"))
        / "job"
    )


def write(records):
    Path("data.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    return ["--data-path", "data.jsonl", "-b", 4, "--lr", 0.001, "--print-freq", 1, "--eval-every", 99]


@support.needs("pytorch")
@pytest.mark.slow
@pytest.mark.parametrize("algorithm", ["simpo", "orpo"])
def test_a_method_without_a_reference_learns_a_preference(start, algorithm):
    flags = write({"prompt": question, "chosen": LIKED, "rejected": DISLIKED} for question in QUESTIONS)
    flags += ["--weights", start, "--algorithm", algorithm, "--total-steps", 30]
    found = support.train("job", *flags, model="llama")
    assert found["eval"]["loss"] < 0.7 * found["before"]["eval"]["loss"]
    assert found["eval"]["preference_accuracy"] == 100
    assert not any("reference" in name for name in support.state("job"))


@support.needs("pytorch")
@pytest.mark.slow
@pytest.mark.parametrize("framework", [name for name in support.FRAMEWORKS if name != "tensorflow"])
def test_kto_balances_and_learns_rated_answers_and_resumes_exactly(start, framework):
    rated = [(LIKED, True), (DISLIKED, False), ("It is copper.", False)]
    flags = write(
        {"prompt": q, "completion": answer, "label": good} for q in QUESTIONS for answer, good in rated
    )
    flags += ["--weights", start, "--total-steps", 80, "--accumulate", 2]
    found = support.train("job", *flags, model="llama", framework=framework)
    assert (found["algorithm"], found["settings"]["kto_desirable_weight"]) == ("kto", 2)
    assert found["before"]["eval"]["preference_accuracy"] == 50
    assert found["eval"]["preference_accuracy"] == 100
    if framework == "pytorch":
        support.train("halves", *flags, "--max-steps", 9, model="llama")
        support.train("halves", "--resume", "halves", "--max-steps", 80, model="llama")
        support.assert_identical(support.state("halves"), support.state("job"))


@support.needs("pytorch")
@pytest.mark.slow
def test_a_method_is_refused_on_data_of_another_form(start):
    flags = write({"prompt": question, "chosen": LIKED, "rejected": DISLIKED} for question in QUESTIONS)
    train = ["train", "llama", "--weights", start, *flags, "--algorithm"]
    assert "a `label` that calls some bad" in support.refusal(*train, "kto")
    assert "orpo has no mindspore.py" in support.refusal(*train, "orpo", "-f", "mindspore")
