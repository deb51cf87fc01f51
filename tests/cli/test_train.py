"""Flags, dry runs and refusals. None of this may install a framework or start a rank."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file
from support import ROOT, run, write_class_folders

from trainzoo.cli.main import main
from trainzoo.devices import cpu

RESNET = ROOT / "cv/classification/resnet50/pytorch"


@pytest.fixture(autouse=True)
def _a_bare_24_gb_machine(tmp_path, monkeypatch):
    monkeypatch.setenv("TRAINZOO_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(cpu, "usable_memory", lambda: 24 << 30)
    monkeypatch.setattr(cpu, "has_bf16_units", lambda: False)
    yield
    assert not (tmp_path / "home/environments").exists()
    assert not (tmp_path / "result").exists()


@pytest.fixture
def dry(capsys):
    def described(flags, model="resnet50"):
        assert (
            main(["train", model, "--dry-run", "--device", "cpu", "--data-path", "/no/such", *flags.split()])
            == 0
        )
        out, err = capsys.readouterr()
        return json.loads(out) | {"stderr": err}

    return described


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--batchsize 4", "Unknown flag --batchsize. Did you mean --batch-size?"),
        ("--epoch 4", "Did you mean --epochs?"),
        ("-b 0", "-b must be a whole number of at least 1, not '0'"),
        ("--epochs -1", "--epochs must be a whole number of at least 1"),
        ("--lr fast", "--lr must be a number of at least 0, not 'fast'"),
        ("--lr nan", "--lr must be a number"),
        ("--lr", "expected one argument"),
        ("--opt lion", "one of sgd, rmsprop, adam, adamw"),
        ("--device-ids 0,0", "no id twice"),
        ("--device-ids 0,1 --cards 4", "names 2 cards, but the run needs 4"),
        ("--device tpu", "--device must be one of"),
        ("-f jax", "one of pytorch, paddlepaddle, tensorflow, mindspore"),
        ("--set dropuot=0.1", "Did you mean dropout?"),
        ("--set dropout=high", "--set dropout must be a number"),
        ("--data-path /no/such", "/no/such"),
        ("--weights /no/such.pth", "/no/such.pth"),
        ("--resume /no/such", "no such file or folder"),
        ("--resume .", "holds no checkpoint"),
        ("--test-only", "nothing to evaluate"),
        ("--pretrained", "lenet has no pretrained weights"),
        ("-b 4 --accumulate 8", "--accumulate 8 is more than the 4 samples"),
        ("--epochs 2 --start-epoch 2", "must be below the 2 epochs"),
        ("--cards 2 --sync-bn", "--sync-bn needs an accelerator"),
        ("-f tensorflow --use-zero", "--use-zero is not available in tensorflow"),
        ("-f mindspore --precision bf16", "mindspore has only fp16, fp32"),
        ("-f mindspore --model paddle:vgg11", "is not for mindspore"),
        ("--cards 16", "HOST_MASTER_ADDR"),
    ],
)
def test_refusal(flags, message, capsys):
    assert main(["train", "lenet", "--device", "cpu", *flags.split()]) == 2
    out, err = capsys.readouterr()
    assert message in err
    assert out == ""


def test_an_unknown_model_or_command_suggests_the_nearest(capsys):
    assert main(["train", "resnet5O"]) == main(["trian"]) == 2
    err = capsys.readouterr().err
    assert "Did you mean resnet50?" in err
    assert "Did you mean train?" in err


def test_weights_for_other_classes_are_not_scored(tmp_path, capsys):
    save_file({"fc3.weight": np.zeros((10, 84), np.float32)}, "ten.safetensors")
    data = write_class_folders(tmp_path / "data")
    flags = ["--device", "cpu", "--test-only", "--weights", "ten.safetensors", "--data-path", str(data)]
    assert main(["train", "lenet", *flags]) == 2
    assert "The weights score 10 classes, and data has 2" in capsys.readouterr().err


def test_the_recipe_s_batch_is_lowered_and_its_rate_scaled(dry):
    plan = dry("--cards 8 --amp")
    assert (plan["batch_size"], plan["precision"], plan["epochs"]) == (4, "fp32", 90)
    assert plan["lr"] == pytest.approx(0.1 * 32 / 256)
    assert plan["device_ids"] == list(range(8))
    assert "torchrun" in plan["commands"][0]
    assert "/no/such does not exist" in plan["stderr"]


def test_a_given_batch_and_rate_are_kept(dry):
    plan = dry("--cards 8 -b 64 --lr 0.3")
    assert (plan["batch_size"], plan["accumulate"], plan["lr"]) == (64, 16, 0.3)
    assert "Their gradients add up to the whole batch" in plan["stderr"]


def test_a_later_flag_wins_and_underscores_are_dashes(dry):
    plan = dry(
        "--cards 8 --amp --cards=2 --precision bf16 --max_steps=5 --opt FusedAdam --wd 1e-2", "RESNET50_hc"
    )
    assert [plan[key] for key in ("model", "cards", "precision", "max_steps")] == ["resnet50", 2, "bf16", 5]
    assert (plan["opt"], plan["weight_decay"], plan["lr"]) == ("adam", 0.01, 1e-3)


def test_a_shorter_run_has_a_shorter_warm_up(dry):
    assert dry("--epochs 10")["warmup_epochs"] == 2
    assert dry("--epochs 10 --warmup-epochs 4")["warmup_epochs"] == 4
    plan = dry("--total-steps 900")
    assert (plan["epochs"], plan["warmup_steps"]) == (None, 50)


def test_finetune_is_the_short_recipe(dry):
    plan = dry("--finetune")
    assert [plan[key] for key in ("epochs", "batch_size", "opt", "lr")] == [5, 16, "adamw", 3e-4]
    assert plan["head_lr"] == 5e-3
    for own_choice in ("--lr 0.01", "--opt sgd", "--model timm:convnext_tiny"):
        assert dry(f"--finetune {own_choice}")["head_lr"] is None


@pytest.mark.parametrize(
    "start", [["bash", RESNET / "scripts/amp_4cards.sh"], [sys.executable, RESNET / "train.py", "--cards=4"]]
)
def test_scripts_and_train_py_work_from_any_folder(start, tmp_path):
    path = f"{Path(sys.executable).parent}:/usr/bin:/bin"
    plan = json.loads(
        run([*start, "--dry-run", "--device", "cpu", "--data_path", "a b"], env={"PATH": path}).stdout
    )
    assert [plan[key] for key in ("model", "framework", "cards")] == ["resnet50", "pytorch", 4]
    assert plan["data_path"] == str(tmp_path / "a b")


def test_help_and_a_wrong_flag_need_only_the_standard_library():
    bare = [sys.executable, "-S", ROOT / "tools/trainzoo", "train"]
    assert "--max-steps" in run([*bare, "--help"]).stdout
    assert "Did you mean" in run([*bare, "lenet", "--epoks", "1"], status=2).stderr


def test_a_dry_run_loads_neither_numpy_nor_pillow():
    done = run([sys.executable, "-X", "importtime", ROOT / "tools/trainzoo", "train", "lenet", "--dry-run"])
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert loaded & {"yaml", "PIL", "numpy"} == {"yaml"}


@pytest.mark.parametrize("minor", [6, 7])
def test_an_old_python_is_refused_plainly(minor):
    candidates = [
        shutil.which(f"python3.{minor}"),
        *Path.home().glob(f".pyenv/versions/3.{minor}.*/bin/python"),
    ]
    working = [p for p in candidates if p and not subprocess.run([p, "-V"], capture_output=True).returncode]
    if not working:
        pytest.skip(f"there is no Python 3.{minor}")
    for entry in (["tools/trainzoo", "list"], ["cv/classification/lenet/pytorch/train_for_c2net.py"]):
        message = run([working[0], ROOT / entry[0], *entry[1:]], status=2).stderr
        assert message.startswith("trainzoo needs Python 3.8 or later, and ")
