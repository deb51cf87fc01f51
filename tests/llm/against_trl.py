"""Run in PyTorch's environment: each method's loss and gradient beside TRL's, on one batch. Prints JSON."""

import json
import sys
from pathlib import Path

import against_transformers as common
import numpy as np
import torch
import transformers

from trainzoo.checkpoints.chat import parted
from trainzoo.engine import WEIGHTS
from trainzoo.tasks.llm import sample
from trainzoo.tasks.llm.batches import MISMATCHED, batch_of
from trainzoo.tasks.llm.samples import prompt_and_answer, sequence_of

sys.path.append(sys.argv[2])  # last, so that the environment's own packages stay in use

import datasets
import pyarrow
import trl
from trl.experimental import cpo, orpo

OPTIONS = {"use_cpu": True, "bf16": False, "report_to": [], "gradient_checkpointing": False}
SIDES = ("chosen", "rejected")
KTO = {"beta": 0.3, "desirable_weight": 1.5, "undesirable_weight": 0.7}


def dataset_of(rows):
    """A trainer needs one. Without a fingerprint it would be pickled, which fails with some releases of pyarrow."""
    return datasets.Dataset(pyarrow.Table.from_pylist(rows), fingerprint="rows")


def moved(folder, algorithm, **settings):
    """Ours and theirs, away from the reference."""
    engine, model = common.engine_for(folder, 0, algorithm, **settings), common.theirs(folder)
    torch.manual_seed(1)
    for name, parameter in model.named_parameters():
        parameter.data *= 0.9 + 0.02 * torch.randn_like(parameter)
        engine.write_state(WEIGHTS, {name: parameter.detach().numpy()})
    return engine, model


def compared(engine, batch, trainer, examples):
    total, weight, scalars = engine.model.objective(engine.model.inputs(batch))
    loss = trainer.compute_loss(trainer.model, trainer.data_collator(examples))
    (total / weight + loss).backward()
    error = common.gradient_difference(engine, trainer.model)
    return {
        "losses": [float(total / weight), float(loss)],
        "gradient": error,
        "kl": float(scalars.get("kl", 0)),
    }


def as_fields(pair):
    """As TRL's SimPO and ORPO tokenise a pair."""
    prompt = prompt_and_answer(pair[0])[0]["id"].tolist()
    fields = {"prompt_input_ids": prompt, "prompt_attention_mask": [1] * len(prompt)}
    for side, own in zip(SIDES, pair):
        fields[f"{side}_input_ids"], fields[f"{side}_attention_mask"] = own["id"].tolist(), [1] * len(own)
        fields[f"{side}_labels"] = np.where(own["trained"], own["id"], -100).tolist()
    return fields


def without_a_reference(folder, tokenizer, pairs):
    texts = dataset_of([{"prompt": "a", "chosen": " b", "rejected": " c"}])
    simpo = {"loss_type": "simpo", "cpo_alpha": 0, "beta": 2.0, "simpo_gamma": 1.0}
    for name, kind, config in (
        ("simpo", cpo.CPOTrainer, cpo.CPOConfig("scratch", **OPTIONS, **simpo)),
        ("orpo", orpo.ORPOTrainer, orpo.ORPOConfig("scratch", **OPTIONS)),
    ):
        engine, model = moved(folder, name)
        trainer = kind(model, config, train_dataset=texts, processing_class=tokenizer)
        yield name, compared(engine, batch_of(pairs), trainer, list(map(as_fields, pairs)))


def ids_of(sequence):
    return [part["id"].tolist() for part in prompt_and_answer(sequence)]


def dpo(folder, tokenizer, pairs):
    engine, model = moved(folder, "dpo")
    texts = dataset_of([{"prompt": "a", "chosen": " b", "rejected": " c"}])
    config = trl.DPOConfig("scratch", **OPTIONS)
    trainer = trl.DPOTrainer(
        model, common.theirs(folder), config, train_dataset=texts, processing_class=tokenizer
    )
    examples = [
        dict(zip(("prompt_ids", "chosen_ids", "rejected_ids"), [*ids_of(won), ids_of(lost)[1]]))
        for won, lost in pairs
    ]
    return compared(engine, batch_of(pairs), trainer, examples)


def kto(folder, tokenizer, pairs):
    """Each pair's second answer stands for another sample's."""
    engine, model = moved(folder, "kto", **{f"kto_{name}": value for name, value in KTO.items()})
    texts = dataset_of([{"prompt": "a", "completion": " b", "label": n > 0} for n in range(2)])
    config = trl.KTOConfig("scratch", **OPTIONS, **KTO)
    trainer = trl.KTOTrainer(
        model, common.theirs(folder), config, train_dataset=texts, processing_class=tokenizer
    )
    batch, are_bad = batch_of([pair[:1] for pair in pairs]), np.arange(len(pairs)) % 2
    batch.update({MISMATCHED + name: array for name, array in batch_of([pair[1:] for pair in pairs]).items()})
    keys = ("prompt_ids", "completion_ids", "KL_completion_ids", "label")
    examples = [
        dict(zip(keys, [*ids_of(own), ids_of(other)[1], not bad]))
        for (own, other), bad in zip(pairs, are_bad)
    ]
    return compared(engine, {**batch, "is_bad": are_bad.astype(np.float32)}, trainer, examples)


def random_pair(rng):
    prompt = rng.randint(5, 512, rng.randint(4, 12))
    sides = [np.concatenate([prompt, rng.randint(5, 512, rng.randint(3, 20))]) for _ in SIDES]
    return [sequence_of(own, np.arange(len(own)) >= len(prompt)) for own in sides]


if __name__ == "__main__":
    folder, rng = common.write_tiny("qwen3", Path(sys.argv[1])), np.random.RandomState(0)
    (folder / "tokenizer.json").write_text(parted(sample.tokenizer())[0])
    marks = dict.fromkeys(("eos_token", "pad_token"), sample.END)
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_file=str(folder / "tokenizer.json"), **marks)
    given = folder, tokenizer, [random_pair(rng) for _ in range(3)]
    print(json.dumps({**dict(without_a_reference(*given)), "dpo": dpo(*given), "kto": kto(*given)}))
