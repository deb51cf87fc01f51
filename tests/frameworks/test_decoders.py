"""The Llama decoder gives transformers' logits and generations, and is tuned alike, in all its frameworks."""

import os
from pathlib import Path

import numpy as np
import pytest
from frameworks.decoder_scenarios import LONG, METHODS
from support import FRAMEWORKS, needs

from trainzoo import files
from trainzoo.checkpoints.sources import locate_weights
from trainzoo.launch.calls import call
from trainzoo.workflows.verify.ledger import relative_error

pytestmark = [needs("pytorch"), pytest.mark.slow]
WITH_A_DECODER = [name for name in FRAMEWORKS if name != "tensorflow"]
SIZES = {"vocab_size": 64, "hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 2}
SIZES |= {"num_attention_heads": 4, "num_key_value_heads": 2}
RANDOM = {
    "qwen3": {**SIZES, "model_type": "qwen3", "head_dim": 8, "tie_word_embeddings": False},
    "qwen2": {**SIZES, "model_type": "qwen2", "tie_word_embeddings": True},
}
COMPILED = {"compiled": "lora", "compiled dpo": "dpo, lora, recomputed", "compiled kto": "kto"}
SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(autouse=True)
def _helpers_on_the_path(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", f"{Path(__file__).parent}:{Path(__file__).parents[1]}")


def in_transformers(function, **arguments):
    return call("pytorch", f"transformers_reference:{function}", arguments, purposes=["text"])


@pytest.fixture
def seen(once):
    def save(folder):
        in_transformers("save_decoders", sources=RANDOM, folder=str(folder))

    def of(framework):
        weights = {name: str(once("decoders", save) / name / "model.safetensors") for name in RANDOM}

        def run(folder):
            found = call(framework, "decoder_scenarios:run", {"framework": framework, "weights": weights})
            files.write_json(folder / "found", found)

        return files.read_json(once(f"decoder-{framework}", run) / "found")

    return of


@pytest.mark.parametrize("framework", WITH_A_DECODER)
@pytest.mark.parametrize("kind", RANDOM)
def test_a_random_qwen_is_transformers(seen, framework, kind):
    found = seen(framework)[kind]
    print(f"{kind} {framework} {found}")
    assert found["largest"] < 1e-4
    assert found["greedy"][0] == found["greedy"][1]


@pytest.mark.parametrize(
    "framework", [pytest.param(n, marks=needs(n)) for n in ("paddlepaddle", "mindspore")]
)
def test_a_step_never_holds_a_layers_attention_scores(seen, framework):
    print(f"{framework} {seen(framework)['long'] >> 20} MiB")
    assert seen(framework)["long"] < SIZES["num_attention_heads"] * LONG**2 * 4


@pytest.mark.skipif(not os.environ.get("TRAINZOO_TEST_WEIGHTS"), reason="TRAINZOO_TEST_WEIGHTS is not set")
@pytest.mark.parametrize("framework", WITH_A_DECODER)
def test_smollm2_is_transformers(once, framework):
    folder = once("smol", lambda folder: in_transformers("save_decoder", source=SMOL, folder=str(folder)))
    given = {"weights": str(locate_weights(f"hf:{SMOL}")), "saved": str(folder / "out.npz")}
    found = call(framework, "decoder_scenarios:against_transformers", {"framework": framework, **given})
    print(f"SmolLM2 {framework} {found}")
    assert found["largest"] < 1e-4
    assert found["greedy"][0] == found["greedy"][1]


@pytest.mark.parametrize(
    ("framework", "method"),
    [
        pytest.param(framework, method, marks=needs(framework))
        for framework, methods in (("paddlepaddle", METHODS), ("mindspore", [*METHODS, *COMPILED]))
        for method in methods
    ],
)
def test_a_packed_step_is_pytorchs(seen, framework, method):
    found, expected = seen(framework)[method], seen("pytorch")[COMPILED.get(method, method)]
    assert found["greedy"] == expected["greedy"]
    for figure in ("loss", "evaluated"):
        assert found[figure] == pytest.approx(expected[figure], rel=1e-5)
    updates = [{name: np.array(each) for name, each in side["update"].items()} for side in (found, expected)]
    assert updates[0].keys() == updates[1].keys()
    assert relative_error(*updates) < 1e-4
