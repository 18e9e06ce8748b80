"""Sweeps over machines and shapes."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any

from .commands import Job, Operand
from .errors import InputError
from .flags import flag_words, text_of
from .machine import Machine
from .report import Path, Report


class Sweep(Report):
    """The report of `tpusim sweep`: `axes`, `points`, `designs`, `best`, `ranking`...

    to_frame() has a row for each point, with a column for each axis, and ones such as
    `analytic.time_ns` and `analytic.derived.NAME`. An axis of numbers is in the unit that `axes`
    gives it. With several workloads, to_frame("designs") has a row for each machine. `best` is the
    number of the best design where there are designs, or else of the best point.
    """

    _main_table = "points"

    def _row(self, record: dict[str, Any]) -> dict[str, Any]:
        if "status" not in record:
            return record
        number = "point" if "point" in record else "design"
        # A model that did not run has no columns of its own.
        absent = [model for model in ("analytic", "simulated") if record[model] is None]
        rest = {key: record[key] for key in record if key not in ("schema", "values", *absent)}
        return {number: record[number], **record["values"], **rest}


def _axis_word(job: Job, keys: Any, values: Any) -> str:
    name = text_of(keys, "+")
    if isinstance(values, (str, Report)) or not isinstance(values, Iterable):
        values = [values]
    if name in ("config", "program"):
        values = [job.operand(value) for value in values]
    # Within one value, a list is the sides of a tile, the rows of a layout, or a set.
    separator = "x" if name.startswith("compile.") else " / " if "layout" in name else " "
    return f"--vary={name}=" + ",".join(text_of(value, separator) for value in values)


def _workload_text(job: Job, name: str, given: Any, shared: Operand | None) -> str:
    """As --workload takes it, after the name."""
    keywords = dict(given) if isinstance(given, Mapping) else {"program": given}
    weight = keywords.pop("weight", 1)
    what, choices = job.choices(keywords.pop("program", shared), keywords)
    if what is None:
        raise InputError(f"workload {name} has no program; give it one, or give sweep() one")
    keys = [f"dim.{dim}={size}" for dim, size in choices.dims.items()]
    keys += [f"option.{option}={word}" for option, word in choices.options.items()]
    keys += [f"compile.{flag[2:]}{'' if '=' in flag else '=yes'}" for flag in choices.flags]
    return ",".join([job.operand(what), *keys, f"weight={text_of(weight)}"])


def sweep(
    machine: Machine | Path | None,
    what: Operand | None = None,
    /,
    vary: Mapping[Any, Any] | None = None,
    *,
    constraints: str | list[str] | None = None,
    derived: Mapping[str, str] | None = None,
    workloads: Mapping[str, Any] | None = None,
    folder: Path | None = None,
    check: bool = True,
    **keywords: Any,
) -> Sweep:
    """Predicts a grid of machines and shapes, and simulates the best.

        sweep(machine, "gemm", {"l2.size": ["8MiB", "32MiB"], "dim.m": "1..64:x2"}, n=4096, k=4096)

    `what` is a program, or what compile() takes, or a sweep file; that may name the machine itself.
    `vary` has a list or a range for each key, and keys in a tuple move together. The key "config"
    takes machines, and "program" what `what` takes.

    `derived={"per_watt": "tokens_per_s / power"}` adds columns. Only the points that meet the
    `constraints`, such as "area <= 400mm2", are ranked. If none does, it raises CheckFailed, unless
    `check` is false. `workloads` scores each machine on several. Each is a program, or a dict of
    keywords, with a `weight` and a `program` where those are not 1 and `what`.

    `folder` keeps the results, so that the same call resumes. Programs, kernels and machines that
    have no file of their own are then kept in FOLDER-inputs.

    Other keywords are dims and options, and flags of `tpusim sweep` such as `simulate`, `rank_by`,
    `together`, `advice`, `jobs` and `slurm`.
    """
    kept = None if folder is None else os.path.abspath(folder) + "-inputs"
    with Job("sweep", machine, kept) as job:
        what = job.add_keywords(what, keywords)
        job.words += [_axis_word(job, keys, values) for keys, values in (vary or {}).items()]
        job.words += flag_words("constraint", constraints, "CONDITION")
        job.words += flag_words("derive", derived, "NAME=EXPRESSION")
        for name, given in (workloads or {}).items():
            job.words.append(f"--workload={name}={_workload_text(job, name, given, what)}")
        job.add_output(folder)
        return job.checked(job.run(Sweep, [] if what is None else [what]), check)
