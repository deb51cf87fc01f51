"""Choosing, proving and giving up fast paths, through the command line. Cards are stand-ins."""

import os
import subprocess
from pathlib import Path

import pytest
import support
from PIL import Image
from released.runs import train_words

from trainzoo import tasks
from trainzoo.frameworks.profile import free_ports
from trainzoo.launch import fast_paths
from trainzoo.settings import Settings
from trainzoo.tasks.modalities import Modality
from trainzoo.training.throughput import Meter

pytorch = support.needs("pytorch")
# Long enough for every fast path, and ended by the first evaluation, after six steps.
FLAGS = ["-b", 4, "--total-steps", 2000, "--acc-thresh", 0, "--warmup-steps", 4, "--print-freq", 1, "-j", 0]
FLAGS += ["--image-size", 12, "--set", "dropout=0.3", "--ema", 0.9]
FAULTY = """

import ctypes
import os
import pathlib

import torch

sound_build, FAULT = build, os.environ.get("FAULT")


@torch.compiler.assume_constant_result
def spoil():
    if FAULT == "raises":
        raise ArithmeticError("planted")
    return 1.5 if FAULT == "miscomputes" else ctypes.string_at(0) if FAULT == "crashes" else 1.0


class Faulty(torch.nn.Module):
    def forward(self, logits):
        if torch.compiler.is_compiling() and not self.training:
            return logits * spoil()
        if torch.compiler.is_compiling():
            return logits.detach() + (logits - logits.detach()) * spoil()  # only the gradient is wrong
        if FAULT == "waits" and os.environ.get("RANK", "1") == "1":
            logits.sum().item()
        if FAULT == "crashes late" and not self.training and not pathlib.Path("crashed").exists():
            pathlib.Path("crashed").touch()
            ctypes.string_at(0)
        return logits


def build(config):
    network = sound_build(config)
    network.faulty = Faulty()
    network.fc3.register_forward_hook(lambda layer, inputs, logits: network.faulty(logits))
    return network
"""


@pytest.fixture
def data(once):
    return once("fast-path-data", support.write_class_folders)


@pytest.fixture
def faulty(tmp_path):
    folder = support.private_lenet(tmp_path, "faulty")
    with (folder / "pytorch/model.py").open("a") as file:
        file.write(FAULTY)
    return folder


@pytest.fixture
def plain(once, data):
    """The job folder of a CPU's run with these flags."""

    def run(*flags, framework="pytorch"):
        def make(folder):
            support.train(folder / "job", *FLAGS, "--data-path", data, *flags, framework=framework)

        return once(f"plain-{framework}{''.join(map(str, flags))}".replace("/", "-"), make) / "job"

    return run


@pytest.fixture
def on_card(stand_in, data):
    def run(model, *flags, fault="", machine=(), **options):
        words = ["train", model, "-f", "pytorch", "--output-dir", "job", *FLAGS, "--data-path", data, *flags]
        return support.trainzoo(*words, env={**stand_in(*machine), "FAULT": fault}, **options)

    return run


def notices_about(words):
    return [notice for notice in support.result("job")["notices"] if words in notice]


def assert_follows(job, tolerance=1e-5):
    assert support.losses("job") == pytest.approx(support.losses(job), rel=tolerance)
    assert len(support.losses(job)) >= 3
    assert support.result("job")["eval"] == pytest.approx(support.result(job)["eval"], rel=10 * tolerance)


@pytorch
@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "lost", "cause"),
    [
        ("miscomputes", "compile", "its momentum is 50.00% from the plain path's"),
        ("raises", "compile", "planted"),
        ("crashes", "compile", "rank 0 crashed (Segmentation fault)"),
        ("waits", "cuda_graph", "not permitted when stream is capturing"),
    ],
)
def test_a_faulty_path_is_given_up_with_one_notice(on_card, faulty, plain, fault, lost, cause):
    console = on_card(faulty, *["--no-compile"] * (fault == "waits"), fault=fault).stdout
    result = support.result("job")
    assert (result["status"], result["fast_paths"]) == ("finished", ["cuda_graph"] * (lost == "compile"))
    [notice] = notices_about("fast path")
    assert notice.startswith(f"Going on without the fast path {lost}: ")
    assert cause in notice
    assert console.count("Notice: Going on") == 1
    assert len(set(result["notices"])) == len(result["notices"])
    assert_follows(plain())


