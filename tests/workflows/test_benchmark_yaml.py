"""What flags and YAML files mean, as --dry-run shows it."""

import json
from pathlib import Path

import pytest
from support import ROOT, one_model_a_task

from trainzoo import catalog, devices
from trainzoo.cli.main import main
from trainzoo.devices.base import Device
from trainzoo.workflows.benchmark import keys, shipped

AS_SAVED = """\
# 基准测试
tensorflow_config:
    data_url: /data/records/
    batch_size: 16
    epoches: 2
    max_train_steps: 300
    iterations_per_loop: 50
    mpirun_ip: 127.0.0.2:4,127.0.0.3:2
    docker_image: 12:30

pytorch_config:
    #总和
    batch_size: 64
    lr: 2e-1\x20\x20
    ckpt_path: /gone/model_best.pth.tar

mindspore_config:
    batch_size: 64
    pre_trained: None
    mode: train
    device_group_1p: 7
    device_group_1p: 2 3
    device_group_1p: 4 5 6 7
"""


class DryRun:
    def __init__(self, capsys):
        self.capsys, self.said = capsys, ""

    def __call__(self, *flags, status=0):
        found = main(["benchmark", "--dry-run", *map(str, flags)])
        output, self.said = self.capsys.readouterr()
        assert found == status, self.said
        return json.loads(output) if output else self.said

    def file(self, text, *flags, encoding="utf-8", **options):
        Path("given.yaml").write_bytes(text.encode(encoding))
        return self("-e", "lenet", "-y", "given.yaml", *flags, **options)

    def section(self, lines, *flags, framework="tensorflow", **options):
        """`lines` are separated by semicolons; the first is line 2 of the file."""
        body = "".join(f"    {line.strip()}\n" for line in lines.split(";"))
        return self.file(f"{framework}_config:\n{body}", "-f", framework, *flags, **options)


@pytest.fixture
def dry(capsys, monkeypatch):
    """On a machine that reports eight cards, so that ids are checked and batches kept."""
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(
        type(devices.vendor("nvidia")), "cards", lambda _: [Device(n, "card") for n in range(8)]
    )
    return DryRun(capsys)


def assert_has(described, **expected):
    assert {name: described[name] for name in expected} == expected


def test_the_default_is_a_short_synthetic_run_at_full_size(dry):
    assert_has(
        dry(),
        model="resnet50",
        framework="tensorflow",
        cards=1,
        data_path="synthetic",
        image_size=224,
        batch_size=256,
        max_steps=100,
        mode="train_and_evaluate",
        yaml=str(ROOT / shipped.FOLDER / "ResNet50.yaml"),
    )
    on_cpu = dry("-e", "RESNET50_hc", "-hw", "8P", "-f", "PyTorch", "--device", "cpu")
    assert_has(on_cpu, model="resnet50", cards=8, image_size=224, max_steps=10)
    assert on_cpu["batch_size"] <= 32


