"""Reading chats, texts and pairs, and making batches of them."""

import csv
import json

import numpy as np
import pytest
from llm.chats import ANSWERED, ASKED, BOT, USER, bot, marked, read, user

from trainzoo.data import order
from trainzoo.errors import Refusal
from trainzoo.settings import Settings
from trainzoo.tasks.base import Setup, empty_batch
from trainzoo.tasks.llm import sample
from trainzoo.tasks.llm.batches import Batches
from trainzoo.tasks.llm.samples import sequences_of


@pytest.mark.parametrize(
    "record",
    [
        {"messages": [USER, BOT]},
        {"Messages": [{"Role": "User", "Content": [{"type": "text", "text": "Hi\n你好"}]}, BOT], "id": 7},
        {"messages": [USER, BOT, USER]},
        {"conversations": [{"from": "human", "value": "Hi\n你好"}, {"from": "gpt", "value": "Hello."}]},
        {"instruction": "Hi", "input": "你好", "output": "Hello.", "text": "the same in Alpaca's prompt"},
        {"instruction": "Hi\n你好", "input": None, "output": "Hello.", "system": "", "history": []},
        {"instruction": "Hi", "context": "你好", "response": "Hello."},
        {"prompt": [USER], "completion": [BOT]},
        {"question": "Hi\n你好", "answer": "Hello."},
        {"instruction": "Hi", "question": "你好", "answer": "Hello."},
        {"instruction": "Hi", "text": "你好", "output": "Hello."},
        {"instruction": "Hi\n你好", "output": "Hello.", "text": "Q: Hi\n你好 A: Hello."},
        {
            "instruction": "Hi\n你好",
            "prompt": "Q: Hi\n你好 A: Hello.",
            "output": "Hello.",
            "response": "Hello.",
        },
        {"text": "Hi\n你好", "response": "Hello."},
        {"prompt": "Hi\n你好", "text": "Hello."},
        {"messages": [USER], "response": "Hello."},
        {"messages": [USER, BOT], "prompt": "Hi\n你好", "response": "Hello.", "rejected_response": None},
        {"instruction": "Hi\n你好", "input": float("nan"), "output": "Hello.", "system": "nan"},
        {"prompt": "Hi\n你好", "completion": "Hello.", "label": 1},
        {"prompt": "\n\nHuman: Hi\n你好\n\nAssistant:", "response": " Hello."},
        {"prompt": ASKED, "completion": "Hello.<|im_end|>"},
        {"messages": [USER, bot("")], "response": "Hello."},
        {"messages": [user("Hi")], "input": "你好", "output": "Hello."},
        {"content": "Hi\n你好", "summary": "Hello."},
        {"user": "Hi\n你好", "assistant": "Hello."},
        {"Q": "Hi\n你好", "A": "Hello."},
        {"input": [USER], "output": "Hello."},
        {"inputs": "Hi\n你好", "targets": "Hello."},
        {"conversation": [{"human": "Hi\n你好", "assistant": "Hello."}]},
        {"conversations": ["Hi\n你好", "Hello."]},
        {"text": json.dumps([USER, BOT])},
        {
            "contents": [
                {"role": r, "parts": [{"text": t["content"]}]} for r, t in (("user", USER), ("model", BOT))
            ]
        },
    ],
)
def test_every_form_gives_the_same_chat(tmp_path, record):
    assert marked(read(tmp_path, [record])) == [ANSWERED]


def test_a_spreadsheet_gives_the_same_chat(tmp_path):
    with (tmp_path / "data.csv").open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file, delimiter=";").writerows(
            [["Instruction", "Input", "Output"], ["Hi", "你好", "Hello."]]
        )
    assert marked(read(tmp_path, None, name="data.csv")) == [ANSWERED]


def test_every_answer_is_trained_unless_its_weight_is_zero(tmp_path):
    history = {
        "instruction": "Hi\n你好",
        "output": "Hello.",
        "history": [["Hi\n你好", "Hello."]],
        "system": "Be kind.",
    }
    weighted = {"messages": [USER, {**BOT, "weight": 0}, USER, BOT]}
    assert marked(read(tmp_path, [history, weighted])) == [
        f"<|im_start|>system\nBe kind.<|im_end|>\n{ANSWERED}\n{ANSWERED}",
        f"{ASKED}Hello.<|im_end|>\n{ANSWERED}",
    ]


