"""transformers' Trainer, compiled, on BERT-Base or GPT-2 and full blocks of random tokens."""

import sys
import tempfile
from typing import Any

import torch
import transformers
from stopwatch import Stopwatch

MASKED_SHARE = 0.15

if __name__ == "__main__":
    model, device, precision = sys.argv[1:4]
    batch, skipped, steps, length = map(int, sys.argv[4:])
    if model == "gpt2":
        network = transformers.GPT2LMHeadModel(transformers.GPT2Config(use_cache=False))
    else:
        network = transformers.BertForMaskedLM(transformers.BertConfig())
    tokens, watch = torch.randint(5, network.config.vocab_size, (length,)), Stopwatch(batch, skipped, steps)
    labels = tokens if model == "gpt2" else tokens.masked_fill(torch.rand(length) > MASKED_SHARE, -100)

    class Timer(transformers.TrainerCallback):
        def on_step_end(self, *arguments: Any, **options: Any) -> None:
            watch.step_done(lambda: next(network.parameters()).flatten()[0].item())

    with tempfile.TemporaryDirectory() as scratch:
        recipe = {"per_device_train_batch_size": batch, "max_steps": watch.total, "weight_decay": 0.01}
        speed = {
            precision: True,
            "torch_compile": True,
            "optim": "adamw_torch_fused",
            "logging_nan_inf_filter": False,
        }
        quiet = {"save_strategy": "no", "report_to": [], "disable_tqdm": True, "use_cpu": device == "cpu"}
        trainer = transformers.Trainer(
            network,
            transformers.TrainingArguments(scratch, **recipe, **speed, **quiet),
            train_dataset=[{"input_ids": tokens, "labels": labels}] * (batch * watch.total),
            callbacks=[Timer()],
        )
        trainer.remove_callback(transformers.PrinterCallback)
        trainer.train()