def test_the_list_has_each_framework_then_its_models(capsys):
    assert main(["benchmark", "-l"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert [line for line in lines if line[0] != " "] == [
        "pytorch:",
        "paddlepaddle:",
        "tensorflow:",
        "mindspore:",
    ]
    assert lines.count("    ResNet50") == 4


@pytest.mark.parametrize(
    ("encoding", "change"),
    [("utf-8", ("", "")), ("utf-8-sig", ("\n", "\r\n")), ("gbk", ("    ", "\t")), ("utf-16", (",", "，"))],
)
def test_a_file_as_people_save_it(dry, encoding, change):
    flags = ["-f", "all", "-hw", "4p", "--device", "cpu"]
    pytorch, tensorflow, mindspore = dry.file(AS_SAVED.replace(*change), *flags, encoding=encoding)["runs"]
    assert_has(pytorch, batch_size=16, global_batch_size=64, lr=0.2, weights=None, data_path="synthetic")
    assert_has(tensorflow, batch_size=16, epochs=2, max_steps=300, print_freq=50, data_path="/data/records")
    assert_has(tensorflow, hosts=[], docker=None)
    assert_has(mindspore, batch_size=64, mode="train", weights=None, device_ids=[4, 5, 6, 7])
    assert "`device_group_1p` is repeated, on lines 21, 22, 23" in dry.said
    assert "paddlepaddle is left out" in dry.said


@pytest.mark.parametrize(
    ("lines", "flags", "expected"),
    [
        ("max_epoches: 7; NUM_EPOCHS: 3", "", {"epochs": 3}),
        (
            "epochs: 2; num_train_steps: 50; max_steps: 9",
            "",
            {"epochs": 2, "total_steps": 50, "max_steps": 9},
        ),
        ("num_train_steps: 50", "", {"epochs": None, "total_steps": 50, "max_steps": None}),
        ("num_train_steps: 50; lr: 1", "--epochs 3 --lr 2", {"epochs": 3, "total_steps": None, "lr": 2}),
        ("learning_rate: 1e-4; lr: 0.0001; seed: 049", "", {"lr": 1e-4, "seed": 49}),
        ("warm_up_epochs: 2", "", {"warmup_epochs": 2, "warmup_steps": None}),
        ("optimizer_type: Momentum; loss_scale: dynamic", "", {"opt": "sgd", "loss_scale": None}),
        ("train_batch_size: 8; num_accumulation_steps: 4", "", {"batch_size": 32, "accumulate": 4}),
        ("iterations_per_loop: 100; display_every: 5", "", {"print_freq": 5}),
        ("epochs_between_evals: 2; save_checkpoints_steps: 9", "", {"eval_every": 2, "save_every": 9}),
        ("runmode: train_and_eval; mode: single", "", {"mode": "train_and_evaluate"}),
        ("do_train: True; do_eval: False", "", {"mode": "train"}),
        ("do_train: false; ckpt_path: /job", "", {"mode": "evaluate", "weights": "/job"}),
        ("mode: train; checkpoint_path: /job", "--test-only", {"mode": "evaluate", "weights": "/job"}),
        ("mode: eval; ckpt_path: /job", "--weights /other", {"weights": "/other"}),
        ("pre_trained: /start.ckpt; ckpt_path: /job", "", {"weights": "/start.ckpt"}),
        ("pre_trained: False", "", {"weights": None, "pretrained": False}),
        ("lr: 1; learning_rate_1p: 2; lr_8p: 3", "-hw 4p", {"lr": 2}),
        ("lr: 1; lr_1p: 2; lr_8p: 3; max_steps_1p: 5; epochs: 1", "-hw 8p", {"lr": 3, "max_steps": None}),
        ("device: npu:3; device_group: 4,5,6,7", "", {"device_ids": [3]}),
        ("device_single: 3; device_group_mutli: '4,5,6,7'", "-hw 2p", {"device_ids": [4, 5]}),
        ("device_group_1p: 3", "-hw 2p", {"device_ids": [0, 1]}),
        ("device_group_2p: [6, 7]; device_group: 0,1", "-hw 2p", {"device_ids": [6, 7]}),
        ("device_group_1p: 0 1; device_group_1p: 5", "", {"device_ids": [5]}),
        ("device_group_1p: 0; device_group_1p: 4 5 6 7", "-hw 4p", {"device_ids": [4, 5, 6, 7]}),
        ("device_group_multi: 4,5", "-hw 8p", {"device_ids": list(range(8))}),
        ("device_group_2p: 6 7", "-hw 2p --device-ids 1,2,3", {"cards": 2, "device_ids": [1, 2]}),
        ("device_group_2p: 6 7", "--cards 2", {"device_ids": [6, 7]}),
        ("eval_device_id: 4; device_group_1p: 1", "", {"device_ids": [1]}),
        ("eval_device_id: 4; device_group_1p: 1; ckpt_path: /job", "--test-only", {"device_ids": [4]}),
        ("log_dir: ./logs/; model_dir: /../kept", "", {"log_dir": "logs", "model_dir": "kept"}),
    ],
)
def test_keys(dry, lines, flags, expected):
    assert_has(dry.section(lines, *flags.split()), **expected)


@pytest.mark.parametrize(
    ("lines", "flags", "message"),
    [
        ("epochs: 1; bach_size_8p: 8", "", "line 3: unknown key `bach_size_8p`. Did you mean batch_size_8p?"),
        ("lr: fast", "", "line 2: `lr` must be a number"),
        ("batch_size: 0", "", "line 2: `batch_size` must be a whole number of at least 1"),
        ("lr: 1; seed: 1; lr: 2", "", "`lr` has two values, on lines 2 and 4"),
        ("lr: 1; learning_rate: 2", "", "`lr` and `learning_rate` disagree, on lines 2 and 3"),
        ("mode: train; do_eval: true", "", "`mode` and `do_eval` disagree"),
        ("do_train: no; do_eval: no", "", "nothing to do"),
        ("device_group_1p: 0; device_group_1p: 1", "", "two values, on lines 2 and 3"),
        ("device_group_2p: 1 1", "-hw 2p", "no id twice"),
        ("device_group: 0,1", "-hw 4p", "line 2: `device_group` names 2 of the 4 cards"),
        ("batch_size: 100", "-hw 8p", "8 cards cannot share 100 evenly. Use 96"),
        ("mode: evaluate", "", "set `ckpt_path` in `pytorch_config` of"),
        ("lr: {a: 1}", "", "line 2: `lr` takes a plain value"),
        ("lr:1", "", "a space after the colon"),
        ("mpirun_ip: None", "-hw ct", "pass --hosts"),
        ("mpirun_ip: 127.0.0.2:many", "-ct", "line 2: `mpirun_ip`"),
        ("docker_image: None", "-docker", "set `docker_image` in"),
        ("lr: 1", "-f mindspore", "no `mindspore_config` section. Add one, or use -f pytorch."),
        ("lr: 1", "-hw 3p", "-hw must be one of 1p, 2p, 4p, 8p, 16p, cluster"),
        ("mpirun_ip: 127.0.0.1:4,127.0.0.2:2", "-hw 16p", "-hw 16p and the 6 cards of"),
        ("lr: 1", "-b 8,x", "-b must be a whole number"),
        ("lr: 1", "--expect spread<=5", "Write 5%"),
        ("lr: 1", "-hw 2p --cards 4", "disagree"),
        ("lr: 1", "-hw 2p --hosts 127.0.0.2:2", "--hosts goes with -hw cluster"),
        ("lr: 1", "--repeat 2 --resume .", "--resume goes on with one run"),
    ],
)
def test_refusals(dry, lines, flags, message):
    assert message in dry.section(lines, *flags.split(), framework="pytorch", status=2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "must hold a section"),
        (
            "tensorflow_confg:\n  lr: 1",
            "line 1: unknown section `tensorflow_confg`. Did you mean tensorflow_config?",
        ),
        ("tensorflow_config:\n  seed: 1\nlr: 1", "line 3: unknown section `lr`. Indent"),
        ("tensorflow_config:\n  seed: 1\ntensorflow_config:\n  lr: 1", "on lines 1 and 3"),
    ],
)
def test_a_file_of_the_wrong_shape(dry, text, message):
    assert message in dry.file(text, status=2)


