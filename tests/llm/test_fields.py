"""Every field of a chat is used, harmless or named; and chats of one prompt stay on one side of a split."""

import csv
import json
import random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from llm.chats import ANSWERED, ASKED, BOT, SYSTEM, USER, bot, marked, read, user
from tokenizers import Tokenizer, processors

from trainzoo import algorithms
from trainzoo.checkpoints.chat import joined, parted
from trainzoo.errors import Refusal
from trainzoo.tasks.inputs.text import InputFinder
from trainzoo.tasks.llm import sample
from trainzoo.tasks.llm.predict import Predictor

KIND = "<|im_start|>system\nBe kind.<|im_end|>\n"
HI, HELLO = USER["content"], BOT["content"]


def table(tmp_path, rows, **options):
    with (tmp_path / "data.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return read(tmp_path, None, name="data.csv", **options)


def unused(dataset):
    return "".join(line.partition(" (")[0] for line in dataset.notices if line.startswith("Fields that"))


def call(name, **arguments):
    return bot("", tool_calls=[{"type": "function", "function": {"name": name, "arguments": arguments}}])


@pytest.mark.parametrize(
    "spelled",
    [json.dumps, str, lambda turns: str(np.array([{**turn, "name": float("nan")} for turn in turns]))],
    ids=["json", "python", "numpy"],
)
def test_lists_of_turns_in_a_csv(tmp_path, spelled):
    assert marked(table(tmp_path, [["", "messages"], [0, spelled([USER, BOT])]])) == [ANSWERED]
    rows = [["prompt", "completion"], [spelled([SYSTEM, USER]), spelled([BOT])]]
    assert marked(table(tmp_path, rows)) == [KIND + ANSWERED]
    rows = [["chosen", "rejected"], [spelled([USER, BOT]), spelled([USER, bot("No.")])]]
    assert marked(table(tmp_path, rows)) == [ANSWERED, f"{ASKED}«No.<|im_end|>»"]


def test_json_that_has_only_the_lists_of_turns(tmp_path):
    chats, expected = [[USER, BOT, USER, BOT], [USER, BOT]], [f"{ANSWERED}\n{ANSWERED}", ANSWERED]
    assert marked(read(tmp_path, chats)) == marked(read(tmp_path, [chats], name="data.json")) == expected


def test_records_in_a_txt_file_are_not_plain_text(tmp_path):
    with pytest.raises(Refusal, match="holds JSON records"):
        read(tmp_path, [{"messages": [USER, BOT]}], name="data.txt")


def test_history_and_a_records_weight(tmp_path):
    asked = {"question": HI, "answer": HELLO}
    records = [
        {**asked, "history": str([(HI, HELLO)])},
        {**asked, "chat_history": [USER, BOT]},
        {**asked, "weight": 0},
    ]
    dataset = read(tmp_path, records)
    assert marked(dataset) == [f"{ANSWERED}\n{ANSWERED}"] * 2
    assert dataset.left_out == {"records in which no turn is trained": 1}


def test_a_csv_of_users_and_assistants(tmp_path):
    dataset = table(
        tmp_path, [["System Prompt", "User", "Assistant"], ["Be kind.", HI, HELLO], ["", HI, HELLO]]
    )
    assert (marked(dataset), unused(dataset)) == ([KIND + ANSWERED, ANSWERED], "")


@pytest.mark.parametrize(
    ("titles", "more", "order"),
    [
        (["conversation_id"], [[7]] * 4 + [[3]] * 2, range(6)),
        (["id"], [["a"]] * 4 + [["b"]] * 2, [0, 4, 1, 5, 2, 3]),
        (["Chat"], [[1], [""], [""], [""], [2], [""]], range(6)),
        (["dialog_id", "turn"], [[1, n] for n in (8, 9, 10, 11)] + [[2, 1], [2, 2]], [2, 5, 0, 3, 4, 1]),
        (["turn"], [[n] for n in (1, 2, 3, 4, 1, 2)], range(6)),
    ],
)
def test_a_turn_in_each_row(tmp_path, titles, more, order):
    rows = [[*own, *turn.values()] for own, turn in zip(more, [USER, BOT] * 3)]
    dataset = table(tmp_path, [[*titles, "role", "content"], *(rows[at] for at in order)])
    assert (marked(dataset), unused(dataset)) == ([f"{ANSWERED}\n{ANSWERED}", ANSWERED], "")


def test_rows_of_turns_without_ids(tmp_path):
    def chats(*turns):
        return table(tmp_path, [["role", "content"], *(turn.values() for turn in turns)])

    assert marked(chats(SYSTEM, USER, BOT, USER, BOT, SYSTEM, USER, BOT)) == [
        f"{KIND}{ANSWERED}\n{ANSWERED}",
        KIND + ANSWERED,
    ]
    dataset = chats(SYSTEM, USER, BOT, USER, BOT)
    assert marked(dataset) == [KIND + ANSWERED] * 2
    assert "each question begins one" in " ".join(dataset.notices)
    with pytest.raises(Refusal, match="tree of replies"):
        read(tmp_path, [{"parent_id": None, "role": "prompter", "text": HI}])


@pytest.mark.parametrize(
    ("good", "bad"), [(1, 0), ("True", "False"), ("1.0", "0.0"), (1, -1), ("good", "bad")]
)
def test_answers_that_are_called_bad_are_data_for_kto(tmp_path, good, bad):
    rows = [[f"Question {n}?", ("Yes", "No")[n % 2], (good, bad)[n % 2]] for n in range(6)]
    titles = ["prompt", "completion", "label" if str(good).isalpha() else "desirable"]
    for dataset in (
        table(tmp_path, [titles, *rows]),
        read(tmp_path, [dict(zip(titles, row)) for row in rows]),
    ):
        assert dataset.val.labels.tolist() == [0, 1] * 3
        assert algorithms.choose("llm", None, dataset).name == "kto"
        with pytest.raises(Refusal, match="is data for --algorithm kto"):
            algorithms.choose("llm", "supervised", dataset)


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ({"label": 1}, {"label": 0}, "line 2: its `label` is 0, which may be a class"),
        ({}, {"kto_tag": "bad"}, "line 2 calls its answer bad.*line 1 has no rating"),
        ({"label": True}, {"label": True, "correct": False}, "line 2: `label` and `correct` differ"),
        (
            {"label": True, "session_id": 1},
            {"label": False, "session_id": 1},
            "line 2 calls one answer of a chat",
        ),
    ],
)
def test_ratings_that_are_unclear_are_refused(tmp_path, first, second, cause):
    rated = {"correct": True} if "correct" in second else {}
    records = [
        {"prompt": "Who?", "completion": "Me.", **first, **rated},
        {"prompt": "Why?", "completion": "So.", **second},
    ]
    with pytest.raises(Refusal, match=cause):
        read(tmp_path, records)


