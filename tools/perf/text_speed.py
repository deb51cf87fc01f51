#!/usr/bin/env python3
"""Tuning a BERT on SST-2 in PyTorch: trainzoo and transformers' Trainer with dynamic padding, taking turns."""

import argparse
import tempfile
from pathlib import Path

import harness

BATCH = 32


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sst2", type=Path, help="a folder with GLUE's train.tsv and dev.tsv")
    parser.add_argument("--repository", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--steps", type=int, default=30, help="timed steps a turn")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    harness.enter_core()

    from trainzoo.training.throughput import WARMUP_STEPS

    python = harness.python_with_trainer("cpu")

    def ours() -> float:
        flags = ["--weights", f"hf:{options.repository}", "--data-path", options.sst2, "--device", "cpu"]
        flags += ["-b", BATCH, "--max-steps", WARMUP_STEPS + options.steps]
        with tempfile.TemporaryDirectory() as job:
            return harness.train(Path(job), "bert_glue", *flags)["samples_per_second"]

    def trainer() -> float:
        argv = [python, harness.PEERS / "hf_trainer.py", options.sst2 / "train.tsv", options.repository]
        return float(harness.run([*argv, BATCH, WARMUP_STEPS, options.steps]).split()[-1])

    found = harness.take_turns({"trainzoo": ours, "Trainer with dynamic padding": trainer}, options.rounds)
    harness.show(f"{harness.machine()}; {options.repository}, batch {BATCH}, fp32", found, "samples/s")


if __name__ == "__main__":
    main()