@pytorch
def test_a_named_path_that_fails_is_refused(on_card, faulty):
    message = on_card(faulty, "--fast-paths", "cuda_graph", fault="waits", status=2).stderr
    assert message.startswith("The fast path cuda_graph cannot run: RuntimeError: operation not permitted")
    assert not list(Path("job").glob("*/*.safetensors"))


@pytorch
@pytest.mark.slow
def test_a_crash_after_the_proofs_goes_on_from_the_last_checkpoint(on_card, faulty, plain):
    on_card(faulty, "--no-compile", "--save-every", 4, fault="crashes late")
    [notice] = notices_about("Going on")
    assert notice.startswith("Going on from the last checkpoint without cuda_graph")
    assert (support.result("job")["fast_paths"], support.result("job")["untimed_warmup_steps"]) == ([], 2)
    assert_follows(plain())


@pytorch
def test_a_proof_leaves_no_trace_in_a_new_or_a_resumed_run(on_card, plain):
    flags = ["--opt", "adamw", "--lr", 0.001, "--acc-thresh", 100, "--max-steps", 4]
    on_card("lenet", *flags, "--fast-paths", "cuda_graph", "--max-steps", 2)
    on_card("lenet", *flags, "--resume", "job")
    result, expected = support.result("job"), plain(*flags)
    assert (result["fast_paths"], result["compile_seconds"] > 0) == (["cuda_graph"], True)
    assert_follows(expected)
    for name, array in support.state(expected).items():
        assert support.state("job")[name] == pytest.approx(array, rel=1e-3, abs=1e-6), name


@pytorch
@pytest.mark.slow
def test_two_ranks_replay_their_collectives(on_card, plain, tmp_path):
    on_card("lenet", "--cards", 2, "--fast-paths", "cuda_graph", "--accumulate", 2, machine=("ascend", "npu"))
    assert support.result("job")["fast_paths"] == ["cuda_graph"]
    assert (tmp_path / "1.jsonl").read_text().count('["NPUGraph"') == 1
    assert_follows(plain("--cards", 2, "--accumulate", 2))


@pytorch
@pytest.mark.slow
def test_all_hosts_start_again_when_a_path_fails_on_one(stand_in, data, faulty, plain):
    words = [*support.TRAINZOO, "train", faulty, "-f", "pytorch", "--output-dir", "job", "--no-compile"]
    words += [*FLAGS, "--data-path", data, "--accumulate", 2, "--cards", 2]
    meeting = {"HOST_MASTER_ADDR": "127.0.0.1", "HOST_MASTER_PORT": str(free_ports(1)[0]), "HOST_NNODES": "2"}
    env = {**os.environ, **stand_in("ascend", "npu"), **meeting, "FAULT": "waits"}
    with subprocess.Popen(list(map(str, words)), env={**env, "HOST_NODE_RANK": "1"}) as second:
        try:
            support.run(words, env={**env, "HOST_NODE_RANK": 0})
            assert second.wait(support.PATIENCE_SECONDS) == 0
        finally:
            second.kill()
    [notice] = notices_about("fast path")
    assert "cuda_graph: RuntimeError: operation not permitted" in notice
    assert_follows(plain("--cards", 2, "--accumulate", 2))


@pytorch
@pytest.mark.slow
def test_each_length_of_text_has_a_graph_and_its_capture_is_not_timed(stand_in, tmp_path):
    lines = [f"{'good ' * (1 + 9 * (number % 4))}\t{number % 2}\n" for number in range(40)]
    Path("train.tsv").write_text("sentence\tlabel\n" + "".join(lines))
    words = train_words("text_classification", "pytorch", "job")
    words += ["--max-length", 32, "--set", "max_position_embeddings=32"]
    words += ["--data-path", "train.tsv", "--max-steps", 16, "--print-freq", 4]
    support.trainzoo(*words, "--output-dir", "plain")
    support.trainzoo(*words, "--device", "cuda", "--fast-paths", "cuda_graph", env=stand_in())
    graphs = (tmp_path / "0.jsonl").read_text().count('["CUDAGraph"')
    result = support.result("job")
    assert graphs > 1
    assert 2 * (graphs - 1) <= result["untimed_warmup_steps"] == 16 - result["timed_steps"]
    assert_follows("plain", 1e-4)