def test_a_bad_answer_may_come_after_any_number_of_good_ones_and_spares_the_turns_before_it(tmp_path):
    records = [{"messages": [user(f"Number {n}?"), BOT], "label": True} for n in range(300)]
    dataset = read(tmp_path, [*records, {"messages": [USER, BOT, USER, BOT], "label": False}])
    assert dataset.val.labels.nonzero()[0].tolist() == [300]
    assert marked(dataset)[-1] == f"{ASKED}{HELLO}<|im_end|>\n{ANSWERED}"


def test_a_label_that_is_a_class_is_only_named(tmp_path):
    for count in (2, 3):
        records = [{"prompt": f"Text {n}", "output": "abc"[n % count], "label": n % count} for n in range(9)]
        assert unused(read(tmp_path, records)).endswith("`label`")


def test_the_answers_within_a_prompt_are_not_trained(tmp_path):
    records = [
        {"prompt": [USER, BOT, USER], "completion": [BOT]},
        {"prompt": [USER, BOT, USER], "completion": HELLO},
        {"prompt": [USER, BOT, USER], "completion": [USER, BOT, USER, BOT]},
        *(
            {"messages": [USER, {**BOT, **spared}, USER, BOT]}
            for spared in ({"loss": False}, {"label": False}, {"weight": "0"})
        ),
    ]
    assert marked(read(tmp_path, records)) == [f"{ASKED}Hello.<|im_end|>\n{ANSWERED}"] * len(records)