@pytest.mark.parametrize("indent", ["  ", "    "])
def test_a_tab_among_spaces_is_one_level(dry, indent):
    assert_has(dry.file(f"tensorflow_config:\n\tlr: 3\n{indent}seed: 2\n"), lr=3, seed=2)


def test_a_section_may_be_empty_or_merge_another(dry):
    text = (
        "shared: &shared\n  lr: 1\n  seed: 2\ntensorflow_config:\n  <<: *shared\n  lr: 3\npytorch_config:\n"
    )
    assert_has(dry.file(text), lr=3, seed=2)
    assert_has(dry.file(text, "-f", "pytorch"), lr=0.05, seed=0)


def test_keys_with_no_effect_are_listed_once(dry):
    names = ["PROFILING_MODE", "graph_memory_max_size", "log_name_8p", "max_seq_length", "val_json_file"]
    assert dry.section(";".join(f"{name}: 1" for name in names)) == dry.section("lr: None")
    dry.section(";".join(f"{name}: 1" for name in names))
    (notice,) = [line for line in dry.said.splitlines() if "no effect" in line]
    assert all(name.lower() in notice for name in names)


def test_a_flag_gives_the_batch_of_each_card_in_pytorch_too(dry):
    assert dry.section("batch_size: 100", "-hw", "8p", "-b", "4", framework="pytorch")["batch_size"] == 4


