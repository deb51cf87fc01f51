"""What only MindSpore needs. The engine suite covers what all frameworks share."""

import json
import re
from pathlib import Path

import pytest
from support import ROOT, framework_python, needs, run

from trainzoo.errors import Refusal
from trainzoo.frameworks.mindspore.profile import PROFILE
from trainzoo.frameworks.profile import Host, RankIdentity, Topology

pytestmark = pytest.mark.slow

WORKER = {"MS_ROLE": "MS_WORKER", "MS_WORKER_NUM": "4", "DEVICE_ID": "0"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("current")


def printed_by(script, folder, **variables):
    env = PROFILE.environment("cpu", 1) | {"PYTHONPATH": ROOT / "common", "TMPDIR": folder} | variables
    done = run([framework_python("mindspore"), Path(__file__).with_name(script)], env=env, cwd=folder)
    return json.loads(done.stdout.splitlines()[-1])


@pytest.fixture(scope="module")
def observed(folder):
    return printed_by("observe.py", folder)


@needs("mindspore")
def test_a_log_softmax_is_right_whatever_lies_on_the_heap(tmp_path):
    poison = {"LD_PRELOAD": "libc_malloc_debug.so.0", "MALLOC_CHECK_": 3, "MALLOC_PERTURB_": 128}
    errors = printed_by("poisoned_heap.py", tmp_path, **poison)
    assert errors == pytest.approx(dict.fromkeys(errors, 0), abs=5e-5)


@needs("mindspore")
def test_a_softmax_over_one_value_spoils_no_later_gradient_and_our_stand_ins_compile(tmp_path):
    errors = printed_by("short_softmax.py", tmp_path)
    assert len(errors) == 6
    assert errors == pytest.approx(dict.fromkeys(errors, 0), abs=1e-5)


@pytest.fixture(scope="module")
def ascend_graphs(tmp_path_factory):
    return printed_by("ascend_graphs.py", tmp_path_factory.mktemp("graphs"))


def types_of(operator, graph):
    return [kind for name, kind, _ in graph if name == operator]


@needs("mindspore")
def test_dropout_keeps_to_the_integer_operators_of_ascends_vector_cores(ascend_graphs):
    """By the lists of AI Core types in CANN's ops-math. Only the key, of one element, is int64."""
    graph = ascend_graphs["cv.classification.lenet"]
    assert "Int32" in types_of("GreaterEqual", graph)
    assert not [name for name, _, _ in graph if re.match("FloorDiv|FloorMod|Remainder|RightShift", name)]
    arithmetic = [each for each in graph if re.match("Add|Mul|Bitwise|Greater", each[0])]
    assert {size for _, kind, size in arithmetic if kind == "Int64"} == {1}


@needs("mindspore")
def test_pooling_resizing_and_sorting_get_the_types_that_mindspore_lists_for_ascend(ascend_graphs):
    everything = [operator for graph in ascend_graphs.values() for operator in graph]
    assert set(types_of("Conv2D", everything)) == {"BFloat16"}
    assert (
        set(types_of("MaxPool", everything)) == set(types_of("ResizeBilinearV2", everything)) == {"Float32"}
    )
    assert types_of("Sort", ascend_graphs["ssd"]) == ["Float32", "Int32"]


@needs("mindspore")
def test_a_resnets_stem_pools_without_the_operator_that_ascend_runs_on_general_cores(ascend_graphs):
    assert [name for name, _, _ in ascend_graphs["cv.segmentation.deeplabv3plus"] if "Pool" in name] == [
        "MaxPool"
    ]


@needs("mindspore")
def test_gpt2_multiplies_in_half_precision(ascend_graphs):
    graph = ascend_graphs["nlp.language_model.gpt2"]
    assert set(types_of("MatMul", graph)) == set(types_of("BatchMatMul", graph)) == {"BFloat16"}


@needs("mindspore")
def test_parameters_have_pytorchs_names_and_shapes(observed):
    assert observed["shapes"] == {
        "gamma": [3],
        "line.weight": [4, 2, 3],
        "table.weight": [5, 2],
        **{f"plain.{name}": [2] for name in ("running_mean", "running_var")},
        **{f"frozen.{name}": [2] for name in ("weight", "bias", "running_mean", "running_var")},
    }


@needs("mindspore")
def test_dropout_masks_follow_the_seed_and_are_otherwise_independent(observed):
    assert observed["values"] == [0, 1.25]
    assert observed["share_dropped"] == pytest.approx(0.2, abs=0.02)
    same_seed, *others = observed["agreement"]
    assert same_seed == 1
    assert others == pytest.approx([0.2**2 + 0.8**2] * 2, abs=0.02)
    assert observed["channel_means"] == [0, 2]


@needs("mindspore")
def test_a_dropout_masks_rows_columns_and_rectangles_are_as_unrelated_as_coins(observed):
    assert observed["largest_deviation"] < 6


@needs("mindspore")
def test_padding_and_then_pooling_has_the_same_outputs_and_gradients(observed):
    assert observed["pooling_gap"] == 0


@needs("mindspore")
def test_a_failed_compilation_leaves_no_files(observed, folder):
    assert "analyze_fail.ir" in observed["compile_error"]
    assert list(folder.iterdir()) == []


@needs("mindspore")
def test_an_update_of_more_weights_than_resnet50_has_compiles(observed):
    assert observed["many_weights"] == [1 - 0.5 * (1 + 0.5)] * 200


def test_ranks_count_on_across_hosts_with_different_cards(tmp_path):
    topology = Topology([Host("first", 3), Host("second", 1)], 1, 29500, "cpu", tmp_path)
    (command,) = PROFILE.commands(topology, "python", ["program.py"])
    assert PROFILE.identify(WORKER | {"MS_NODE_ID": "1"} | command.env) == RankIdentity(3, 4, 0, 1)


def test_the_users_own_msrun_must_number_its_ranks():
    assert PROFILE.identify(WORKER | {"MS_NODE_ID": "2"}).rank == 2
    with pytest.raises(Refusal, match="--node_rank"):
        PROFILE.identify(WORKER)


@needs("mindspore")
def test_only_the_910_s_second_generation_gets_bf16(observed):
    assert observed["amp"] == ["fp16", "fp16", "fp16", "bf16", "bf16"]


@needs("mindspore")
def test_an_overflow_that_only_the_status_register_shows_is_skipped(observed):
    assert observed["saturated"] == [["fp16", [0, 32.0], [1, 32.0]]] * 2


@needs("mindspore")
def test_a_decoders_attention_scores_may_be_beyond_fp16(observed):
    assert observed["beyond_fp16"] == pytest.approx([0, 1, 2], abs=0.01)
