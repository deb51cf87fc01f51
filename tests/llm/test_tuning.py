"""Tuning in PyTorch, held to transformers and peft."""

import json
import math
import os
import shutil
from pathlib import Path

import pytest
import support
from llm.chats import FACTS, ON_THE_PATH, python_with_peft

from trainzoo.checkpoints.chat import parted
from trainzoo.launch.environments import framework_environment
from trainzoo.tasks.llm import sample

pytestmark = support.needs("pytorch")
KINDS = ("llama", "qwen2", "qwen3", "gemma2")
ASK = """
import json, sys
for folder in sys.argv[2:]:
    os.chdir(folder)
    exec(open("load.py").read())
    for question in json.loads(sys.argv[1]):
        chat = [{"role": "user", "content": question}]
        given = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt", return_dict=True)
        tokens = model.generate(**given, max_new_tokens=20)
        print(tokenizer.decode(tokens[0, given["input_ids"].shape[1]:], skip_special_tokens=True))
"""


@pytest.mark.parametrize("kind", KINDS)
def test_it_computes_what_transformers_and_peft_do(compared, kind):
    found = json.loads((compared / "found.json").read_text())[kind]
    assert found["logits"] < 1e-4
    assert found["generations"][0] == found["generations"][1]
    assert found["gradient"] < 1e-5
    for objective in ("lora", "dpo", "dpo_lora"):
        ours, theirs = zip(*found[objective])
        assert ours == pytest.approx(theirs, abs=1e-4), objective
        assert ours[-1] < ours[0] - 0.005, objective


@pytest.mark.parametrize("kind", ["mixtral", "qwen3_moe", "granitemoe"])
def test_a_mixture_of_experts_and_its_router_s_loss_are_transformers(mixtures, kind):
    found = json.loads((mixtures / "found.json").read_text())[kind]
    assert found["logits"] < 1e-4
    assert found["generations"][0] == found["generations"][1]
    assert found["gradient"] < 1e-5
    for ours, theirs in (*found["losses"], *found["lora"]):
        assert ours == pytest.approx(theirs, abs=1e-4)


@pytest.mark.slow
def test_a_mixture_trains_on_two_cards_with_idle_experts_and_answers_in_transformers(mixtures, tmp_path):
    flags = [*facts_for(mixtures / "qwen3_moe"), "-b", 1, "--cards", 2, "--recompute"]
    found = support.train("job", *flags, "--lr", 0.01, "--total-steps", 40, "--eval-every", 40, model="qwen")
    assert [example["answer"] for example in found["examples"]] == list(FACTS.values())
    assert "router_loss" in Path("job/metrics.jsonl").read_text()
    support.trainzoo("export", "job", "--to", "transformers", "--output-dir", "out")
    answers = support.run([python_with_peft(), "-c", "import os" + ASK, json.dumps(list(FACTS)), "out"])
    assert answers.stdout.splitlines() == list(FACTS.values())
    assert "it is a qwen3_moe" in support.refusal("export", "job", "--to", "gguf")


def facts_for(tiny):
    """The flags that tune a tiny model on FACTS."""
    base = shutil.copytree(tiny, Path("base").absolute())
    bare, chat = parted(sample.tokenizer())
    (base / "tokenizer.json").write_text(bare)
    (base / "chat_template.jinja").write_text(chat.pop("chat_template"))
    # As in a base model, nothing but the template tells that its token ends a turn.
    (base / "tokenizer_config.json").write_text(json.dumps({"eos_token": sample.START}))
    chats = [{"instruction": asked, "output": answer} for asked, answer in FACTS.items()]
    Path("facts.json").write_text(json.dumps(chats))
    return ["--weights", base, "--data-path", "facts.json", "--val-path", "facts.json"]


def test_dpo_has_no_dropout_of_any_kind_and_other_tuning_keeps_it():
    python = framework_environment("pytorch", "cpu", ["text"]).prepare()
    argv = [python, Path(__file__).with_name("with_dropout.py")]
    found = json.loads(support.run(argv, env=ON_THE_PATH).stdout.splitlines()[-1])
    assert list(found) == ["gpt2", "opt", "llama"]
    for kind, losses in found.items():
        assert losses["dpo"] + losses["dpo_lora"] == pytest.approx([math.log(2)] * 4, abs=1e-6), kind
        assert losses["sft"][0] != losses["sft"][1], kind


@pytest.mark.slow
def test_a_tuned_job_answers_in_chat_and_after_export_and_goes_on_to_dpo(compared, tmp_path):
    _, base, *data = [*facts_for(compared / "qwen3"), "-b", 2]
    tuning = ["--lora-rank", 8, "--lr", 0.01, "--total-steps", 60, "--eval-every", 60]
    found = support.train("job", "--weights", base, *data, *tuning, model="qwen")
    assert [example["answer"] for example in found["examples"]] == list(FACTS.values())
    assert found["before"]["eval"]["perplexity"] > 100 > 5 > found["eval"]["perplexity"]
    assert all(".lora_" in name for name in support.state("job") if name.startswith("weights/"))

    typed = "\n/clear\n".join(FACTS)
    assert support.trainzoo("chat", "job", input=typed).stdout.splitlines() == list(FACTS.values())
    # The second row is too long only if its system message reaches the network.
    asked = next(iter(FACTS))
    rows = [{"system": system, "prompt": asked} for system in (None, "x" * 99_999)]
    Path("rows.json").write_text(json.dumps(rows))
    done = support.trainzoo("predict", "job", "rows.json", "--json", status=1)
    plain, too_long = map(json.loads, done.stdout.splitlines())
    assert (plain["text"], plain["answer"]) == (asked, FACTS[asked])
    assert "The prompt has 100," in too_long["error"]
    folders = [tmp_path / "job/export" / target for target in ("transformers", "peft")]
    for folder in folders:
        support.trainzoo("export", "job", "--to", folder.name)
    answers = support.run([python_with_peft(), "-c", "import os" + ASK, json.dumps(list(FACTS)), *folders])
    assert answers.stdout.splitlines() == list(FACTS.values()) * 2

    pairs = [
        {"prompt": asked, "chosen": "It is wool.", "rejected": answer} for asked, answer in FACTS.items()
    ]
    Path("facts.json").write_text(json.dumps(pairs))
    found = support.train(
        "dpo", "--weights", "job", *data, "--total-steps", 5, "--print-freq", 1, model="qwen"
    )
    assert found["settings"]["lora_rank"] == 8
    assert support.losses("dpo")[1] == pytest.approx(0.693147, abs=1e-5)  # its reference is the tuned job
    assert found["eval"]["preference_accuracy"] == 100


def test_smollm2_on_alpaca_beside_peft_and_trl():
    """It takes minutes, and a download."""
    if not (alpaca := os.environ.get("TRAINZOO_TEST_ALPACA")):
        pytest.skip("TRAINZOO_TEST_ALPACA does not name a file such as alpaca_en_demo.json")
    python = framework_environment("pytorch", "cpu", ["text", "peft", "trl", "charset-normalizer"]).prepare()
    argv = [python, Path(__file__).with_name("against_peers.py"), alpaca]
    found = json.loads(support.run(argv, env=ON_THE_PATH).stdout.splitlines()[-1])
    assert found["other_tokens"] == 0
    assert found["logits"] < 1e-4
    assert found["generations"][0] == found["generations"][1]
    for ours, theirs in (*found["lora"], found["dpo"]):
        assert ours == pytest.approx(theirs, abs=1e-3)
    assert found["dpo"][0] < 0.69
