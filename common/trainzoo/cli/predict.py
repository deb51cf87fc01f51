"""trainzoo predict"""

from __future__ import annotations

import argparse
import contextlib
import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from trainzoo import text
from trainzoo import values as v
from trainzoo.cli.generating import add_generation_flags
from trainzoo.cli.parser import Parser
from trainzoo.errors import Refusal, TrainzooError
from trainzoo.launch.environments import with_libraries
from trainzoo.results.console import printable
from trainzoo.workflows import answers as formats
from trainzoo.workflows.answers import LISTS, Answer, CocoResults, Writer
from trainzoo.workflows.generating import asked_for
from trainzoo.workflows.predicting import FAST_PATHS, Asking, Inputs, Predictions, notice
from trainzoo.workflows.spool import Spool
from trainzoo.workflows.trained import open_trained

COCO_THRESHOLD = 0.01  # AP needs the unlikely boxes too


@dataclass
class Tally:
    inputs: int
    errors: int = 0


def _parser() -> Parser:
    about = "Run a trained job on images, texts or audio files. Boxes and masks are also drawn."
    parser = Parser("trainzoo predict", about)
    add, add_checked = parser.add_argument, parser.add_checked
    parser.add_job()
    about = (
        "an image, an audio file or a text (a pair is 'A ||| B'); or a folder, pattern, table or .txt of them"
    )
    add("inputs", metavar="INPUT", nargs="+", help=about)
    add_checked(v.whole(1), "--top", default=5, help="how many classes")
    add_checked(v.number(0, 1), "--threshold", metavar="P", help="the least probability of a box; else 0.3")
    add_checked(v.whole(1, 1024), "-b", "--batch-size", metavar="N", help="else 16 images or 32 texts")
    add("--output", type=Path, metavar="FILE", help=".csv, .jsonl, or .json for a detector's COCO results")
    add("--annotations", type=Path, metavar="FILE", help="COCO's JSON, whose ids those results take")
    add("--output-dir", type=Path, help="for drawings; else predictions/ in the job folder")
    column_flags = ("--text-column", "--image-column", "--audio-column")
    add(*column_flags, dest="column", help="of a table: its name, or its number from 1")
    add_checked(v.encoding, "--encoding", help="of tables and lists, such as gbk; else it is detected")
    add("--tokenizer", type=v.hub_or_path, help="FILE, DIR or hf:REPO; else the job's")
    add_checked(
        v.choice(*FAST_PATHS), "--fast-paths", default="auto", help="off keeps ONNX Runtime out; else auto"
    )
    add_generation_flags(parser)
    add("--json", action="store_true", help="one JSON object an input")
    return parser


def _lines(answer: Answer, kind: str) -> Iterator[str]:
    for entry in (entry for key in LISTS for entry in answer.get(key, ())):
        place = "  at {:g}, {:g} to {:g}, {:g}".format(*entry["box"]) if "box" in entry else ""
        place += "  {entity!r}, characters {start} to {end}".format(**entry) if "entity" in entry else ""
        place += "  at {x:g}, {y:g}".format(**entry) if "x" in entry else ""
        yield f"  {entry.get('probability', entry.get('share')):7.2%}  {entry['class']}{place}"
    yield from (f"  {key}: {value}" for key, value in answer.items() if key not in (*LISTS, kind, "source"))


def _find(arguments: argparse.Namespace, predictions: Predictions, drawings: Path) -> Inputs:
    finder = predictions.finder(arguments.column, [drawings, *filter(None, [arguments.output])])
    with text.decoding(arguments.encoding) as decoding:
        inputs = with_libraries(
            lambda: Spool(found for word in arguments.inputs for found in finder.find(word))
        )
    for line in decoding.notices():
        notice(line)
    if arguments.column and not finder.read_a_table:
        raise Refusal(f"--{predictions.kind}-column is for a table, and no input is one.")
    if not inputs:
        raise Refusal(f"There is no {predictions.kind} in {', '.join(arguments.inputs)}.")
    return inputs


def _writer(arguments: argparse.Namespace, predictions: Predictions, inputs: Inputs) -> Writer | None:
    output, classes = arguments.output, predictions.trained.info.classes
    is_coco = output and output.suffix.lower() == formats.COCO_SUFFIX and predictions.finds_objects
    if arguments.annotations and not is_coco:
        raise Refusal("--annotations is for a detector's COCO results: --output FILE.json.")
    if not output:
        return None
    read = [*arguments.inputs, *filter(None, [arguments.annotations])]
    if output.is_dir() or (output.exists() and any(os.path.exists(p) and output.samefile(p) for p in read)):
        raise Refusal(f"{output} is a folder, or one of the inputs. {formats.OTHER_FILE}")
    if not is_coco:
        if output.suffix.lower() not in formats.WRITERS:
            raise Refusal("--output takes a .csv or .jsonl file, or .json for a detector's COCO results.")
        return formats.WRITERS[output.suffix.lower()]
    results = CocoResults(arguments.annotations, [each.given for each in inputs if not each.error], classes)
    if not arguments.annotations:
        notice(
            "Images are known by their names, and classes count from 0. --annotations gives a dataset's ids."
        )
    if lacking := [name for name in classes if name not in results.category_ids]:
        notice(f"{arguments.annotations} lacks these classes, which are left out: {', '.join(lacking[:20])}.")
    arguments.threshold = COCO_THRESHOLD if arguments.threshold is None else arguments.threshold
    return results


def _printed(
    answers: Iterable[Answer], arguments: argparse.Namespace, kind: str, tally: Tally
) -> Iterator[Answer]:
    for answer in answers:
        if "error" in answer:
            tally.errors += 1
            if tally.errors == tally.inputs:
                raise Refusal(printable(answer["error"]))
            print(printable(answer["error"]), file=sys.stderr)
        if arguments.json:
            print(formats.json_line(answer))
        elif not arguments.output and "error" not in answer:
            print(answer[kind], *_lines(answer, kind), sep="\n")
        yield answer


def main(argv: list[str]) -> int:
    arguments = _parser().parse(argv)

    trained = open_trained(arguments.job)
    fast = arguments.fast_paths == "auto"
    predictions = Predictions(trained, arguments.framework, arguments.device, arguments.tokenizer, fast)
    drawings = arguments.output_dir or trained.folder / "predictions"
    inputs = _find(arguments, predictions, drawings)
    writer = _writer(arguments, predictions, inputs)
    draws, progress = bool(arguments.output_dir or not writer), sys.stderr.isatty()
    asking = Asking(
        drawings,
        draws,
        arguments.top,
        arguments.threshold,
        arguments.batch_size,
        progress,
        generation=asked_for(vars(arguments)),
    )
    predictions.check(inputs, asking)
    tally = Tally(len(inputs))

    with contextlib.closing(predictions):
        answers = _printed(predictions.answers(inputs, asking), arguments, predictions.kind, tally)
        if writer:
            formats.write_answers(answers, writer, arguments.output)
            print(f"Wrote {len(inputs) - tally.errors:,} answers to {arguments.output}.", file=sys.stderr)
        for _ in answers:
            pass
    if tally.errors:
        raise TrainzooError(f"{tally.errors:,} of {len(inputs):,} inputs had no answer.")
    return 0