def test_a_cluster_counts_the_cards_of_every_host(dry):
    lines = "batch_size: 96; lr_1p: 1; lr_8p: 2; mpirun_ip: 127.0.0.2:4, 127.0.0.3:4; device_group: 4,5,6,7"
    described = dry.section(lines, "-hw", "cluster", framework="pytorch")
    assert_has(described, cards=8, batch_size=12, lr=2, device_ids=[4, 5, 6, 7])
    assert len(described["hosts"]) == 2
    described = dry.section(lines, "--hosts", "127.0.0.2:2,127.0.0.3:1", framework="pytorch")
    assert_has(described, cards=3, batch_size=32, lr=1)


def test_docker_takes_the_files_image_unless_a_flag_names_one(dry):
    assert dry.file(AS_SAVED, "-docker")["docker"] == "12:30"
    assert dry.file(AS_SAVED, "-docker", "--docker", "mine:1")["docker"] == "mine:1"
    assert dry.file(AS_SAVED, "-docker", "-host")["docker"] is None


def test_the_working_folders_file_comes_before_the_shipped_one(dry):
    Path("yaml").mkdir()
    Path("yaml/RESNET50.yaml").write_text("tensorflow_config:\n  seed: 1\n")
    Path("yaml/Resnet50_HC.yaml").write_text("tensorflow_config:\n  seed: 2\n")
    assert [dry("-e", name)["seed"] for name in ("resnet50", "resnet50_hc", "lenet")] == [1, 2, 0]


def test_no_shipped_file_counts_as_edited_which_would_keep_it_from_following_its_card():
    paths = list((ROOT / shipped.FOLDER).glob("*.yaml"))
    assert paths
    assert [path.name for path in paths if not shipped.is_unedited(path)] == []


@pytest.mark.parametrize(
    "cards", [one_model_a_task, pytest.param(catalog.all_cards, marks=pytest.mark.slow)], ids=["some", "all"]
)
def test_a_shipped_file_is_the_recipe_which_an_install_has_alone(cards, dry, monkeypatch):
    def runs(name):
        return dry("-e", name, "-f", "all", "-hw", "1p,8p", "--device", "cpu")["runs"]

    # The batch follows the free memory, which the tests beside this one change.
    monkeypatch.setattr("trainzoo.devices.cpu.usable_memory", lambda: 24 << 30)
    shipped_runs = {card.name: runs(card.name) for card in cards()}
    monkeypatch.setattr(shipped, "FOLDER", "absent")
    for name, with_file in shipped_runs.items():
        assert all(run["yaml"] for run in with_file)
        assert [run | {"yaml": None, "commands": []} for run in with_file] == [
            run | {"commands": []} for run in runs(name)
        ]


def test_the_index_renews_a_file_until_the_user_edits_it(tmp_path):
    cards = [catalog.find_card("lenet")]
    ((path, text),) = shipped.yaml_files(cards, tmp_path).items()
    path.parent.mkdir(parents=True)
    path.write_text(text)
    assert shipped.yaml_files(cards, tmp_path) == {path: text}
    path.write_text(text.replace("lr: None", "lr: 1 # 学习率"), encoding="gbk")
    assert shipped.yaml_files(cards, tmp_path) == {}


