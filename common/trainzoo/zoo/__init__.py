"""Models import as `trainzoo.zoo.<domain>.<area>.<model>`, from the wheel, a checkout or TRAINZOO_MODELS."""

from __future__ import annotations

import contextlib
import importlib.util
import math
import os
import sys
from collections.abc import Iterable, Iterator
from importlib.machinery import ModuleSpec
from pathlib import Path

CARD_FILE, TASK_FILE = "model.yaml", "task.py"
PORTED = "timm:"  # before the name of a library's network that runs outside PyTorch, through `trainzoo port`
# A folder with more than these holds data, and is not searched for models.
MOST_AREAS, MOST_LOOSE_FILES = 64, 64


def checkout() -> Path | None:
    """The clone that this package runs from, if it does."""
    common = Path(__file__).resolve().parents[2]
    return common.parent if common.name == "common" and (common.parent / "tools/trainzoo").is_file() else None


def own_command() -> list[str]:
    """How the user runs trainzoo."""
    clone = checkout()
    return [str(clone / "tools/trainzoo")] if clone else ["trainzoo"]


def script_name(precision: str, cards: int) -> str:
    return f"{precision}_{cards}card{'s' if cards > 1 else ''}.sh"


def roots() -> list[Path]:
    private = [entry for entry in os.environ.get("TRAINZOO_MODELS", "").split(os.pathsep) if entry]
    shipped = checkout() or Path(__file__).resolve().parent
    return list(dict.fromkeys([shipped, *(Path(entry).expanduser().resolve() for entry in private)]))


def _subfolders(folder: Path | str, most_files: float = math.inf) -> list[str]:
    """As text, since each command searches, and making a Path takes longer than listing it."""
    found, loose_files = [], 0
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if "." not in entry.name and entry.is_dir():  # a dot would split its import name
                found.append(entry.path)
            elif (loose_files := loose_files + 1) > most_files:
                return []
    return sorted(found)


def _is_model(folder: Path | str) -> bool:
    """Other programs write a model.yaml too, but with no recipe in it and no <framework>/model.py beside it."""
    card = os.path.join(folder, CARD_FILE)
    if not (os.path.isfile(card) and os.access(card, os.R_OK)):
        return False
    return b"\nrecipe:" in Path(card).read_bytes() or any(Path(folder).glob("*/model.py"))


def _models_in(domain: Path | str, name: str = "") -> Iterator[Path]:
    areas = _subfolders(domain, MOST_LOOSE_FILES)
    for area in areas if len(areas) <= MOST_AREAS else ():
        for folder in _subfolders(area, MOST_LOOSE_FILES):
            if name in ("", os.path.basename(folder).lower()) and _is_model(folder):
                yield Path(folder)


def model_folders(roots: Iterable[Path]) -> list[Path]:
    return [folder for root in roots for domain in _subfolders(root) for folder in _models_in(domain)]


def domains(root: Path) -> list[Path]:
    """The folders of a root that hold models, such as its cv and nlp."""
    return [Path(folder) for folder in _subfolders(root) if any(_models_in(folder))]


def _search_order() -> Iterator[Iterable[Path | str]]:
    """The user's own domains come first, and another clone's are not those. Of the current folder, which may hold
    anything, only the domains that the zoo has too are searched before the zoo."""
    (shipped, *private), here = roots(), Path.cwd()
    yield [domain for root in private for domain in _subfolders(root)]
    ours = domains(shipped)
    yield [] if (here / "tools/trainzoo").is_file() else [here / domain.name for domain in ours]
    yield ours
    yield _subfolders(here)


def folders_named(name: str) -> list[Path]:
    """The first in the search order, in any letter case. Several are a clash."""
    for searched in _search_order() if name else ():
        if found := [folder for domain in searched for folder in _models_in(domain, name.lower())]:
            return found
    return []


def is_path(name: str) -> bool:
    """Whether a model is named by its folder."""
    return "/" in name or name in (".", "..")


def module_name(folder: Path, *inside: str) -> str:
    return ".".join([__name__, *folder.parts[-3:], *inside])


def has_own_task(folder: Path) -> bool:
    return (folder / TASK_FILE).is_file()


def _hide_shipped_twins(root: Path) -> None:
    """Or a private model whose folder the zoo has gained since would import the zoo's files."""
    for shipped in model_folders(roots()[:1]):
        if _is_model(folder := root.joinpath(*shipped.parts[-3:])):
            spec = ModuleSpec(module_name(folder), None, is_package=True)
            spec.submodule_search_locations = [str(folder)]
            sys.modules[spec.name] = importlib.util.module_from_spec(spec)


def add_root(root: Path) -> None:
    """Make a root's models known to this process and to those that it starts."""
    if root not in roots():
        os.environ["TRAINZOO_MODELS"] = os.pathsep.join(map(str, [*roots()[1:], root]))
        __path__.append(str(root))
        _hide_shipped_twins(root)


__path__[:] = [str(root) for root in roots()]
for _private in roots()[1:]:
    _hide_shipped_twins(_private)
