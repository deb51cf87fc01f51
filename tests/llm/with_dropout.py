"""Run in PyTorch's environment: two training passes of networks with dropout, before any update. Prints JSON."""

import json

import numpy as np
import torch
import transformers
from learners import REFERENCE, llm_learner

from trainzoo.engine import WEIGHTS, EngineSpec, ModelConfig, StepControl
from trainzoo.tasks.llm.batches import batch_of
from trainzoo.tasks.llm.samples import sequence_of

SIZES = {"vocab_size": 64, "hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
KINDS = {
    "gpt2": {},  # layers
    "opt": {"ffn_dim": 48, "word_embed_proj_dim": 32, "layerdrop": 0.3},  # a function, and LayerDrop
    "llama": {"intermediate_size": 48, "attention_dropout": 0.5},  # within attention
}


def losses(kind, rank, sides):
    config = transformers.AutoConfig.for_model(kind, **SIZES, **KINDS[kind]).to_json_string(use_diff=False)
    own = ModelConfig(0, 3, 0, {"config": config}, 64, {"lora_rank": rank})
    spec = EngineSpec("trainzoo.zoo.nlp.llm.llama.pytorch.model", "llm", own, (0,), (1,))
    learner = llm_learner("pytorch", spec, "dpo" if sides == 2 else "supervised")
    for name, info in learner.tensors.items():
        rng = np.random.RandomState(len(name.replace(REFERENCE, "")))
        learner.write_state(WEIGHTS, {name: rng.normal(0, 0.3, info.shape).astype(np.float32)})
    batch = batch_of(sequence_of(np.random.RandomState(0).randint(5, 64, (3, sides, 20))))
    if sides == 2:  # while the model is in training mode, its copy is not
        tokens, copy = torch.tensor(batch["tokens"][:, 0]), learner.networks["reference"]
        assert torch.equal(copy(tokens, tokens > 0), copy(tokens, tokens > 0))
        assert learner.model.network.training
    return [float(learner.step([batch], StepControl(0, seed))["loss"]) for seed in range(2)]


if __name__ == "__main__":
    runs = {"sft": (0, 1), "dpo": (0, 2), "dpo_lora": (4, 2)}
    print(json.dumps({kind: {name: losses(kind, *run) for name, run in runs.items()} for kind in KINDS}))
