"""What trainzoo keeps in its home, and removing what no run is using. Standard library only."""

from __future__ import annotations

import contextlib
import fcntl
import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from trainzoo import files
from trainzoo.errors import Refusal, suggest

# Each kind's folder, and the names that we give there. Anything else is the user's, and is never touched.
KINDS = {
    "datasets": ("datasets", r"[0-9a-f]{16}"),
    "unpacked": ("unpacked", r"[0-9a-f]{16}"),
    "pixels": ("pixels", r"[0-9a-f]{12}-\w+-\d+x\d+-\w+"),
    "compiled": ("", "compiled"),
    "graphs": ("graphs", r"[0-9a-f]{16}"),
    "ports": ("ports", r"[0-9a-f]{16}"),
    "environments": ("environments", r"[\w-]+-py3\.\d+-[0-9a-f]{10}"),
    "containers": ("containers", r"[0-9a-f]{12}"),
}
_LOCKS = (files.USE_LOCK, files.BUILD_LOCK)
_SUFFIXES = "|".join(map(re.escape, ("", files.PARTIAL_SUFFIX, *_LOCKS)))


@dataclass(frozen=True)
class Entry:
    kind: str
    path: Path

    @property
    def parts(self) -> list[Path]:
        """With what an interrupted build or removal left."""
        return list(filter(os.path.lexists, (self.path, files.beside(self.path, files.PARTIAL_SUFFIX))))

    def about(self) -> str:
        with contextlib.suppress(OSError):
            return files.beside(self.path, files.USE_LOCK).read_text(encoding="utf-8", errors="replace")
        return ""

    def last_used(self) -> float:
        times = [0.0]
        for path in (*self.parts, files.beside(self.path, files.USE_LOCK)):
            with contextlib.suppress(OSError):
                times.append(path.lstat().st_mtime)
        return max(times)

    def in_use(self) -> bool:
        return any(files.is_locked(files.beside(self.path, lock), fcntl.LOCK_EX) for lock in _LOCKS)

    def size(self) -> int:
        total = 0
        tops = (top for top in self.parts if not top.is_symlink())
        for folder, _, names in (level for top in tops for level in os.walk(top)):
            for name in names:
                with contextlib.suppress(OSError):
                    total += os.lstat(os.path.join(folder, name)).st_size
        return total

    def remove(self) -> bool:
        """False if a run has it. One that wants it meanwhile waits, and then makes it again."""

        def give_up() -> None:
            raise BlockingIOError

        locks = [files.beside(self.path, lock) for lock in _LOCKS]
        partial = files.beside(self.path, files.PARTIAL_SUFFIX)
        with contextlib.suppress(BlockingIOError), contextlib.ExitStack() as stack:
            for lock in locks:
                stack.enter_context(files.locked(lock, give_up))
            _delete(partial)
            if os.path.lexists(self.path):
                self.path.rename(partial)  # so that a half-removed entry is never taken for whole
                _delete(partial)
            for lock in reversed(locks):
                lock.unlink()
            return True
        return False


def _delete(path: Path) -> None:
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
    else:
        shutil.rmtree(path)


def entries(chosen: Sequence[str] = ()) -> list[Entry]:
    """Those of the chosen kinds and names, or all."""
    found = []
    for kind, (folder, pattern) in KINDS.items():
        parent, ours = files.home() / folder, re.compile(f"({pattern})({_SUFFIXES})")
        names = {match[1] for path in parent.glob("*") if (match := ours.fullmatch(path.name))}
        found += [Entry(kind, parent / name) for name in sorted(names)]
    known = [*KINDS, *(entry.path.name for entry in found)]
    if unknown := [word for word in chosen if word not in known]:
        hint = suggest(unknown[0], known) or f" Give an entry's name, or a kind: {', '.join(KINDS)}."
        raise Refusal(f"The cache has no `{unknown[0]}`.{hint}")
    return [entry for entry in found if not chosen or entry.kind in chosen or entry.path.name in chosen]
