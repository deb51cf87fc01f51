"""trainzoo report"""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

from trainzoo import values
from trainzoo.cli.parser import Parser
from trainzoo.results.report.formats import FORMATS
from trainzoo.results.report.words import LANGUAGES
from trainzoo.settings import checked
from trainzoo.workflows.report import ReportRequest, Written, report


def _parser() -> Parser:
    parser = Parser("trainzoo report", "Write one report on the jobs below some folders.")

    def add(flag: str, parse: values.Parse, about: str, **options: Any) -> None:
        parser.add_argument(flag, type=lambda word: checked(parse, word, flag), help=about, **options)

    percent = values.number(0, 100)
    parser.add_argument("folders", nargs="*", type=Path, metavar="DIR", help="default: ./result")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="default: report.html, or stdout for other formats"
    )
    add(
        "--format", values.choice(*FORMATS, md="markdown"), f"{', '.join(FORMATS)}; else by the file's suffix"
    )
    add("--lang", values.choice(*LANGUAGES), " or ".join(LANGUAGES), default="en")
    add("--target", percent, "the accuracy to time each run to", metavar="PERCENT")
    parser.add_argument(
        "--expect", action="append", default=[], metavar="TEST", help="such as 'top1>=75'; may be repeated"
    )
    parser.add_argument("--baseline", type=Path, metavar="PATH", help="earlier jobs, or a report in JSON")
    for flag, default, unit, what in (
        ("--tolerance", ReportRequest.tolerance, "PERCENT", "speed"),
        ("--accuracy-tolerance", ReportRequest.accuracy_tolerance, "POINTS", "accuracy"),
    ):
        about = f"how far {what} may fall below the baseline; default {default:g}"
        add(flag, percent, about, default=default, metavar=unit)
    return parser


def _tell(written: Written) -> None:
    found = written.report
    lines = [f"Left out. {problem}" for problem in found.problems]
    names = {run.number: run.name for run in found.runs}
    for check in found.checks:
        if not check.passed and check.runs:
            runs = ", ".join(names[number] for number in check.runs)
            lines.append(f"Missed: {runs}: wanted {check.name} {check.wanted}, found {check.found_text}.")
    if found.checks:
        lines.append(f"Checks met: {sum(check.passed for check in found.checks)} of {len(found.checks)}.")
    for line in lines:
        print(line, file=sys.stderr)
    print(f"The report is in {written.path}\n" if written.path else written.text, end="")


def main(argv: list[str]) -> int:
    arguments = _parser().parse(argv)
    written = report(
        ReportRequest(
            folders=arguments.folders or [Path("result")],
            output=arguments.output,
            format=arguments.format,
            language=arguments.lang,
            target=arguments.target,
            expectations=arguments.expect,
            baseline=arguments.baseline,
            tolerance=arguments.tolerance,
            accuracy_tolerance=arguments.accuracy_tolerance,
        )
    )
    _tell(written)
    return 0 if all(check.passed for check in written.report.checks) else 1
