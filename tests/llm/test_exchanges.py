"""Tables with a question and its answer in each row: their chats, thoughts, contexts and verdicts."""

import numpy as np
import pytest
from llm.chats import bot, marked, read, user

from trainzoo.errors import Refusal


def chat(*texts):
    pairs = zip(texts[::2], texts[1::2], strict=True)
    form = "<|im_start|>user\n{}<|im_end|>\n<|im_start|>assistant\n«{}<|im_end|>»"
    return "\n".join(form.format(*pair) for pair in pairs)


def rows(titles, *cells):
    return [dict(zip(titles.split(), own, strict=True)) for own in cells]


def test_rows_of_one_conversation_are_one_chat_in_the_order_of_their_turns(tmp_path):
    given = rows("conversation_id turn user assistant", (7, 10, "c", "d"), (8, 1, "e", "f"), (7, 9, "a", "b"))
    dataset = read(tmp_path, given)
    assert marked(dataset) == [chat(*"abcd"), chat(*"ef")]
    assert "not used" not in "".join(dataset.notices)


@pytest.mark.parametrize(
    ("title", "second"), [("session_id", ("a", "c")), ("session_id", ("a b c", "d")), ("doc_id", ("c", "d"))]
)
def test_rows_that_do_not_follow_one_another_stay_apart(tmp_path, title, second):
    given = rows(f"{title} question answer", (1, "a", "b"), (1, *second))
    assert marked(read(tmp_path, given)) == [chat("a", "b"), chat(*second)]


def test_an_id_in_a_chats_first_row_alone(tmp_path):
    (tmp_path / "data.csv").write_text("conversation_id,user,assistant\n1,a,b\n,c,d\n2,e,f\n")
    assert marked(read(tmp_path, None, name="data.csv")) == [chat(*"abcd"), chat(*"ef")]


def test_lists_of_turns_are_whole_chats_whatever_their_id(tmp_path):
    given = rows("conversation_id messages", (1, [user("a"), bot("b")]), (1, [user("c"), bot("d")]))
    assert marked(read(tmp_path, given)) == [chat("a", "b"), chat("c", "d")]


def test_an_id_for_a_whole_log_loses_no_answer(tmp_path):
    given = rows("chat_id user assistant", *((1, f"q{n}", f"a{n}") for n in range(100)))
    assert "".join(marked(read(tmp_path, given))).count("«") == 100


def test_a_customers_and_an_agents_rows(tmp_path):
    given = rows("dialogue_id speaker text", (1, "Customer", "a"), (1, "Agent", "b"))
    assert marked(read(tmp_path, given)) == [chat("a", "b")]


THOUGHT = "<think>\nAdd them.\n</think>\n\n4"


@pytest.mark.parametrize(
    ("more", "asked", "answer"),
    [
        ({"Complex_CoT": "Add them."}, "Sum?", THOUGHT),
        ({"reasoning": "Add them."}, "Sum?", THOUGHT),
        ({"reasoning": "Add them.", "answer": THOUGHT}, "Sum?", THOUGHT),
        ({"reasoning": "Add them.", "messages": [user("Sum?"), bot("4")]}, "Sum?", THOUGHT),
        ({"article": "https://example.org/1"}, "Sum?", "4"),
        ({"option1": "three", "option2": "four", "answer": "2"}, "Sum?\n1. three\n2. four", "2"),
        ({"reasoning": "off"}, "Sum?", "4"),
        ({"article": "2 and 2"}, "Sum?\n2 and 2", "4"),
        ({"contexts": ["One 2", "Another 2"]}, "Sum?\nOne 2\nAnother 2", "4"),
        ({"question": "Sum of t(a)?", "schema": "t(a)"}, "Sum of t(a)?", "4"),
        ({"input": "<noinput>"}, "Sum?", "4"),
        ({"option_b": "4", "option_a": "3", "answer": "B"}, "Sum?\nA. 3\nB. 4", "B"),
        ({"answer": {"text": ["4", "four"], "answer_start": [0, 9]}}, "Sum?", "4"),
        ({"feedback": "Short, but right."}, "Sum?", "4"),
    ],
)
def test_what_stands_beside_a_question(tmp_path, more, asked, answer):
    assert marked(read(tmp_path, [{"question": "Sum?", "answer": "4", **more}])) == [chat(asked, answer)]


def test_an_answer_with_a_thumb_down_is_a_bad_one(tmp_path):
    records = rows("prompt response feedback", ("a", "b", "thumbs_up"), ("a", "c", "Thumbs down"))
    assert read(tmp_path, records).val.labels.tolist() == [0, 1]


@pytest.mark.parametrize(("title", "values"), [("correct", (True, False)), ("rating", (1, -1))])
def test_other_verdicts_on_answers(tmp_path, title, values):
    records = rows(f"prompt response {title}", *(("a", "b", value) for value in values))
    assert read(tmp_path, records).val.labels.tolist() == [0, 1]


def test_verdicts_may_be_sorted_with_the_bad_ones_first(tmp_path):
    records = rows("prompt response correct", *((f"Number {n}?", "b", n >= 250) for n in range(260)))
    assert read(tmp_path, records).val.labels.tolist() == [1] * 250 + [0] * 10
    with pytest.raises(Refusal, match="Every answer is rated bad"):
        read(tmp_path, records[:250], train=True)


@pytest.mark.parametrize("stars", [range(6), [0] * 6])
def test_stars_are_no_verdict(tmp_path, stars):
    assert len(read(tmp_path, rows("prompt response rating", *(("a", "b", n) for n in stars))).val) == 6


def test_pairs_that_their_scores_contradict(tmp_path):
    titles, right, wrong = (
        "prompt chosen rejected score_chosen score_rejected",
        (*"abc", 9, 1),
        (*"abc", 1, 9),
    )
    assert len(read(tmp_path, rows(titles, right, right, wrong)).val) == 3
    with pytest.raises(Refusal, match="Swap the two columns"):
        read(tmp_path, rows(titles, right, wrong, wrong))


def test_the_questions_on_one_context_stay_on_one_side(tmp_path):
    given = rows("context question answer", *((f"Passage {n // 5}. " * 4, f"q{n}", "a") for n in range(30)))
    assert set(np.bincount(read(tmp_path, given, train=True).val.rows // 5)) <= {0, 5}


def test_a_context_that_all_have_keeps_the_prompts_together(tmp_path):
    given = rows(
        "context question answer", *(("About our shop. " * 4, f"q{n // 5}", f"a{n}") for n in range(30))
    )
    assert set(np.bincount(read(tmp_path, given, train=True).val.rows // 5)) <= {0, 5}
