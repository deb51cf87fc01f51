"""Run in PyTorch's environment: mixtures of experts beside transformers' and peft's. Prints JSON."""

import json
import sys
from pathlib import Path

import against_transformers as common
import numpy as np
import torch
from safetensors.torch import load_file

from trainzoo.tasks.llm.batches import batch_of
from trainzoo.tasks.llm.samples import sequence_of

ROUTED = {"num_experts_per_tok": 2, "router_aux_loss_coef": 0.3, "initializer_range": 0.2}
GRANITE = {
    "embedding_multiplier": 3.0,
    "attention_multiplier": 0.1,
    "residual_multiplier": 0.4,
    "logits_scaling": 2.0,
}
ATTENTION = ["q_proj", "k_proj", "v_proj", "o_proj"]
TINY = {
    "mixtral": {**ROUTED, "num_local_experts": 4},
    "qwen3_moe": {**ROUTED, "num_experts": 64, "moe_intermediate_size": 8},
    "granitemoe": {**ROUTED, **GRANITE, "num_local_experts": 4, "tie_word_embeddings": True},
}


def their_losses(model, samples):
    """With the router's, and the router's alone."""
    batch = batch_of(samples)
    tokens, mask = torch.tensor(batch["tokens"]), torch.tensor(batch["attention"])
    labels = torch.full_like(tokens, -100)
    for row, (sequence,) in enumerate(samples):
        labels[row, : len(sequence)] = torch.tensor(np.where(sequence["trained"], sequence["id"], -100))
    found = model(input_ids=tokens, attention_mask=mask, labels=labels, output_router_logits=True)
    return found.loss, found.aux_loss


def gradients_as_saved(model, folder):
    """transformers joins the experts as it loads them, and parts them again as it saves."""
    for parameter in model.parameters():
        parameter.data = parameter.grad
    model.save_pretrained(folder)
    return load_file(folder / "model.safetensors")


def compare(kind, folder):
    rng, folder = np.random.RandomState(0), common.write_tiny(kind, folder, TINY[kind])
    engine, model = common.engine_for(folder), common.theirs(folder)
    found, samples = (
        common.inference(engine, model, rng.randint(5, 512, 30).tolist(), 8),
        common.random_samples(rng, 1),
    )
    batch = batch_of([*samples, [sequence_of([0], False)]])
    batch["valid"][-1] = 0
    engine.model.network.train()
    total, weight, scalars = engine.model.objective(engine.model.inputs(batch))
    loss, balance = their_losses(model, samples)
    (total / weight + loss).backward()
    found["losses"] = [
        [float(total / weight), float(loss)],
        [float(scalars["router_loss"] / weight), float(balance)],
    ]
    mine, theirs = (
        dict(engine.model.network.named_parameters()),
        gradients_as_saved(model, folder / "gradients"),
    )
    errors = sum((parameter.grad - theirs[name]).norm() ** 2 for name, parameter in mine.items())
    found["gradient"] = float((errors / sum(theirs[name].norm() ** 2 for name in mine)).sqrt())
    model = common.theirs(folder, engine := common.engine_for(folder, common.RANK), ATTENTION)
    found["lora"] = common.step_losses(
        engine, model, [samples] * 3, lambda own: their_losses(model, own)[0], 0.01
    )
    return found


if __name__ == "__main__":
    print(json.dumps({kind: compare(kind, Path(sys.argv[1], kind)) for kind in TINY}))