@pytest.mark.parametrize(
    "record",
    [
        {"prompt": "Hi\n你好", "chosen": "Hello.", "rejected": "No."},
        {"prompt": "Hi\n你好", "chosen": [USER, BOT], "rejected": [USER, {**BOT, "content": "No."}]},
        {"conversations": [USER], "chosen": BOT, "rejected": {"from": "gpt", "value": "No."}},
        {"messages": [USER, BOT], "rejected_response": "No."},
        {"messages": [USER, BOT], "rejected_messages": [USER, bot("No.")]},
        {"query": "Hi\n你好", "response": "Hello.", "rejected_response": "No."},
        {
            "prompt": "Hi\n你好",
            "messages": [USER, BOT],
            "chosen": [USER, BOT],
            "rejected": [USER, bot("No.")],
        },
        {"input": {"messages": [USER]}, "preferred_output": [BOT], "non_preferred_output": [bot("No.")]},
        {
            side: f"\n\nHuman: Hi\n你好\n\nAssistant: {said}"
            for side, said in (("chosen", "Hello."), ("rejected", "No."))
        },
    ],
)
def test_pairs(tmp_path, record):
    dataset = read(tmp_path, [record])
    assert (marked(dataset), dataset.classes) == ([ANSWERED, f"{ASKED}«No.<|im_end|>»"], [])


def test_pairs_have_the_fingerprint_and_the_keys_that_stored_jobs_know_them_by(tmp_path):
    dataset = read(tmp_path, [{"prompt": "q", "chosen": "yes", "rejected": "no"}])
    assert dataset.fingerprint == "78c825a719d7ef9ff5bcbcf201f74991"
    assert dataset.val.content_keys(np.arange(1), True).tolist() == [6227369982172659946]


def test_plain_text_needs_no_template_and_loses_no_token(tmp_path):
    dataset = read(tmp_path, [{"text": "abcdefghijk"}, {"text": ""}, {"text": "xyz"}], None, max_length=8)
    assert marked(dataset) == ["«abcdefgh»", "«ijk<|im_end|>»", "«xyz<|im_end|>»"]


def test_tools_reach_a_template_that_knows_none(tmp_path):
    call = '{"name": "add", "arguments": {"a": 1}}'
    turns = [("human", "Hi"), ("function_call", call), ("observation", "2"), ("gpt", "Two.")]
    record = {
        "conversations": [{"from": who, "value": text} for who, text in turns],
        "tools": '[{"name": "add"}]',
    }
    (text,) = marked(read(tmp_path, [record]))
    assert text.startswith('<|im_start|>system\n[{"name": "add"}]<|im_end|>')
    assert (
        f"«{call}<|im_end|>»\n<|im_start|>tool\n2<|im_end|>\n<|im_start|>assistant\n«Two.<|im_end|>»" in text
    )


def test_what_is_cut_or_left_out_is_counted(tmp_path):
    pairs = [("Hi", "Yes"), ("Hi", "x" * 99), ("x" * 99, "Yes"), ("Hi", " ")]
    dataset = read(tmp_path, [{"prompt": asked, "completion": said} for asked, said in pairs], max_length=32)
    assert [len(dataset.val.read(index)) for index in range(len(dataset.val))] == [14, 32]
    notices = " ".join(dataset.notices)
    assert all(
        part in notices for part in ("1 samples are cut to 32", "empty answer", "no trained token", "«Yes")
    )


