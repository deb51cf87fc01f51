"""Translation's readers, batches and metrics; and one job, from its first step to its export."""

import gzip
import json
import random
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import sacrebleu
import tokenizers
from support import framework_python, needs, run, train
from tasks.exported import answers
from tasks.scoring import evaluated, filled, setup_for

from trainzoo import tasks
from trainzoo.data.language.targets import Codec
from trainzoo.data.loader import Loader
from trainzoo.data.order import Request
from trainzoo.data.requirements import Requirements
from trainzoo.data.sources import open_dataset
from trainzoo.errors import Refusal
from trainzoo.tasks.inspection import inspector_for
from trainzoo.tasks.translation.metrics import rouge_l
from trainzoo.tasks.translation.sample import tokenizer

TOKENIZER = tokenizer()
CODEC = Codec(TOKENIZER)
PAIRS = [("A dog runs.", "Ein Hund läuft."), ("Two men, one hat", "Zwei Männer, ein Hut"), ("Yes", "Ja")]
EN_DE = {"source_lang": "en", "target_lang": "de"}
EN, DE = ("".join(f"{pair[side]}\n" for pair in PAIRS) for side in (0, 1))


def opened(files, path=".", need_train=False, max_length=128, **settings):
    for name, content in files.items():
        raw = content if isinstance(content, bytes) else content.encode()
        Path(name).write_bytes(gzip.compress(raw) if name.endswith(".gz") and raw is not content else raw)
    needs = Requirements(tasks.task("translation"), None, TOKENIZER, max_length, 0, settings)
    return open_dataset(path, need_train=need_train, requirements=needs)


def pairs_of(split):
    return [(CODEC.text(split.read(n).tolist()), split.reference(n)) for n in range(len(split))]


def table(header, separator="\t"):
    return "".join(f"{separator.join(row)}\n" for row in [*header, *PAIRS])


def lines(make):
    return "".join(json.dumps(make(*pair)) + "\n" for pair in PAIRS)


@pytest.mark.parametrize(
    ("files", "settings"),
    [
        ({"val.en": EN, "val.de": DE, "val.fr": "x\n"}, EN_DE),
        ({"Dev.de-en.EN.gz": EN, "Dev.de-en.DE.gz": DE}, EN_DE),
        ({"val.en.txt": f"\ufeff{EN}\n\n".replace("\n", "\r\n"), "val.de.txt": DE.encode("utf-16")}, EN_DE),
        ({"test.source": EN, "test.target": DE.strip().replace("ä", "a\u0308")}, {}),
        ({"pairs.tsv": table([])}, {}),
        ({"pairs.csv": table([("My corpus",), ("Source", "Target")], ";")}, {}),
        ({"pairs.tsv": table([("English", "German")])}, EN_DE),
        ({"pairs.tsv": "de\ten\n" + "".join(f"{b}\t{a}\n" for a, b in PAIRS)}, EN_DE),
        ({"pairs.tsv": table([("before", "after")])}, {"text_column": "before", "label_column": "after"}),
        ({"val.jsonl": lines(lambda a, b: {"id": 1, "translation": {"de": b, "en": a}})}, EN_DE),
        ({"val.jsonl": lines(lambda a, b: {"highlights": b, "article": a})}, {}),
    ],
)
def test_each_layout_gives_the_same_pairs(files, settings):
    assert pairs_of(opened(files, source_prefix="", **settings).val) == PAIRS


def test_one_side_names_its_pair_and_the_languages_make_the_prefix():
    dataset = opened({"a.en": EN, "a.de": DE, "b.en": "No\n", "b.de": "Nein\n"}, "b.de", **EN_DE)
    assert pairs_of(dataset.val) == [("translate English to German: No", "Nein")]


@pytest.mark.parametrize(
    ("files", "settings", "message"),
    [
        ({"val.en": EN + "More\n", "val.de": DE}, EN_DE, "has 4 lines and .*val.de has 3"),
        ({"val.en": EN, "val.de": "\n" + DE}, EN_DE, "has 3 lines and .*val.de has 4"),
        ({"val.en": EN, "val.de": DE}, {}, "parallel files in de, en. Name two"),
        ({"val.en": EN, "val.de": DE}, {**EN_DE, "target_lang": "fr"}, "parallel files in de, en"),
        ({"train.en": EN, "train.de": DE, "val.en": EN}, EN_DE, "val.en has no file of the other side"),
        ({"val.en": EN, "val.de.gz": gzip.compress(DE.encode())[:-12]}, EN_DE, "not a whole gzip"),
        ({"val.tsv": table([("en", "de")])}, {}, "--source-lang and --target-lang"),
        ({"val.tsv": table([])}, {"source_lang": "en"}, "go together"),
        (
            {"val.jsonl": lines(lambda a, b: {"translation": {"de": b, "en": a}})},
            {},
            "translations in de, en",
        ),
        ({"val.jsonl": lines(lambda a, b: {"source": a, "target": [b]})}, {}, "line 1: `target` is no plain"),
        ({"val.jsonl": lines(lambda a, b: {"x": a, "y": b})}, {}, "--text-column and --label-column"),
    ],
)
def test_what_is_unclear_is_refused(files, settings, message):
    with pytest.raises(Refusal, match=message):
        opened(files, **settings)


