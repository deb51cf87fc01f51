"""Run in PyTorch's environment: our networks beside transformers' and peft's. Prints the differences as JSON."""

import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import peft
import torch
import transformers
from learners import REFERENCE, llm_learner

from trainzoo.checkpoints.sources import load_weights
from trainzoo.engine import WEIGHTS, EngineSpec, ModelConfig, OptimizerSpec, StepControl
from trainzoo.generation.sampling import Sampling
from trainzoo.generation.scheduler import Request, Scheduler
from trainzoo.networks import logprobs
from trainzoo.tasks.llm.batches import batch_of
from trainzoo.tasks.llm.samples import sequence_of
from trainzoo.training.initial_weights import draw_weights

SIZES = {"vocab_size": 512, "hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2}
SIZES.update(num_attention_heads=4, num_key_value_heads=2, initializer_range=0.2)
LLAMA3 = {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
TINY = {
    "llama": {"rope_scaling": {**LLAMA3, "original_max_position_embeddings": 32}, "mlp_bias": True},
    "qwen2": {"tie_word_embeddings": True},
    "qwen3": {"head_dim": 16},
    "gemma2": {"head_dim": 8, "sliding_window": 6, "attn_logit_softcapping": None},  # transformers' own runs
}
LR, RANK = 2e-4, 4


def write_tiny(kind, folder, options=None):
    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_config(
        transformers.AutoConfig.for_model(kind, **{**SIZES, **(options or TINY[kind])})
    )
    for parameter in model.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter) * (parameter.ndim == 1)
    model.to(torch.bfloat16).save_pretrained(folder)
    return folder


def engine_for(folder, rank=0, algorithm="supervised", **changes):
    weights = load_weights(folder / "model.safetensors")
    options = {name: weights.options[name] for name in ("config", "stored_type", "vocab_size")}
    config = ModelConfig(0, 3, 0, options, 1024, {"lora_rank": rank})
    spec = EngineSpec("trainzoo.zoo.nlp.llm.llama.pytorch.model", "llm", config, (0,), (1,))
    engine = llm_learner("pytorch", replace(spec, optimizer=OptimizerSpec("adamw")), algorithm, **changes)
    start = {
        **draw_weights(
            {n: t for n, t in engine.tensors.items() if ".lora_" in n and REFERENCE not in n}, {}, 0
        ),
        **weights.tensors,
    }
    engine.write_state(WEIGHTS, {name: start[name.replace(REFERENCE, "")] for name in engine.tensors})
    return engine


def theirs(folder, engine=None, targets="all-linear"):
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    if engine is None:
        return model
    rank = engine.model.network.lora_rank
    model = peft.get_peft_model(model, peft.LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=targets))
    adapter = engine.read_state(WEIGHTS, [name for name, info in engine.tensors.items() if info.trainable])
    peft.set_peft_model_state_dict(
        model, {f"base_model.model.{k}": torch.tensor(a) for k, a in adapter.items()}
    )
    return model


def nll(model, sequence):
    """Of one sequence alone, and its count of trained tokens."""
    tokens, trained = torch.tensor(sequence["id"].tolist())[None], torch.tensor(sequence["trained"].tolist())
    count, labels = int(trained[1:].sum()), torch.where(trained, tokens, -100)
    return model(input_ids=tokens, labels=labels).loss * count, count


def mean_nll(model, samples):
    sums, counts = zip(*(nll(model, sample[0]) for sample in samples))
    return sum(sums) / sum(counts)


def dpo_loss(model, reference, samples):
    gains = [[reference(side) - nll(model, side)[0] for side in pair] for pair in samples]
    return -torch.stack([torch.nn.functional.logsigmoid(0.1 * (won - lost)) for won, lost in gains]).mean()


def step_losses(engine, model, batches, loss_of, lr=LR):
    optimizer = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], lr, weight_decay=0)
    found = []
    for samples in batches:
        loss = loss_of(samples)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        found.append([float(engine.step([batch_of(samples)], StepControl(lr))["loss"]), loss.item()])
    return found


def inference(engine, model, prompt, count):
    tokens = torch.tensor([prompt])
    with torch.no_grad():
        error = (
            (engine.model.inference_network()(tokens, torch.ones_like(tokens)) - model(tokens).logits)
            .abs()
            .max()
        )
    with engine.model.inference_network().generating() as decoder:
        (mine,) = Scheduler(decoder).complete([Request(prompt, (), Sampling(count))])
    options = {"max_new_tokens": count, "do_sample": False, "eos_token_id": None}
    expected = model.generate(tokens, attention_mask=torch.ones_like(tokens), **options)[0, len(prompt) :]
    return {"logits": float(error), "generations": [mine, expected.tolist()]}


def gradient_difference(engine, model):
    """As relative L2. It clears both sides' gradients."""
    mine = dict(engine.model.network.named_parameters())
    errors = [(mine[name].grad - p.grad).norm() ** 2 for name, p in model.named_parameters()]
    error = (sum(errors) / sum(p.grad.norm() ** 2 for p in model.parameters())).sqrt()
    engine.model.network.zero_grad()
    model.zero_grad()
    return float(error)


def gradient_error(engine, model, samples):
    """Packed, against each sample alone."""
    total, weight, _ = engine.model.objective(engine.model.inputs(batch_of(samples)))
    (total / weight).backward()
    mean_nll(model, samples).backward()
    return gradient_difference(engine, model)


def random_samples(rng, sides):
    def sequence():
        tokens = rng.randint(5, 512, rng.randint(8, 40))
        return sequence_of(tokens, np.arange(len(tokens)) >= 5)

    return [[sequence() for _ in range(sides)] for _ in range(3)]


def compare_tiny(kind, folder):
    rng, write = np.random.RandomState(0), write_tiny(kind, folder)
    engine, model = engine_for(write), theirs(write)
    found = inference(engine, model, rng.randint(5, 512, 30).tolist(), 8)
    found["gradient"] = gradient_error(engine, model, random_samples(rng, 1))
    model = theirs(folder, engine := engine_for(folder, RANK))
    batches = [random_samples(rng, 1)] * 4
    found["lora"] = step_losses(engine, model, batches, lambda samples: mean_nll(model, samples), 0.01)
    start, pairs = theirs(folder).requires_grad_(False), [random_samples(rng, 2)] * 3
    for name, rank in (("dpo", 0), ("dpo_lora", RANK)):
        engine = engine_for(folder, rank, "dpo")
        tuned = theirs(folder, engine if rank else None)
        found[name] = step_losses(
            engine,
            tuned,
            pairs,
            lambda samples, own=tuned: dpo_loss(own, lambda side: nll(start, side)[0], samples),
        )
    return found


if __name__ == "__main__":
    logprobs.LOGITS_AT_A_TIME["cpu"] = 512 * 20  # several parts
    print(json.dumps({kind: compare_tiny(kind, Path(sys.argv[1], kind)) for kind in TINY}))