def test_the_manual_names_every_key():
    manual = "".join(path.read_text() for path in ROOT.glob("docs/*/benchmark*.md"))
    names = [*keys.ACTIVE, *(name for names in keys.INERT.values() for name in names)]
    assert [name for name in names if f"`{name}`" not in manual] == []


def test_bert_s_keys(dry):
    lines = (
        "input_files_dir: /data/a; eval_files_dir: /data/b; max_seq_length: 64; max_predictions_per_seq: 9"
    )
    described = dry.section(f"{lines}; bert_config_file: bert_base_layer6_cn.json", "-e", "Bert-Base")
    assert_has(described, data_path="/data/a", val_path="/data/b", max_length=64)
    assert_has(
        described["options"], vocab_size=21136, num_hidden_layers=6, hidden_size=768, max_predictions=9
    )
    assert "no effect" not in dry.said
    Path("bert_base_layer6_cn.json").write_text('{"vocab_size": 99, "initializer_range": 0.02}')
    assert (
        dry.section("bert_config_file: bert_base_layer6_cn.json", "-e", "bert-large")["options"]["vocab_size"]
        == 99
    )
    assert "there is no file" in dry.section("bert_config_file: other.json", "-e", "Bert-Base", status=2)


def test_the_detectors_keys(dry):
    lines = "training_file_pattern: /data/train*; validation_file_pattern: /data/val*; resnet_checkpoint: /r34.pth"
    assert_has(
        dry.section(lines, "-e", "SSD-Resnet34"),
        data_path="/data/train*",
        val_path="/data/val*",
        weights="/r34.pth",
    )
    described = dry.section("mode: multi; runmode: train", "-e", "yolov3")
    assert (described["mode"], described["options"]["multi_scale"]) == ("train", True)


@pytest.mark.parametrize(
    "name",
    [
        "ResNet101",
        "ResNext50",
        "MobileNet",
        "ShuffleNet",
        "DenseNet121",
        "EfficientNet",
        "vgg16",
        "DeepMar",
        "SSD-Resnet34",
        "yolov3",
        "Bert-Base",
        "Bert-Large",
    ],
)
def test_each_name_in_use_has_its_file(dry, name):
    assert dry("-e", name)["yaml"] == str(ROOT / shipped.FOLDER / f"{name}.yaml")


def test_models_batches_and_precisions_take_lists(dry):
    flags = (
        "-e",
        "LeNet,resnet18 lenet5",
        "-b",
        "8，16",
        "--amp",
        "--precision=fp32,fp16",
        "--output-dir",
        "all",
    )
    runs = dry("-f", "pytorch", *flags)["runs"]
    found = [(run["model"], run["batch_size"], run["precision"]) for run in runs]
    assert found == [(m, b, p) for m in ("lenet", "resnet18") for b in (8, 16) for p in ("fp32", "fp16")]
    assert Path(runs[-1]["output_dir"]).name == "pt_resnet18_1p_b16_fp16_1"
    assert (
        dry("--precision", "fp32,fp16", "--amp", "-b", "4")["batch_size"] == 4
    )  # one run: the later flag wins


def test_sixteen_cards_are_on_the_named_hosts_or_else_on_one(dry):
    assert_has(dry("-hw", "16p", "--device", "cpu"), cards=16, device_ids=list(range(16)))
    assert "found 8 NVIDIA" in dry("-hw", "16p", status=2)
    for described in (
        dry("-hw", "16p", "--hosts", "127.0.0.1,127.0.0.2"),
        dry.section("mpirun_ip: 127.0.0.1:8,127.0.0.2:8", "-hw", "16p"),
    ):
        assert (described["cards"], len(described["hosts"])) == (16, 2)


@pytest.mark.parametrize(
    ("lines", "flags", "seconds"),
    [
        ("lr: 1", "", 5),
        ("max_steps: 3", "", None),
        ("lr: 1", "--epochs 1", None),
        ("data_url: /data", "", None),
    ],
)
def test_only_a_run_whose_length_nobody_chose_is_timed_for_some_seconds(dry, lines, flags, seconds):
    assert dry.section(lines, *flags.split())["min_seconds"] == seconds
