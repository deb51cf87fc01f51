"""MNIST's idx files, plain or gzipped."""

from __future__ import annotations

import gzip
import math
import re
import struct
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from trainzoo.data import limits
from trainzoo.data.layouts.found import Candidate, Contents, Samples, Search, pixel_samples, split_folder
from trainzoo.data.layouts.tree import TRAIN_NAMES, split_in_name, split_of
from trainzoo.errors import Refusal

_NAME = re.compile(r"(.*?)(images|labels)[-._]idx\d[-._](?:ubyte|int)(?:\.gz)?")
_TYPES = {0x08: ">u1", 0x09: ">i1", 0x0B: ">i2", 0x0C: ">i4"}
_BLOCK_BYTES = 1 << 24


def find(search: Search) -> Iterator[Candidate]:
    groups: dict[Path, list[Path]] = {}
    for path in search.tree.matching(search.top, _NAME):
        holder = split_folder(path, search.top) or path
        # Some archive tools unpack each file into a folder of the same name.
        if holder.parent != search.top and _NAME.fullmatch(holder.parent.name.lower()):
            holder = holder.parent
        groups.setdefault(holder.parent, []).append(path)
    for root, paths in groups.items():
        yield Candidate(root, partial(_read, root, paths, search))


def read_array(path: Path) -> np.ndarray:
    try:
        with path.open("rb") as raw:
            # Browsers unzip a download and keep its name.
            file = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw
            zeros, type_code, rank = struct.unpack(">HBB", file.read(4))
            if zeros or type_code not in _TYPES or not 1 <= rank <= 4:
                raise Refusal(f"{path} is not an idx file of whole numbers. Download it again.")
            shape = struct.unpack(f">{rank}I", file.read(4 * rank))
            size = math.prod(shape) * np.dtype(_TYPES[type_code]).itemsize
            allowed = max(limits.UNPACK_ALLOWANCE_BYTES, limits.UNPACK_RATIO * path.stat().st_size)
            if size > (limit := min(limits.ARRAY_BYTES, allowed)):
                raise Refusal(f"{path} declares {size:,} bytes, past the limit of {limit:,}.")
            if not size:
                raise Refusal(f"{path} holds no samples.")
            content = bytearray()
            while len(content) <= size and (block := file.read(_BLOCK_BYTES)):
                content += block
    except (OSError, EOFError, zlib.error, struct.error) as error:
        raise Refusal(f"{path} is cut short or damaged ({error}). Download it again.") from None
    if len(content) != size:
        fault = "cut short" if len(content) < size else "longer than that"
        raise Refusal(f"{path} declares {size:,} bytes but is {fault}. Download it again.")
    return np.frombuffer(content, _TYPES[type_code]).reshape(shape)


def _read(root: Path, paths: list[Path], search: Search) -> Contents:
    # split -> the start of the name -> "images" or "labels" -> file
    sets: dict[str, dict[str, dict[str, Path]]] = {}
    for path in sorted(paths, key=lambda path: _is_in_other_split(path, root)):
        match = _NAME.fullmatch(path.name.lower())
        assert match
        folder = split_folder(path, root)
        split = split_in_name(match[1]) or (split_of(folder) if folder else "train")
        sets.setdefault(split, {}).setdefault(match[1].strip("-._"), {}).setdefault(match[2], path)
    train, val = (_read_pair(pairs, search) if pairs else None for pairs in search.choose(sets))
    return Contents("idx", train, val, val_may_train=True)


def _is_in_other_split(path: Path, root: Path) -> bool:
    """train/ and test/ may each hold all four files."""
    folder = split_folder(path, root)
    return bool(folder and (split_of(folder) in TRAIN_NAMES) != (split_in_name(path.name) in TRAIN_NAMES))


def _read_pair(pairs: dict[str, dict[str, Path]], search: Search) -> Samples:
    pair, *others = pairs.values()
    first = next(iter(pair.values()))
    if others:
        raise Refusal(
            f"{first.parent} holds several idx sets ({', '.join(pairs)}). Give each its own folder."
        )
    if len(pair) == 1:
        raise Refusal(f"{first} has no {'labels' if 'images' in pair else 'images'} file beside it.")
    search.watch(pair.values())
    pixels, labels = read_array(pair["images"]), read_array(pair["labels"])
    if pixels.ndim == 3:
        pixels = pixels[..., None]
    if pixels.ndim != 4 or pixels.shape[3] not in (1, 3) or pixels.dtype != np.uint8:
        raise Refusal(
            f"{pair['images']} holds {pixels.dtype.name} of shape {pixels.shape}, not 8-bit images."
        )
    if labels.ndim > 2 or len(labels) != len(pixels):
        raise Refusal(
            f"{pair['labels']} has {len(labels):,} labels for the {len(pixels):,} of {pair['images']}."
        )
    # QMNIST has further columns after the class.
    return pixel_samples([(pair["images"], pixels, labels if labels.ndim == 1 else labels[:, 0])])