@pytorch
@pytest.mark.parametrize("more", [["-j", 1], ["--cache-dataset"]])
@pytest.mark.slow
def test_the_card_cuts_the_cpu_s_crops_and_skips_the_same_files(on_card, tmp_path, more):
    photos = support.write_class_folders(tmp_path / "photos", train=10, val=45, size=(24, 20))
    Image.open(photos / "train/dark/0.jpg").save(photos / "train/dark/0.jpg", "PNG")
    (photos / "train/dark/1.jpg").write_bytes((photos / "train/dark/1.jpg").read_bytes()[:-150])
    flags = ["--data-path", photos, "--augment", "crop_flip", *more]
    support.train("plain", *FLAGS, *flags)
    on_card("lenet", *flags, "--fast-paths", "gpu_decode,cuda_graph")
    result = support.result("job")
    assert (result["fast_paths"], result["skipped_samples"]) == (["cuda_graph", "gpu_decode"], 1)
    assert_follows("plain", 1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("framework", support.FRAMEWORKS)
def test_each_framework_s_compiler_gives_the_plain_losses(data, plain, framework):
    same_masks = ["--set", "dropout=0"] * (framework == "tensorflow")
    found = support.train("job", *FLAGS, *same_masks, "--data-path", data, "--compile", framework=framework)
    assert (found["fast_paths"], found["settings"]["compile"]) == (["compile"], True)
    assert 0 < found["compile_seconds"] < found["seconds"] - found["train_seconds"]
    assert support.result(plain(*same_masks, framework=framework))["fast_paths"] == []
    assert_follows(plain(*same_masks, framework=framework))


@pytorch
@pytest.mark.slow
def test_an_evaluation_is_compiled_on_request_and_proves_itself(data, faulty):
    trained = support.train("trained", *FLAGS, "--data-path", data, model=faulty)
    words = ["train", faulty, "--test-only", "--resume", "trained", "--compile", "--output-dir"]
    support.trainzoo(*words, "job")
    found = support.result("job")
    assert (found["fast_paths"], found["compile_seconds"] > 0) == (["compile"], True)
    assert found["eval"] == pytest.approx(trained["eval"], rel=1e-5)
    assert (
        "its output is 50.00% from"
        in support.trainzoo(*words, "no", env={"FAULT": "miscomputes"}, status=2).stderr
    )


@pytest.mark.parametrize(
    ("framework", "before", "given", "kept", "idle"),
    [
        ("pytorch", {"compile": True}, {}, [], ""),
        ("pytorch", {"fast_paths": "compile,cuda_graph"}, {}, [], ""),
        ("pytorch", {}, {"compile": True}, ["compile"], ""),
        ("pytorch", {}, {"fast_paths": "compile,cuda_graph"}, ["compile"], "cuda_graph."),
        ("pytorch", {"shard": True}, {"compile": True}, [], "compile."),
        ("tensorflow", {}, {"compile": True}, [], "compile."),
    ],
)
def test_an_evaluation_keeps_only_a_compile_that_was_asked_of_it(framework, before, given, kept, idle):
    notices, settings = [], Settings("resnet50", framework, mode="evaluate", **before, **given)
    assert fast_paths.for_mode(settings, given, notices).named_fast_paths == kept
    assert "".join(notices).rpartition(" ")[2] == idle


@support.needs("tensorflow")
@pytest.mark.slow
def test_xla_is_not_refused_for_drawing_other_masks(data):
    found = support.train("job", *FLAGS, "--data-path", data, "--compile", framework="tensorflow")
    assert found["fast_paths"] == ["compile"]


@pytest.mark.parametrize(
    ("framework", "vendor", "steps", "changes", "expected"),
    [
        ("pytorch", "nvidia", 2000, {}, "compile cuda_graph gpu_decode"),
        ("pytorch", "nvidia", 1999, {}, "cuda_graph gpu_decode"),
        ("pytorch", "nvidia", 99, {}, ""),
        ("pytorch", "nvidia", 99, {"compile": True}, "compile"),
        ("pytorch", "nvidia", 2000, {"auto_compile": False, "mixup": 0.2}, "cuda_graph"),
        ("pytorch", "nvidia", 2000, {"fast_paths": "off"}, ""),
        ("pytorch", "nvidia", 2000, {"fast_paths": "gpu_decode"}, "gpu_decode"),
        ("pytorch", "nvidia", 2000, {"mode": "evaluate"}, "compile"),
        ("pytorch", "nvidia", 1999, {"mode": "evaluate"}, ""),
        ("mindspore", "ascend", 2000, {"mode": "evaluate"}, ""),
        ("pytorch", "iluvatar", 2000, {}, "compile cuda_graph"),
        ("pytorch", "cpu", 2000, {}, ""),
        ("tensorflow", "nvidia", 2000, {}, "compile"),
        ("mindspore", "ascend", 5, {}, "compile"),
    ],
)
def test_auto_takes_what_suits(framework, vendor, steps, changes, expected):
    settings = Settings("resnet50", framework, **changes)
    assert fast_paths.choose(settings, tasks.task("classification"), vendor, steps) == expected.split()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (
            ["--fast-paths", "graphs"],
            "--fast-paths must be auto, off, or some of compile,cuda_graph,gpu_decode",
        ),
        (["--fast-paths", "off,compile"], "--fast-paths must be"),
        (["--fast-paths", "off", "--compile"], "--compile contradicts --fast-paths off"),
        (
            ["--fast-paths", "CUDA-Graph", "--device", "cpu"],
            "cuda_graph cannot run: it is not for CPU devices",
        ),
        (["--fast-paths", "cuda_graph", "-f", "tensorflow"], "tensorflow does not have it"),
        (["--fast-paths", "gpu_decode", "--augment", "crop_flip", "--mixup"], "--mixup runs on the CPU"),
        (["--precision", "tf32", "--device", "cpu"], "--precision tf32: on the CPU"),
    ],
)
def test_what_cannot_be_obeyed_is_refused_before_the_start(write_tools, flags, message):
    path = {"PATH": f"{write_tools('nvidia')}:{os.environ['PATH']}"}
    assert message in support.refusal("train", "lenet", "--dry-run", *flags, env=path)