@pytest.mark.parametrize(
    ("record", "template", "message"),
    [
        ({"messages": [USER]}, sample.TEMPLATE, "line 2: the chat has no assistant turn"),
        (
            {"messages": [{**USER, "role": "narrator"}, BOT]},
            sample.TEMPLATE,
            "line 2: the role `narrator` is unknown",
        ),
        ({"messages": [USER, BOT], "label": False}, sample.TEMPLATE, "line 2 .*KTO"),
        ({"messages": [USER, BOT], "images": ["a.png"]}, sample.TEMPLATE, "line 2: it has images"),
        ({"prompt": "a", "chosen": "b"}, sample.TEMPLATE, "line 2: it has only one of"),
        (
            {"prompt": "a", "response": "b", "answer": "c"},
            sample.TEMPLATE,
            "line 2: .* differ.*--label-column",
        ),
        ({"question": "a", "choices": ["b", "c"], "answer": 1}, sample.TEMPLATE, "line 2: .* is an index"),
        ({"messages": [USER, bot("a", weight=0.5)]}, sample.TEMPLATE, "line 2: .*`weight` is 0.5"),
        ({"prompt": str([USER, BOT])[:-9], "completion": "a"}, sample.TEMPLATE, "line 2: .*cut short"),
        ({"question": "a", "image_url": "a.png", "answer": "b"}, sample.TEMPLATE, "line 2: it has images"),
        ({"question": "a", "answers": ["b", "c"]}, sample.TEMPLATE, "line 2: `answers` is a list"),
        (
            {"prompt": "a", "responses": ["b", "c"], "chosen": 0, "rejected": 1},
            sample.TEMPLATE,
            "line 2: .* indexes",
        ),
        ({"instruction": "a", "text": "b", "label": "c"}, sample.TEMPLATE, "line 2: .*--label-column"),
        ({"text": "a"}, sample.TEMPLATE, "line 2 has plain text, and .*line 1 chats"),
        ({"title": "a"}, sample.TEMPLATE, "line 2: it has title. Expected"),
        ({"messages": [USER, BOT]}, None, "no chat template"),
        (
            {"messages": [USER, BOT]},
            "{{ raise_exception('Roles must alternate') }}",
            "line 1: .*must alternate",
        ),
        ({"messages": [USER, BOT]}, "{{ ''.__class__.__mro__[1].__subclasses__() }}", "unsafe"),
        (
            {"messages": [USER, BOT]},
            "{% for _ in range(99999) %}{{ 'x' * 999 }}{% endfor %}",
            "longer than the limit",
        ),
    ],
)
def test_refusals(tmp_path, record, template, message):
    with pytest.raises(Refusal, match=message):
        read(tmp_path, [{"messages": [USER, BOT]}, record], template)


@pytest.mark.parametrize("few_shapes", [False, True])
def test_each_micro_batch_packs_its_own_rows(tmp_path, few_shapes):
    split = read(tmp_path, [{"prompt": "q" * n, "completion": "a" * 2 * n} for n in range(1, 11)]).val
    sizes = {"batch_size": 5, "accumulate": 2, "max_length": 64, "cards": 2}
    settings = Settings("llama", "pytorch", options={"model_type": "llama"}, **sizes)
    maker = Batches(
        Setup(
            settings, "trainzoo.zoo.nlp.llm.llama.pytorch.model", [], {"train": split}, few_shapes=few_shapes
        )
    )
    requests = [order.training_request(0, 10, 0, 5, rank, 2) for rank in range(2)]
    assert (maker.fields(requests[0]) == maker.fields(requests[1])) == few_shapes
    batch = empty_batch(maker.fields(requests[0]))
    maker.fill(requests[0], batch)
    for part, indices in zip(order.micro_batches(batch, 3), np.split(requests[0].samples, [3])):
        expected = np.concatenate([sequences_of(split, index)[0] for index in indices])
        stream, weights = part["tokens"].ravel()[part["packed"].ravel()], part["label_weight"].ravel() > 0
        assert stream[: len(expected)].tolist() == expected["id"].tolist()
        assert (stream[part["unpacked"]] * part["attention"] == part["tokens"]).all()
        assert part["label"].ravel()[weights].tolist() == expected["id"][expected["trained"]].tolist()
        assert (stream[part["scored"].ravel()[weights] + 1] == part["label"].ravel()[weights]).all()
        assert part["counted"].sum() == len(expected)
        assert part["counted"].shape == part["packed"].shape
        if not few_shapes:
            assert len(stream) - len(expected) < len(indices)
            assert np.count_nonzero(~weights) < len(indices)