def test_a_pair_keeps_its_system_message_and_is_compared_from_where_it_parts(tmp_path):
    pair = {
        "system": "Be kind.",
        "chosen": [USER, BOT, USER, BOT, USER, BOT],
        "rejected": [USER, BOT, USER, bot("No.")],
    }
    start = f"{KIND}{ASKED}Hello.<|im_end|>\n"
    assert marked(read(tmp_path, [pair])) == [
        f"{start}{ANSWERED}\n{ANSWERED}",
        f"{start}{ASKED}«No.<|im_end|>»",
    ]


def test_choices_and_thoughts_are_part_of_the_chat(tmp_path):
    records = [
        {"question": "Which?", "choices": ["salt", "wool"], "answer": "B"},
        {"question": "Which?", "choices": {"label": ["A", "B"], "text": ["salt", "wool"]}, "answer": "B"},
        {"Question": "Which?", "A": "salt", "B": "wool", "Answer": "B"},
        {"input": HI, "reasoning_content": "Hmm", "content": HELLO},
    ]
    chosen = ASKED.replace(HI, "Which?\nA. salt\nB. wool") + "«B<|im_end|>»"
    assert marked(read(tmp_path, records)) == [
        *[chosen] * 3,
        f"{ASKED}«<think>\nHmm\n</think>\n\nHello.<|im_end|>»",
    ]


def test_what_is_missing_is_left_out(tmp_path):
    nan = float("nan")
    pairs = [(HI, HELLO), (HI, nan), (HI, "nan"), (HI, None), (nan, HELLO)]
    for records in (
        [{"prompt": asked, "completion": said} for asked, said in pairs],
        [{"messages": [user(asked), bot(said)]} for asked, said in pairs],
    ):
        dataset = read(tmp_path, records)
        assert marked(dataset) == [ANSWERED]
        assert dataset.left_out == {"records with an empty answer": 3, "records with an empty question": 1}
    dataset = read(
        tmp_path, [{"prompt": HI, "chosen": HELLO, "rejected": said} for said in ("No.", nan, HELLO)]
    )
    assert (len(dataset.val), sum(dataset.left_out.values())) == (1, 2)
    assert marked(read(tmp_path, [{"text": "abc"}, {"text": nan}, {"text": "NaN"}])) == ["«abc<|im_end|>»"]


@pytest.mark.parametrize(
    "answer", ["answers/{}.txt", "['Yes', 'No {}']", "{{'text': ['Yes'], 'start': [{}]}}"]
)
def test_an_answer_that_is_no_text_is_refused(tmp_path, answer):
    with pytest.raises(Refusal, match="no text to learn"):
        table(tmp_path, [["question", "answer"], *([f"Is it {n}?", answer.format(n)] for n in range(4))])


@pytest.mark.parametrize("answer", ["42", '["Yes", "No"]', '{"role": "mayor"}', '[{"from": "Tarnuk"}]'])
def test_numbers_and_json_are_answers(tmp_path, answer):
    assert marked(read(tmp_path, [{"prompt": HI, "completion": answer}])) == [f"{ASKED}«{answer}<|im_end|>»"]


@pytest.mark.parametrize(
    ("record", "named"),
    [
        ({"id": 1, "prompt": HI, "messages": [USER, BOT], "system": None, "source": "web"}, "`source`"),
        (
            {"messages": [USER, bot(HELLO, rating=2)], "answer": "Hi.", "documents": ["a"]},
            "`answer`, `documents`, `messages.rating`",
        ),
        ({"messages": [SYSTEM, USER, BOT], "system": "Be brief."}, "`system`"),
        ({"prompt": "Other", "chosen": [USER, BOT], "rejected": [USER, bot("No.")]}, "`prompt`"),
        ({"user": "ada", "title": "Salt", "text": "It is sold."}, "`user`, `title`"),
    ],
)
def test_fields_that_are_not_used_are_named(tmp_path, record, named):
    assert unused(read(tmp_path, [record])) == f"Fields that are not used: {named}"


