"""An engine's outputs, from a pass that moves to a graph once that repays its making, and back if the graph fails."""

from __future__ import annotations

import gc
import importlib
import sys
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from trainzoo.acceleration import FIRST_PYTORCH, MANY_INPUTS, SAMPLE_IMAGES, Unfit
from trainzoo.acceleration.graph import Graph
from trainzoo.acceleration.proof import Sample, prove
from trainzoo.acceleration.store import Store, weights_digest
from trainzoo.engine import Arrays, Batch, Engine, EngineSpec, Prediction
from trainzoo.exports import cause
from trainzoo.values import release

# Making a graph takes about this long, and as long again as so many inputs. It then saves this share of the time.
MAKING_SECONDS, MAKING_INPUTS, SAVED_SHARE = 2.5, 6, 0.2
SAMPLES = 2
# These say nothing of the network, so the next process tries again.
_PASSING_FAULTS = (ImportError, MemoryError, OSError)


class Forward:
    """`load` gives the engine, and is not called while a stored graph serves. `weights` are the engine's own.

    Several threads may call it at once. Each pass of a graph then takes one core, if `spread` is set.
    """

    def __init__(
        self,
        framework: str,
        spec: EngineSpec,
        load: Callable[[], Engine],
        weights: Mapping[str, Any],
        fast: bool = True,
    ) -> None:
        self.graph: Graph | None = None
        self.notices: list[str] = []
        self.spread, self.threads = False, spec.placement.threads
        self._load, self._weights, self._lock = load, weights, threading.RLock()
        self._engine: Engine | None = None
        self._samples: list[Sample] = []
        # So far, on the plain network. The first window is not timed, since it also sets kernels up.
        self._inputs, self._timed_inputs, self._seconds = 0, 0, 0.0
        # Whether an earlier process was given many inputs; None until this one is.
        self._is_reused: bool | None = None
        is_plain_cpu = (framework, spec.placement.vendor, spec.precision) == ("pytorch", "cpu", "fp32")
        self._is_open = fast and is_plain_cpu  # whether a graph may yet be made
        self._store = Store(spec) if self._is_open else None
        if self._store and self._store.has_verdicts:
            self._restore(self._store)

    @property
    def engine(self) -> Engine:
        with self._lock:
            self._engine = self._engine or self._load()
            return self._engine

    def _read_weights(self) -> Arrays:
        """The digest is of the very arrays that a graph is given."""
        arrays = {name: np.asarray(tensor, order="C") for name, tensor in self._weights.items()}
        self._digest = weights_digest(arrays, self.threads)
        return arrays

    def _restore(self, store: Store) -> None:
        arrays = self._read_weights()
        try:
            if traced := store.read(self._digest):
                self.graph, self._is_open = Graph(traced, arrays), False
        except (Unfit, ImportError):
            self._is_open = False

    def expect(self, now: int, later: int = 0) -> None:
        """Say how many inputs come next, and how many are known to follow those."""
        if self._store and self._is_open and now + later >= MANY_INPUTS and self._is_reused is None:
            self._is_reused = self._store.note_use()
        if self._is_open and self._samples:
            each = self._seconds / max(self._timed_inputs, 1)
            ahead = max(now + later, self._inputs)  # a series of calls may well go on for as long again
            if self._is_reused or ahead * each * SAVED_SHARE > MAKING_SECONDS + MAKING_INPUTS * each:
                self._make()
        self._timed_inputs += now if self._inputs else 0
        self._inputs += now

    def _make(self) -> None:
        assert self._store
        samples, self._samples, self._is_open = self._samples, [], False
        if release(sys.modules["torch"].__version__) < FIRST_PYTORCH:
            return
        try:
            tracing = importlib.import_module("trainzoo.acceleration.pytorch")
        except ImportError:  # onnxruntime is not installed
            return
        try:
            traced, edges = tracing.trace(self.engine), tracing.edge_samples(self.engine)
            self._engine = None  # or the network would be in memory twice
            gc.collect()
            graph = Graph(traced, self._read_weights())
            prove(graph, [*edges, *samples], self.threads)
        except Exception as error:  # the exporter and ONNX Runtime have many classes
            reason = str(error) if isinstance(error, Unfit) else f"it has no form in ONNX: {cause(error)}"
            self.notices.append(f"This network stays in PyTorch, since {reason}.")
            if not isinstance(error, _PASSING_FAULTS):
                self._store.write(weights_digest(self._weights, self.threads), Unfit(reason))
        else:
            self.notices.append("ONNX Runtime gave this network's outputs, and runs it from now on.")
            self._store.write(self._digest, graph.traced)
            self.graph = graph

    def _keep(self, batch: Batch, prediction: Prediction, core_seconds: float) -> None:
        """For the proof. The caller may reuse the batch's memory, and change the outputs."""
        rows = len(next(iter(batch.values())))
        has_images = any(array.ndim == 4 for array in batch.values())
        kept = min(rows, SAMPLE_IMAGES) if has_images else rows
        parts = (
            {name: np.array(array[:kept] if array.ndim else array) for name, array in arrays.items()}
            for arrays in (batch, prediction.outputs)
        )
        sample = Sample(next(parts), next(parts), core_seconds * kept / rows)
        self._samples = [*self._samples, sample][-SAMPLES:]

    def _plain(self, batch: Batch) -> Prediction:
        with self._lock:
            engine, start = self.engine, time.thread_time()
            prediction = engine.predict(batch, with_loss=False)
            if self._is_open:
                spent = time.thread_time() - start
                self._seconds += spent if self._timed_inputs else 0
                self._keep(batch, prediction, spent * self.threads)
            return prediction

    def __call__(self, batch: Batch) -> Prediction:
        graph = self.graph
        if not graph or not graph.takes(batch):
            return self._plain(batch)
        try:
            outputs = graph(batch, 1 if self.spread else self.threads)
        except Exception as error:
            with self._lock:
                if self.graph and self._store:
                    self._store.remove(self._digest)
                    self.notices.append(f"PyTorch takes over, since ONNX Runtime failed: {cause(error)}.")
                self.graph = None
            return self._plain(batch)
        return Prediction(outputs, 0, 0)
