"""The files that an object was made from. Nothing that it writes may replace one."""

from __future__ import annotations

import os
import pathlib
from collections.abc import Callable
from typing import TypeVar

from . import _core

#: A file's name.
Path = str | os.PathLike[str]
#: Absolute, so that they outlast a change of the working directory.
Sources = frozenset[pathlib.Path]

Result = TypeVar("Result")


def guarded(work: Callable[[], Result], sources: Sources = frozenset()) -> tuple[Result, Sources]:
    """What `work` returns, and `sources` with the files that it read. It may replace none."""
    result, read = _core.guarded(work, [path for path in sources if path.exists()])
    return result, sources.union(read)


def write(path: Path, content: bytes, sources: Sources) -> None:
    """Writes all of it or nothing."""
    guarded(lambda: _core.write_file(os.fspath(path), content), sources)


def files_at(path: Path) -> Sources:
    """The file, or those in the folder. A kernel's name has none."""
    whole = pathlib.Path(path).absolute()
    found = whole.iterdir() if os.path.isdir(path) else [whole]
    return frozenset(each for each in found if os.path.isfile(each))


def version_of(path: Path) -> tuple[int, int] | None:
    """It changes when the file does."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