def test_flags_name_the_columns(tmp_path):
    rows = [["first", "second", "answer", "solution"], ["Hi", "你好", "7", HELLO]]
    dataset = table(tmp_path, rows, text_column="first,2", label_column="solution")
    assert (marked(dataset), unused(dataset)) == ([ANSWERED], "Fields that are not used: `answer`")
    rows = [["instruction", "output", "text"], ["Hi", "Yes", "Hi: Yes"]]
    assert marked(table(tmp_path, rows, text_column="text")) == ["«Hi: Yes<|im_end|>»"]


def test_calls_in_parquet_have_only_their_own_arguments(tmp_path):
    records = [{"messages": [USER, call("add", to=1)]}, {"messages": [USER, call("find", thing="salt")]}]
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "data.parquet")
    assert marked(read(tmp_path, None, name="data.parquet")) == marked(read(tmp_path, records))


def test_a_text_that_a_template_has_written_gets_no_second_start_or_end(tmp_path):
    native = Tokenizer.from_str(parted(sample.tokenizer())[0])
    native.post_processor = processors.TemplateProcessing(
        f"{sample.START} $A", special_tokens=[(sample.START, 0)]
    )
    records = [{"text": "abc"}, {"text": f"{sample.START}abc{sample.END}"}]
    dataset = read(tmp_path, records, tokenizer=joined(native.to_str(), {"eos_token": sample.END}))
    assert marked(dataset) == [f"«{sample.START}abc{sample.END}»"] * 2


def test_predict_reads_rows_as_training_does(tmp_path):
    records = [
        {"id": 4, "system": "Be kind.", "prompt": HI, "topic": "salt"},
        {"system": "Be kind.", "instruction": "Hi", "input": "你好", "output": HELLO},
        {"messages": [SYSTEM, USER, BOT]},
        {"system": "Be kind.", "prompt": None},
    ]
    (tmp_path / "rows.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    (tmp_path / "rows.csv").write_text(f'system,what I ask\nBe kind.,"{HI}"\n')
    said = []
    finder = InputFinder(said.append, Predictor)
    *found, empty = [*finder.find("rows.csv"), *finder.find("rows.jsonl")]
    assert [given.given for given in found] == [HI] * 4
    for given in found:
        assert [(turn["role"], turn["content"]) for turn in given.whole["messages"]] == [
            ("system", "Be kind."),
            ("user", HI),
        ]
    assert (found[1].origin["id"], empty.error) == ("4", "rows.jsonl, line 4: the question is empty.")
    assert "`topic`" in said[0]


def _words(dataset, split):
    return {text.partition("Topic ")[2].partition("?")[0] for text in marked(dataset, split)}


@pytest.mark.parametrize("kind", ["pairs", "samples of one chat", "after a greeting", "blocks"])
def test_no_prompt_is_on_both_sides(tmp_path, kind):
    def record(topic, n):
        asked, answer = user(f"Topic {topic}?"), bot(f"Answer {n}.")
        return {
            "pairs": {"prompt": asked["content"], "chosen": answer["content"], "rejected": "No."},
            "samples of one chat": {
                "messages": [asked, answer] + [user("More?"), bot("Yes.", thinking="Hmm")] * n
            },
            "after a greeting": {"messages": [USER, BOT, asked, answer]},
            "blocks": {"text": "".join(f"Topic {topic}? {part}{'x' * 89}" for part in range(4))},
        }[kind]

    records = [record(topic, n) for topic in range(10, 40) for n in range(1 if kind == "blocks" else 4)]
    random.Random(0).shuffle(records)
    dataset = read(tmp_path, records, train=True, max_length=100 if kind == "blocks" else 400)
    train, val = (_words(dataset, split) - {""} for split in ("train", "val"))
    assert (len(train), len(val), train & val) == (24, 6, set())