def test_what_is_cut_or_left_out_is_told_and_references_stay_whole():
    dataset = opened({"val.src": "Alone\n" + EN, "val.tgt": "\n" + DE}, max_length=8, max_target_length=8)
    notices = " ".join(dataset.notices)
    assert "2 sources are cut to 8" in notices and "2 targets are cut to 8" in notices
    assert dataset.left_out == {"pairs without a target": 1}
    assert [len(dataset.val.read(0)), len(dataset.val.target(0))] == [8, 8]
    assert dataset.val.reference(0) == PAIRS[0][1]


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("English\n" + EN, DE + "\n"),
        (EN + "\n\n", "\ntarget:\n\n" + DE),
        ("en\n" + EN, "de\n" + DE),
        (EN.replace("dog ", "dog \r"), DE.replace("Männer, ", "Männer,\r")),
        (EN.replace("\n", "\r"), DE.replace("\n", "\r\n")),
        tuple(re.sub(r"(?m)^.*,.*$", r'"\g<0>"', side) for side in (EN, DE)),
    ],
)
def test_titles_stray_returns_and_a_spreadsheets_quotes_shift_nothing(source, target):
    assert pairs_of(opened({"val.en": source, "val.de": target}, source_prefix="", **EN_DE).val) == PAIRS


def test_files_that_have_slipped_are_refused():
    with pytest.raises(Refusal, match="do not line up"):
        opened({"val.src": "My corpus\n" + EN, "val.tgt": DE + "\n"})
    rng = random.Random(0)
    sources = ["dog " * rng.randint(1, 20) for _ in range(60)]
    targets = ["Hund " * max(len(line) // 4 + rng.randint(-2, 2), 1) for line in sources]

    def of(first, second):
        return opened({"val.src": "\n".join(first) + "\n", "val.tgt": "\n".join(second) + "\n"})

    assert of([*sources, "Alone"], [*targets, ""]).left_out == {"pairs without a target": 1}
    assert len(of(sources, rng.sample(targets, 60)).val) == 60  # as summaries, whose lengths tell nothing
    for first, second in [
        (["My corpus", *sources], [*targets, "The end"]),
        ([*sources[:5], "", *sources[5:]], [*targets[:50], "", *targets[50:]]),
    ]:
        with pytest.raises(Refusal, match="By their lengths"):
            of(first, second)


def test_a_flag_joins_the_parts_of_a_source():
    files = {"a.csv": "instruction,input,output\nAdd,2 and 3,5\nDouble,4,8\n"}
    dataset = opened(files, text_column="instruction,input", label_column="output")
    assert pairs_of(dataset.val) == [("Add 2 and 3", "5"), ("Double 4", "8")]


def test_a_batch_is_teacher_forced():
    task, setup = setup_for("t5", opened({"val.src": "old\nred boats\n", "val.tgt": "tavo\nnavi rua\n"}))
    batch = filled(task, setup, Request("val", np.arange(2), 3))
    (tavo,), (navi, rua) = map(CODEC.tokenizer.ids, ["tavo", "navi rua"])
    assert batch["decoder_tokens"].tolist() == [[0, tavo, 0], [0, navi, rua], [0, 0, 0]]
    assert batch["label"].tolist() == [[tavo, 1, 0], [navi, rua, 1], [0, 0, 0]]
    assert batch["label_weight"].tolist() == [[1, 1, 0], [1, 1, 1], [0, 0, 0]]
    assert batch["attention"].sum(axis=1).tolist() == [2, 3, 1]


def test_data_without_a_training_split_can_be_loaded():
    task, setup = setup_for("t5", opened({"val.src": "old\nred boats\n", "val.tgt": "tavo\nnavi rua\n"}))
    assert list(setup.splits) == ["val"]
    loader, request = Loader(task.find("batches", "Batches")(setup), 2, 0), Request("val", np.arange(2), 2)
    assert [batch["valid"].tolist() for batch, _ in loader.stream([request])] == [[1, 1]]


@pytest.mark.parametrize(
    ("language", "words", "tokenize"),
    [("de", "Ein Hund, läuft 3.5 über die (alte) Straße.", "13a"), ("zh", "一只 狗 在 街上 跑 。 OK", "zh")],
)
def test_bleu_and_chrf_are_sacrebleu_s_on_any_number_of_ranks(language, words, tokenize):
    rng, words = random.Random(0), words.split()
    references = [" ".join(rng.choices(words, k=rng.randint(1, 12))) for _ in range(40)]
    said = [
        " ".join(w if rng.random() < 0.8 else "so" for w in r.split()[rng.randint(0, 1) :])
        for r in references
    ]
    said[5], references[5] = "", "x"
    dataset = opened({"val.src": "a\n" * 40, "val.tgt": "\n".join(references)})
    task, setup = setup_for("t5", dataset, source_lang="en", target_lang=language)

    def network(batch, samples):  # what follows the end does not count
        return np.array([[*CODEC.tokenizer.ids(said[n]), 1, *[77] * 200][:200] for n in samples])

    expected = {
        "bleu": sacrebleu.corpus_bleu(said, [references], tokenize=tokenize).score,
        "chrf": sacrebleu.corpus_chrf(said, [references]).score,
        "rouge_l": 100 * np.mean([*map(rouge_l, references, said)]),
    }
    assert 10 < expected["bleu"] < 90
    for ranks in (1, 3):
        metrics, states = evaluated(task, replace(setup, tokenizer=TOKENIZER), network, ranks)
        assert {name: metrics.summarize(states)[name] for name in expected} == pytest.approx(expected)
        mistakes = metrics.analysis(states)["mistakes"]
        assert 5 in [mistake["index"] for mistake in mistakes]
        assert all(
            (m["true"], m["predicted"]) == (references[m["index"]], said[m["index"]]) for m in mistakes
        )


def test_rouge_l_is_the_f1_of_the_longest_common_subsequence():
    assert rouge_l("Police killed the gunman.", "the gunman kill police") == 0.5
    assert rouge_l("狗在跑", "狗跑") == 0.8
    rng = random.Random(0)
    for _ in range(50):
        true, said = (rng.choices("abcd", k=rng.randint(1, 70)) for _ in range(2))
        longest = np.zeros((len(true) + 1, len(said) + 1))
        for i, j in np.ndindex(len(true), len(said)):
            longest[i + 1, j + 1] = max(
                longest[i, j] + (true[i] == said[j]), longest[i, j + 1], longest[i + 1, j]
            )
        assert rouge_l(" ".join(true), " ".join(said)) == 2 * longest[-1, -1] / (len(true) + len(said))


@needs("pytorch")
@pytest.mark.slow  # speech recognition has the same check
def test_a_job_predicts_what_its_export_does():
    assert train("job", "--max-steps", 48, "--num-beams", 2, model="t5")["eval"]["bleu"] > 50
    texts = ["the old sailor buys red boats", "the young child sees small lamps"]
    ours, theirs = answers("job", texts, texts)
    assert ours[0] == {"answer": "kesh tavo navi rua koma"}
    assert [each["answer"] for each in ours] == theirs
    done = run([framework_python("pytorch"), "out/predict.py", texts[0], texts[0] * 20])
    assert re.findall("Only the first 32 tokens of text (.)", done.stderr) == ["2"]


@pytest.mark.parametrize(("row", "side"), [("a b\t你好 世界", "targets"), ("你好 世界 和平\ta b", "sources")])
def test_a_language_that_the_tokenizer_cannot_write_is_a_fault(monkeypatch, row, side):
    pieces = [(piece, -1.0) for piece in ("<pad>", "</s>", "<unk>", "▁", "a", "b")]
    latin = tokenizers.Tokenizer(tokenizers.models.Unigram(pieces, 2))
    latin.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    monkeypatch.setitem(globals(), "TOKENIZER", latin.to_str())

    def faults(rows):
        dataset = opened({"a.tsv": f"source\ttarget\n{rows}\n"})
        return list(inspector_for(tasks.task("translation"), dataset, None).faults())

    assert not faults("a b\tb a\n" * 9 + row)
    assert [f"of the {side}' tokens are <unk>" in fault for fault in faults(row)] == [True]