@pytorch
@pytest.mark.parametrize(("asked", "precision"), [("fp32", "fp32"), ("amp", "bf16"), ("tf32", "tf32")])
@pytest.mark.slow
def test_only_fp32_forbids_tf32(on_card, faulty, asked, precision):
    seen = "[torch.backends.cudnn.allow_tf32, torch.backends.cuda.matmul.allow_tf32, "
    seen += "'NVIDIA_TF32_OVERRIDE' not in os.environ]"
    support.edit(
        faulty / "pytorch/model.py", "    return network\n", f"    print({seen})\n    return network\n"
    )
    on_card(faulty, "--precision", asked, "--fast-paths", "off", "--max-steps", 1)
    assert str([asked != "fp32"] * 3) in Path("job/train_0.log").read_text()
    assert support.result("job")["precision"] == precision


def test_a_step_that_compiled_is_left_out_of_the_speed(monkeypatch):
    clock = iter([0, 1, 1, 2, 2, 3, 3, 5, 5, 55, 55, 57, 57])
    monkeypatch.setattr("time.perf_counter", lambda: next(clock))
    meter = Meter(global_batch=10, steps_to_run=6, modality=Modality())
    meter.resume()
    for step in range(6):
        meter.count_step(0)
        meter.lap(compiled=step == 4)
    monkeypatch.undo()
    assert (meter.summary()["samples_per_second"], meter.compile_seconds) == (5, 50)
