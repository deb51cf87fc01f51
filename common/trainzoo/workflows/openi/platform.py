"""Where OpenI puts a job's data and wants its output, with the c2net package or without."""

from __future__ import annotations

import contextlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from trainzoo import files
from trainzoo.errors import TrainzooError
from trainzoo.launch import interpreters


@dataclass(frozen=True)
class Places:
    dataset: Path | None = None
    pretrained: Path | None = None
    output: Path | None = None


CLUSTERS = (
    Places(Path("/tmp/dataset"), Path("/tmp/pretrainmodel"), Path("/tmp/output")),  # c2net
    Places(Path("/dataset"), Path("/pretrainmodel"), Path("/model")),  # Qizhi
)
# The platform sets these, and c2net reads them.
VARIABLES = ("LOCAL_DATASET_PATH", "LOCAL_PRETRAIN_MODEL_PATH", "LOCAL_OUTPUT_PATH")

# c2net is in the image's own Python, which need not be the one that we run in.
_PREPARE = """
import json, sys
try:
    from c2net.context import prepare
    context = prepare()
    answer = [str(getattr(context, name + "_path") or "") for name in ("dataset", "pretrain_model", "output")]
except Exception as error:
    answer = "" if getattr(error, "name", "") == "c2net" else str(error) or repr(error)
with open(sys.argv[1], "w") as file:
    json.dump(answer, file)
"""
_UPLOAD = "from c2net.context import upload_output; upload_output()"


def _in_image_python(code: str, *arguments: str) -> int:
    sys.stdout.flush()
    return subprocess.run([interpreters.named_or_active().executable, "-c", code, *arguments]).returncode


def _prepare(notices: list[str]) -> Places | None:
    with tempfile.TemporaryDirectory(prefix="trainzoo-") as scratch:
        path = Path(scratch) / "answer.json"
        status = _in_image_python(_PREPARE, str(path))
        answer = files.read_json(path) if path.exists() else f"it exited with status {status}"
    if isinstance(answer, list):
        return Places(*(Path(text).absolute() if text else None for text in answer))
    if answer:
        notices.append(f"c2net's prepare() failed, so the plain paths are used: {answer}")
    return None


def has_content(folder: Path | None) -> bool:
    return bool(folder and any(not path.name.startswith(".") for path in folder.glob("*")))


def plain_places() -> Places:
    named = [os.environ.get(name) for name in VARIABLES]
    if any(named):
        return Places(*(Path(text).absolute() if text else None for text in named))
    with_data = [cluster for cluster in CLUSTERS if has_content(cluster.dataset)]
    with_output = [cluster for cluster in CLUSTERS if cluster.output and cluster.output.is_dir()]
    return next(iter(with_data + with_output), Places())


@contextlib.contextmanager
def platform(dry: bool, notices: list[str]) -> Iterator[Places]:
    """Fetches the data, and uploads the output however the job ends. A dry run does neither."""
    prepared = None if dry else _prepare(notices)
    try:
        yield prepared or plain_places()
    finally:
        uploaded = prepared is None or _in_image_python(_UPLOAD) == 0
    if not uploaded:
        raise TrainzooError("c2net's upload_output() failed, so the platform may not have the results.")
