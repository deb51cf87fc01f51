"""The side of `predict` and `export` that runs in a framework's environment."""

from __future__ import annotations

import functools
import importlib
from dataclasses import replace
from pathlib import Path
from typing import Any, Mapping

from trainzoo import tasks
from trainzoo.acceleration.forward import Forward
from trainzoo.checkpoints.format import read_tokenizer
from trainzoo.checkpoints.sources import load_weights
from trainzoo.checkpoints.tensors import Tensors
from trainzoo.devices.cpu import chosen_threads, usable_cores
from trainzoo.engine import WEIGHTS, Engine, EngineSpec, OptimizerSpec, Placement
from trainzoo.errors import Refusal
from trainzoo.settings import Settings
from trainzoo.tasks.base import Setup
from trainzoo.tasks.batcher import Batcher, Batching
from trainzoo.tasks.hooks import create_engine
from trainzoo.training.initial_weights import require_fit
from trainzoo.training.plan import Network
from trainzoo.training.specs import engine_spec

LOADER_HEADING = '''"""Loads the exported network. It needs no trainzoo.

{use}
"""

from pathlib import Path

{usage}
'''
Job = Mapping[str, Any]  # from `Trained.loading`
# On the CPU, a pass of this many tokens a thread is as efficient as a larger one, and needs less padding.
TOKENS_A_THREAD, TEXTS_A_THREAD = 256, 8


def _spec(job: Job, vendor: str, as_trained: bool = False) -> EngineSpec:
    """`as_trained` keeps the job's memory layout."""
    settings = Settings.from_json(job["settings"])
    placement = Placement(vendor, threads=chosen_threads() or usable_cores())
    spec = engine_spec(settings, Network(**job["network"]), len(job["classes"]), placement)
    plain = replace(spec, precision="fp32", optimizer=OptimizerSpec(momentum=0), ema=False, recompute=False)
    return replace(plain, channels_last=as_trained and spec.channels_last)


def _weights(job: Job) -> Tensors:
    return load_weights(Path(job["checkpoint"]), job["base"]).tensors


def _engine(job: Job, spec: EngineSpec, weights: Tensors) -> Engine:
    engine: Engine = create_engine(job["settings"]["framework"], spec)
    require_fit(engine.tensors, weights, job["checkpoint"])
    engine.write_state(WEIGHTS, weights)
    return engine


def load(job: Job, vendor: str) -> Engine:
    return _engine(job, _spec(job, vendor), _weights(job))


def _setup(job: Job, network: Any) -> Setup:
    settings, module = Settings.from_json(job["settings"]), job["network"]["module"]
    tokenizer = job["tokenizer"] or read_tokenizer(Path(job["checkpoint"]))
    return Setup(settings, module, job["classes"], tokenizer=tokenizer, network=network)


def chat(job: Job, vendor: str, output: int, options: dict[str, Any]) -> None:
    setup = _setup(job, load(job, vendor).inference_network())
    with open(output, "w", errors="replace", closefd=False) as terminal:
        tasks.task(job["network"]["task"]).find("chat", "chat")(setup, terminal, **options)


class _NetworkOnDemand:
    """For a Predictor that reaches past `run`, since a graph takes the framework's network out of memory."""

    def __init__(self, forward: Forward) -> None:
        self._forward = forward

    def __getattr__(self, name: str) -> Any:
        return getattr(self._forward.engine.inference_network(), name)

    def __call__(self, *inputs: Any, **named: Any) -> Any:
        return self._forward.engine.inference_network()(*inputs, **named)


class Answerer:
    """Stays loaded from window to window."""

    def __init__(self, job: Job, vendor: str, fast: bool = False) -> None:
        task, framework = tasks.task(job["network"]["task"]), job["settings"]["framework"]
        # Elsewhere a pass costs much more than its arithmetic, or each of its shapes does.
        self.is_eager_cpu = (framework, vendor) == ("pytorch", "cpu")
        spec, weights = _spec(job, vendor, self.is_eager_cpu), _weights(job)
        self.forward = forward = Forward(framework, spec, lambda: _engine(job, spec, weights), weights, fast)
        network = None if forward.graph else forward.engine.inference_network()
        setup = _setup(job, _NetworkOnDemand(forward) if fast else network)
        kind, self.pads = task.find("predict", "Predictor"), task.modality.variable_length
        self.cached_rows = task.modality.cached_rows(setup.settings, forward.threads)
        self.batcher = Batcher(forward, self.pads, usable_cores())

        @functools.lru_cache(maxsize=1)
        def predictor(threshold: float | None, draws: bool) -> Any:
            return kind(replace(setup, threshold=threshold, draws=draws), self.batcher)

        self.predictor = predictor

    def _batching(self, rows: int, total: int) -> Batching:
        """Given enough inputs, a graph runs a pass on each core, so that no core waits for another."""
        forward, threads = self.forward, self.forward.threads
        is_enough = total >= max(2, threads // 2) * (TEXTS_A_THREAD if self.pads else 1)
        forward.spread = bool(forward.graph) and rows > 1 and is_enough
        if forward.spread:
            return Batching(rows if self.pads else 1, TOKENS_A_THREAD, threads)
        if self.is_eager_cpu:
            return Batching(min(rows, self.cached_rows), TOKENS_A_THREAD * threads)
        return Batching(rows)

    def answer(
        self,
        inputs: list[list[str]],
        total: int,
        later: int,
        batch_size: int,
        top: int,
        generation: Mapping[str, Any] | None = None,
        **asking: Any,
    ) -> dict[str, list[Any]]:
        """A window of the `total` inputs, which `later` ones follow. Each comes with a file for its drawing."""
        predictor = self.predictor(**asking)
        if hasattr(predictor, "generate_with"):
            predictor.generate_with(total - later - len(inputs), **(generation or {}))
        if hasattr(predictor, "answer_all"):  # it makes its own batches
            predictor.batch_size = batch_size
            return {"answers": predictor.answer_all([given for given, _ in inputs], top) if inputs else []}

        def one(given: list[str]) -> Any:
            try:
                return predictor(given[0], top, given[1])
            except Refusal as error:
                return {"error": str(error)}

        self.forward.expect(len(inputs), later)
        answers = self.batcher.map(one, inputs, self._batching(batch_size, total))
        notices, self.forward.notices = self.forward.notices, []
        return {"answers": answers, "notices": notices}


def export(job: Job, target: str, folder: str) -> str | None:
    """Returns how the export was checked, if it was."""
    engine, task = load(job, "cpu"), tasks.task(job["network"]["task"])
    package = "trainzoo.exports.onnx" if target == "onnx" else "trainzoo.exports"
    exporter = importlib.import_module(f"{package}.{job['settings']['framework']}")
    checked = exporter.export(engine, Path(folder))
    use = task.modality.export_usage(", ".join(task.inputs), task.outputs)
    usage = exporter.usage(engine) if hasattr(exporter, "usage") else exporter.USAGE
    usage = usage.strip().replace("\n\n", "\n\nHERE = Path(__file__).parent\n", 1)
    (Path(folder) / "load.py").write_text(LOADER_HEADING.format(use=use, usage=usage))
    return checked
