"""These run only where there is a real NVIDIA card."""

import pytest
import support

from trainzoo import catalog, devices

CARDS = devices.vendor("nvidia").cards()
pytestmark = [support.needs("pytorch"), pytest.mark.skipif(not CARDS, reason="needs an NVIDIA card")]


def train(job, *flags, **options):
    command = ["train", "lenet", "-f", "pytorch", "--device", "cuda", "--output-dir", job, "--print-freq", 1]
    return support.trainzoo(*command, *flags, **options)


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_mixed_precision_learns_the_digits(precision):
    done = train("job", "--precision", precision, status=None)
    if done.returncode == 2 and "has no bf16" in done.stderr:
        pytest.skip("this card has no bf16")
    assert done.returncode == 0, done.stderr
    result = support.result("job")
    assert (result["device"], result["precision"]) == ("cuda", precision)
    assert result["eval"]["top1"] > 85


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_a_resumed_run_follows_the_unbroken_one(precision):
    flags = ["--precision", precision, "--opt", "adamw", "--lr", 0.001, "--ema"]
    train("whole", *flags, "--max-steps", 12)
    train("parts", *flags, "--max-steps", 6)
    train("parts", *flags, "--max-steps", 12, "--resume", "parts")
    # Not bit for bit: cuDNN picks its algorithms by timing them.
    assert support.losses("parts") == pytest.approx(support.losses("whole"), rel=5e-3)


@pytest.mark.skipif(len(CARDS) < 2, reason="needs two NVIDIA cards")
def test_two_cards_give_the_losses_of_one():
    train("one", "-b", 32, "--max-steps", 6)
    train("two", "-b", 16, "--max-steps", 6, "--cards", 2)
    assert support.losses("two") == pytest.approx(support.losses("one"), rel=1e-3)


def assert_follows_the_plain_path(fast_paths, *flags, tolerance=5e-3):
    flags = [*flags, "--max-steps", 16]
    train("plain", *flags, "--fast-paths", "off")
    train("fast", *flags, "--fast-paths", fast_paths)
    assert support.result("fast")["fast_paths"] == fast_paths.split(",")
    assert support.losses("fast") == pytest.approx(support.losses("plain"), rel=tolerance)


@pytest.mark.parametrize(
    ("fast_paths", "flags"),
    [
        ("compile", ""),
        ("cuda_graph", "--opt rmsprop --lr 1e-4 --accumulate 2"),
        ("cuda_graph", "--precision fp16 --clip-grad 1"),
        ("compile,cuda_graph", "--amp --opt adamw --lr 1e-3 --ema 0.9"),
    ],
)
def test_a_fast_step_follows_the_plain_one_with_dropout_and_a_changing_rate(fast_paths, flags):
    assert_follows_the_plain_path(fast_paths, "--set", "dropout=0.3", "--warmup-steps", 8, *flags.split())


@pytest.mark.skipif(len(CARDS) < 2, reason="needs two NVIDIA cards")
def test_two_cards_replay_their_collectives():
    assert_follows_the_plain_path("compile,cuda_graph", "--cards", 2)


@pytest.mark.parametrize("flags", [[], ["--cache-dataset"]])
def test_nvjpeg_and_the_kernel_give_the_cpu_s_crops(tmp_path, flags):
    photos = support.write_class_folders(tmp_path / "photos", train=60, size=(90, 120))
    (photos / "train/dark/1.jpg").write_bytes((photos / "train/dark/1.jpg").read_bytes()[:-900])
    data = ["--data-path", photos, "--augment", "crop_flip", "-b", 8, *flags]
    assert_follows_the_plain_path("cuda_graph,gpu_decode", *data, tolerance=2e-2)
    assert support.result("fast")["skipped_samples"] == 1


@pytest.mark.parametrize("model", ["bert_glue", "gpt2"])
def test_a_transformer_learns_compiled_and_captured(model):
    flags = ["--device", "cuda", "--amp", "--fast-paths", "compile,cuda_graph", "--output-dir", "job"]
    support.trainzoo("train", model, "-f", "pytorch", *flags)
    card = catalog.find_card(model)
    assert card.task_spec.main_metric.is_better(support.result("job")["best_metric"], card.threshold)


def test_a_compiled_evaluation_gives_the_run_s_own_loss():
    train("job", "--max-steps", 8)
    train("scored", "--test-only", "--resume", "job", "--compile")
    assert support.result("scored")["fast_paths"] == ["compile"]
    assert support.result("scored")["eval"]["loss"] == pytest.approx(
        support.result("job")["eval"]["loss"], rel=1e-3
    )


@pytest.mark.parametrize("model", ["lenet", "resnet50"])
def test_verify_finds_the_card_equal_to_the_cpu(model):
    assert support.trainzoo("verify", model, "-f", "pytorch", "--device", "cuda", status=None).returncode == 0
