"""Published BERT and GPT-2 weights give transformers' outputs, and our exports load there."""

import json
import os
import re
from pathlib import Path

import pytest
from seqeval.metrics import f1_score
from support import FRAMEWORKS, needs, real_data, run, train, trainzoo

from trainzoo import catalog
from trainzoo.checkpoints.sources import locate_weights
from trainzoo.launch.calls import call
from trainzoo.launch.environments import framework_environment

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _helpers_on_the_path(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent))


def in_transformers(function, **arguments):
    return call("pytorch", f"transformers_reference:{function}", arguments, purposes=["text"])


@needs("pytorch")
@pytest.mark.parametrize("framework", FRAMEWORKS)
@pytest.mark.parametrize(
    ("model", "repository"),
    [("bert_base", "google-bert/bert-base-uncased"), ("gpt2", "distilbert/distilgpt2")],
)
def test_a_padded_batch_gives_transformers_outputs(model, repository, framework, once):
    real_data("wikitext2")  # downloads are for those who asked for real data
    card = catalog.find_card(model)
    folder = once(
        model,
        lambda folder: in_transformers(
            "save_outputs", repository=repository, kind=card.transformers, path=str(folder / "out")
        ),
    )
    arguments = {
        "framework": framework,
        "module": card.module(framework),
        "task": card.task,
        "backbone": card.backbone,
    }
    arguments |= {
        "options": card.options,
        "weights": str(locate_weights(f"hf:{repository}")),
        "reference": str(folder / "out.npz"),
    }
    distance = call(framework, "text_outputs:distance", arguments, purposes=["text"])
    print(f"{model} {framework} {distance:.1e}")
    assert distance < 1e-4


@needs("pytorch")
def test_an_export_predicts_in_transformers_what_the_job_does(tmp_path):
    trained = train("job", "--max-steps", 10, model="bert_glue", framework=FRAMEWORKS[-1])
    assert 3 < trained["tokens_per_second"] / trained["samples_per_second"] < 16
    ours = json.loads(
        trainzoo(
            "predict", "job", "x = 1 ||| The value", "--json", "-f", FRAMEWORKS[1 % len(FRAMEWORKS)]
        ).stdout
    )
    trainzoo("export", "job", "--to", "transformers")
    theirs = in_transformers(
        "classify", folder=str(tmp_path / "job/export/transformers"), text="x = 1", pair="The value"
    )
    assert {entry["class"]: entry["probability"] for entry in ours["classes"]} == pytest.approx(
        theirs, abs=1e-5
    )
    again = train(
        "again",
        "--test-only",
        "--weights",
        "job/export/transformers",
        model="bert_glue",
        framework=FRAMEWORKS[1 % len(FRAMEWORKS)],
    )
    assert again["eval"] == pytest.approx(trained["eval"], rel=1e-4)


@needs("pytorch", "paddlepaddle")
@pytest.mark.parametrize(
    ("model", "given", "key"),
    [
        ("gpt2", "The value", "continuation"),
        ("bert_base", "The [MASK] of", "classes"),
        ("bert_squad", "What? ||| " + "It is. " * 30, "answer"),
    ],
    ids=["gpt2", "bert_base", "bert_squad"],
)
def test_each_text_task_predicts_and_exports(model, given, key, tmp_path):
    train("job", "--max-steps", 2, model=model, framework="paddlepaddle")
    assert json.loads(trainzoo("predict", "job", given, "--json").stdout)[key]
    trainzoo("export", "job", "--to", "transformers", "--output-dir", "out")
    assert (
        in_transformers(
            "load_faults", folder=str(tmp_path / "out"), kind=catalog.find_card(model).transformers
        )
        == []
    )


@pytest.mark.parametrize("framework", [name for name in FRAMEWORKS if name != "pytorch"])
@pytest.mark.parametrize(("model", "given"), [("gpt2", "The value"), ("bert_base", "The [MASK] of it")])
def test_a_text_model_s_export_in_a_framework_s_own_format_answers_as_the_job_does(model, given, framework):
    train("job", "--max-steps", 2, model=model, framework=framework)
    ours = json.loads(trainzoo("predict", "job", given, "--json").stdout)
    trainzoo("export", "job", "--to", framework, "--output-dir", "out")
    python = framework_environment(framework, "cpu", ["tokenizer"]).prepare()
    theirs = json.loads(run([python, "out/predict.py", given]).stdout.splitlines()[-1])
    if model == "gpt2":
        assert theirs["continuation"] == ours["continuation"]
    else:
        found, expected = ({e["class"]: e["probability"] for e in each["classes"]} for each in (theirs, ours))
        assert found == pytest.approx({name: expected[name] for name in found}, rel=1e-4)


@needs("pytorch")
@pytest.mark.skipif(not os.environ.get("TRAINZOO_TEST_WEIGHTS"), reason="TRAINZOO_TEST_WEIGHTS is not set")
def test_a_tuned_roberta_goes_back_to_transformers(tmp_path):
    in_transformers("save_small_roberta", folder=str(tmp_path / "roberta"))
    (tmp_path / "texts.csv").write_text(
        "text,label\n" + "".join(f"Row {n},{'ab'[n % 2]}\n" for n in range(20))
    )
    flags = ("--weights", "roberta", "--data-path", "texts.csv", "--head-lr", 0.01, "--max-steps", 2)
    train("job", *flags, model="bert_glue")
    ours = json.loads(trainzoo("predict", "job", "x = 1 ||| The value", "--json").stdout)["classes"]
    trainzoo("export", "job", "--to", "transformers", "--output-dir", "out")
    theirs = in_transformers("classify", folder=str(tmp_path / "out"), text="x = 1", pair="The value")
    assert {entry["class"]: entry["probability"] for entry in ours} == pytest.approx(theirs, abs=1e-5)


@needs("pytorch")
@pytest.mark.skipif(not os.environ.get("TRAINZOO_TEST_WEIGHTS"), reason="TRAINZOO_TEST_WEIGHTS is not set")
def test_a_published_tagger_scores_as_in_transformers_pipeline():
    """On the first 300 sentences of WNUT 2017's development set, with its types mapped to CoNLL's."""
    content, repository = (real_data("wnut") / "emerging.dev.conll").read_text(), "dslim/bert-base-NER"
    types = {"PER": "person", "LOC": "location", "ORG": "group|corporation", "MISC": "product|creative-work"}
    for ours, theirs in types.items():
        content = re.sub(rf"(?m)(\t[BI]-)({theirs})$", rf"\1{ours}", content)
    blocks = content.split("\n\n")[:300]
    Path("dev.conll").write_text("\n\n".join(blocks))
    words, tags = ([[line.split("\t")[at] for line in own.split("\n")] for own in blocks] for at in (0, 1))
    flags = ("--test-only", "--weights", f"hf:{repository}", "--data-path", "dev.conll")
    found = train("job", *flags, model="bert_ner")["eval"]
    expected = 100 * f1_score(tags, in_transformers("tag_words", repository=repository, sentences=words))
    print(found, expected)
    assert found["samples"] == 300 and expected > 20
    assert found["f1"] == pytest.approx(expected, abs=1)
