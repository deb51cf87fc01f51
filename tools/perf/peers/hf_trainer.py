"""transformers' Trainer with dynamic padding, on sentences that were tokenised before."""

import sys
import tempfile
from pathlib import Path
from typing import Any

import transformers
from stopwatch import Stopwatch

if __name__ == "__main__":
    batch, skipped, steps = map(int, sys.argv[3:])
    rows = [line.split("\t") for line in Path(sys.argv[1]).read_text(encoding="utf-8").splitlines()[1:]]
    tokenizer, watch = (
        transformers.AutoTokenizer.from_pretrained(sys.argv[2]),
        Stopwatch(batch, skipped, steps),
    )
    tokens = tokenizer([text for text, _ in rows], truncation=True, max_length=128)["input_ids"]
    samples = [{"input_ids": ids, "labels": int(label)} for ids, (_, label) in zip(tokens, rows)]

    class Timer(transformers.TrainerCallback):
        def on_step_end(self, *arguments: Any, **options: Any) -> None:
            watch.step_done()

    with tempfile.TemporaryDirectory() as scratch:
        recipe = {
            "per_device_train_batch_size": batch,
            "max_steps": watch.total,
            "learning_rate": 2e-5,
            "weight_decay": 0.01,
        }
        quiet = {"save_strategy": "no", "report_to": [], "disable_tqdm": True, "use_cpu": True}
        trainer = transformers.Trainer(
            transformers.AutoModelForSequenceClassification.from_pretrained(sys.argv[2]),
            transformers.TrainingArguments(scratch, **recipe, **quiet),
            transformers.DataCollatorWithPadding(tokenizer),
            samples,
            callbacks=[Timer()],
        )
        trainer.remove_callback(transformers.PrinterCallback)
        trainer.train()
