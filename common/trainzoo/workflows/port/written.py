"""The files in a port's folder. Each says that `port` wrote it, and shows whether anyone has edited it since."""

from __future__ import annotations

import ast
import hashlib
import re
import symtable
from pathlib import Path

from trainzoo import files
from trainzoo.errors import Refusal

MODEL, UNPROVEN, BY_HAND = "model.py", "unproven.py", "by_hand.py"
CONSTANTS = "constants_*.npz"
SEAL = "# Written by `trainzoo port`, which replaces this file only while it is unedited: "
FROM_A_LIBRARY = re.compile(r'"""((?:timm|torchvision):\w+), as its library builds it')


def sealed(text: str) -> str:
    return f"{SEAL}{hashlib.sha256(text.encode()).hexdigest()[:12]}\n{text}"


def is_unedited(path: Path) -> bool:
    text = path.read_text(encoding="utf-8", errors="replace")
    return text == sealed(text.partition("\n")[2])


def user_s_own(folder: Path) -> Path | None:
    """A file that a new port would replace, and must not."""
    return next(
        (path for path in (folder / MODEL, folder / UNPROVEN) if path.exists() and not is_unedited(path)),
        None,
    )


def origin(model: Path) -> str | None:
    """LIBRARY:NAME, if `port` wrote this model's PyTorch form for a library's network."""
    path = model / "pytorch" / MODEL
    found = path.is_file() and FROM_A_LIBRARY.match(path.read_text(encoding="utf-8", errors="replace"))
    return found[1] if found else None


def defined(path: Path, kind: type) -> list[str]:
    """The names of a file's classes or functions."""
    try:
        statements = ast.parse(path.read_bytes(), str(path)).body if path.is_file() else []
    except SyntaxError as error:
        raise Refusal(f"{path}, line {error.lineno}: {error.msg}.") from None
    return [getattr(each, "name", "") for each in statements if isinstance(each, kind)]


def put_unproven(made: Path, folder: Path) -> None:
    """From the folder in which the porter wrote it."""
    folder.mkdir(exist_ok=True)
    for constants in made.glob(CONSTANTS):
        with files.replacing(folder / constants.name) as partial:
            partial.write_bytes(constants.read_bytes())
    files.write_text(folder / UNPROVEN, sealed((made / MODEL).read_text(encoding="utf-8")))


def remove_unused_constants(folder: Path) -> None:
    texts = b"".join(path.read_bytes() for path in folder.glob("*.py"))
    for path in folder.glob(CONSTANTS):
        if path.name.encode() not in texts:
            path.unlink()


def bound(path: Path) -> set[str]:
    """The names that a file defines, assigns or imports at its top."""
    table = symtable.symtable(path.read_text(encoding="utf-8"), str(path), "exec")
    return {each.get_name() for each in table.get_symbols() if each.is_assigned() or each.is_imported()}
