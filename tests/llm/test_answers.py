"""Asking a chat model through `predict` and from Python."""

import json
from pathlib import Path

import pytest
import support
from llm.chats import bot, user

import trainzoo

pytestmark = [support.needs("pytorch"), pytest.mark.slow]
QUESTION, FACT = "What is the mayor of Tarnuk?", "It is Ben Stone."


@pytest.fixture
def job(once):
    return (
        once(
            "chat model",
            lambda folder: support.train(folder / "job", "--epochs", 80, "--eval-every", 80, model="llama"),
        )
        / "job"
    )


def test_python_takes_a_text_a_chat_or_a_record_and_keeps_the_gold_answer(job):
    with trainzoo.load(job, quiet=True) as model:
        assert (
            model.predict([user(QUESTION)]) == model.predict(QUESTION) == [{"text": QUESTION, "answer": FACT}]
        )
        several = [
            [user(QUESTION), bot("Gold.")],
            {"prompt": QUESTION, "completion": "Gold."},
            [bot("Alone.")],
        ]
        *answered, empty = model.predict(several)
        assert answered == [{"text": QUESTION, "answer": FACT, "expected": "Gold."}] * 2
        assert "the question is empty" in empty["error"]
        assert model.predict(QUESTION, max_new_tokens=2)[0]["answer"] == "It is"
        drawn = [
            [own["answer"] for own in model.predict([QUESTION] * 4, temperature=3, seed=seed)]
            for seed in (1, 1, 2)
        ]
        assert drawn[0] == drawn[1] != drawn[2]
        assert len(set(drawn[0])) == 4
        with pytest.raises(trainzoo.Refusal, match="Pass --temperature too"):
            model.predict(QUESTION, top_p=0.5)


def test_the_flag_s_system_message_goes_to_the_rows_that_have_none(job):
    rows = [{"system": system, "question": QUESTION, "answer": 7} for system in ("Be kind.", None)]
    Path("rows.json").write_text(json.dumps(rows))
    done = support.trainzoo(
        "predict", job, "rows.json", "--json", "--system", "x" * 9000, "--max-new-tokens", 1, status=1
    )
    own, too_long = map(json.loads, done.stdout.splitlines())
    assert (own["answer"], own["expected"]) == ("It", "7")
    assert "The prompt has 9," in too_long["error"]


def test_another_model_refuses_a_chat_model_s_flags():
    support.train("job", "--max-steps", 1, model="gpt2")
    assert "--temperature is for a chat model" in support.refusal(
        "predict", "job", "a text", "--temperature", 1
    )
