"""T5 and Whisper outside PyTorch, against transformers' own networks and its `generate`."""

import pytest
from support import FRAMEWORKS, losses, needs, result, slow_but_for_the_first, train

OTHERS = [name for name in FRAMEWORKS if name != "pytorch"]
pytestmark = [needs("pytorch"), pytest.mark.skipif(not OTHERS, reason="needs a second framework")]
# Half trained, so that texts end at many lengths and a wider search finds others.
HALF_TRAINED = {
    "t5": ("--max-steps", 30, "--set", "feed_forward_proj=gated-gelu"),
    "whisper": ("--max-steps", 30),
}


@pytest.fixture
def in_pytorch(once):
    def of(model):
        def make(root):
            train(root / "1", *HALF_TRAINED[model], model=model)
            train(root / "3", "--test-only", "--weights", root / "1", "--num-beams", 3, model=model)

        return once(f"half-trained {model}", make)

    return of


@pytest.mark.parametrize(
    ("model", "beams", "framework"),
    slow_but_for_the_first(
        [
            pytest.param(model, beams, framework)
            for model, beams in (("t5", 3), ("whisper", 1))
            for framework in OTHERS or ["none"]
        ]
    ),
)
def test_it_generates_what_transformers_does(in_pytorch, model, beams, framework):
    jobs = in_pytorch(model)
    assert result(jobs / "1")["eval"] != pytest.approx(result(jobs / "3")["eval"], rel=1e-4)
    flags = ("--test-only", "--weights", jobs / "1", "--num-beams", beams, "--eval-batch-size", 50)
    found = train("job", *flags, model=model, framework=framework)
    assert found["eval"] == pytest.approx(result(jobs / str(beams))["eval"], rel=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("model", ["t5", "whisper"])
@pytest.mark.parametrize(
    ("framework", "flags"),
    [
        pytest.param(
            "mindspore", ("--precision", "fp16", "--loss-scale", 64, "--compile"), marks=needs("mindspore")
        ),
        pytest.param("tensorflow", ("--precision", "fp16", "--loss-scale", 64), marks=needs("tensorflow")),
        pytest.param("paddlepaddle", ("--recompute",), marks=needs("paddlepaddle")),
    ],
    ids=lambda each: each if isinstance(each, str) else " ".join(map(str, each)),
)
def test_it_takes_pytorch_s_steps_in_the_ways_that_cards_run_it(in_pytorch, model, framework, flags):
    start = ("--weights", in_pytorch(model) / "1", "--max-steps", 2, "--print-freq", 1)
    train("plain", *start, model=model)
    train("job", *start, *flags, model=model, framework=framework)
    assert losses("job") == pytest.approx(losses("plain"), rel=1e-2)
