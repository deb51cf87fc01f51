"""trainzoo export"""

from __future__ import annotations

from pathlib import Path

from trainzoo.cli.parser import Parser
from trainzoo.workflows.trained import TARGETS, export, open_trained

USES = {"predict.py": "predict.py runs it as it is", "Modelfile": "llama.cpp and Ollama load it"}


def main(argv: list[str]) -> int:
    parser = Parser("trainzoo export", "Write a trained network in a form that loads without trainzoo.")
    parser.add_job(runs=False)
    parser.add_argument("--to", required=True, choices=TARGETS)
    parser.add_argument("--output-dir", type=Path, help="else export/<format> in the job folder")
    arguments = parser.parse(argv)
    trained = open_trained(arguments.job)
    folder = arguments.output_dir or trained.folder / "export" / arguments.to
    if checked := export(trained, arguments.to, folder):
        print(checked)
    names = sorted(path.name for path in folder.iterdir())
    use = next((use for name, use in USES.items() if name in names), "load.py shows its use")
    print(f"Wrote to {folder}: {', '.join(names)}. {use}.")
    return 0
