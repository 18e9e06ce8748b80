"""Loop-nest mappings."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from typing import Any

from . import _core
from .commands import Job
from .files import guarded
from .machine import Machine
from .program import Program, load
from .report import Path, Report


class MappingCounts(Report):
    """The report of `tpusim map`: `computes`, `cycles`, `energy_pj`, `accesses`..."""

    _main_table = "accesses"
    #: What the mapping compiles to, where it is for a machine.
    compiled: Program | None = None


def _named_text(document: Path | Mapping[str, Any], number: int) -> tuple[str, str | None]:
    """A file has only its name."""
    if isinstance(document, Mapping):
        return f"document {number}", json.dumps(document, indent=1, default=lambda x: x.tolist())
    if isinstance(document, str) and "\n" in document:
        return f"document {number}", document
    return os.fspath(document), None


def map(
    *documents: Path | Mapping[str, Any],
    machine: Machine | Path | None = None,
    explain: bool = False,
    no_first_read_elision: bool = False,
    **flags: Any,
) -> MappingCounts:
    """Counts the accesses, cycles and energy of a loop-nest mapping.

    The documents together hold a problem, an architecture and a mapping, as Timeloop or AccelForge
    has them. Each is a file, lines of YAML, or a dict.

    With `machine`, that is the architecture, and the result's `compiled` is a Program. Other
    keywords are then flags of `tpusim map`, such as `simulate=True` and `dtype`.
    """
    texts = [_named_text(document, i + 1) for i, document in enumerate(documents)]
    if texts and machine is None and not flags:
        elides = not no_first_read_elision
        return MappingCounts(*guarded(lambda: _core.count_mapping(texts, explain, elides)))
    flags.update(explain=explain, no_first_read_elision=no_first_read_elision)
    with Job("map", machine) as job:
        job.add_keywords(None, flags)
        program = job.path("mapping.bin")
        if machine is not None:
            job.words.append(f"--output={program}")
        files = [name if text is None else job.file(name, text.encode()) for name, text in texts]
        result = job.run(MappingCounts, files)
        if machine is not None:
            result.compiled = load(program)
            result.compiled._sources = result._sources
        return job.checked(result)
