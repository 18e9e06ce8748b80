"""Sweeps over machines and shapes."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterable, Mapping
from typing import Any

from .commands import Job, Operand
from .errors import InputError
from .flags import flag_words, text_of
from .language.definition import Kernel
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
    #: For each value of the axis "program": the arguments of the kernel that were varied.
    _arguments: Mapping[str, dict[str, Any]] = {}

    def _row(self, record: dict[str, Any]) -> dict[str, Any]:
        if "status" not in record:
            return record
        number = "point" if "point" in record else "design"
        # A model that did not run has no columns of its own.
        absent = [model for model in ("analytic", "simulated") if record[model] is None]
        rest = {key: record[key] for key in record if key not in ("schema", "values", *absent)}
        arguments = self._arguments.get(record["values"].get("program"), {})
        return {number: record[number], **arguments, **record["values"], **rest}


def _listed(values: Any) -> list[Any]:
    alone = isinstance(values, (str, Report, Mapping)) or not isinstance(values, Iterable)
    return [values] if alone else list(values)


def _take_arguments(what: Any, vary: dict[Any, Any]) -> list[dict[str, Any]]:
    """Takes the axes that are a kernel's own parameters, and gives their combinations."""
    axes = []
    for keys in list(vary) if isinstance(what, Kernel) else ():
        names = _listed(keys)
        if all(name in what.parameters for name in names):
            if isinstance(values := vary.pop(keys), str) and ".." in values:
                raise InputError(f"{text_of(keys, '+')} goes to Python, so give it a list")
            axes.append([dict.fromkeys(names, value) for value in _listed(values)])
    choices = itertools.product(*axes) if axes else ()
    return [{name: value for part in each for name, value in part.items()} for each in choices]


def _axis_word(job: Job, keys: Any, values: Any) -> str:
    name = text_of(keys, "+")
    values = _listed(values)
    if name in ("config", "program"):
        values = [job.operand(value) for value in values]
    if name == "compile.replace":
        values = [";".join(job.replacements(value)) or "none" for value in values]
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
    flags: dict[str, list[str]] = {}
    for flag in choices.flags:
        key, _, value = flag.removeprefix("--").partition("=")
        flags.setdefault(key, []).append(value or "yes")
    keys += [f"compile.{key}={';'.join(items)}" for key, items in flags.items()]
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
    takes machines, "program" what `what` takes, and "compile.replace" what compile()'s `replace`
    takes. A parameter of a kernel of your own is a key too.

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
        axes = dict(vary or {})
        variants = {}
        if arguments := _take_arguments(what, axes):
            if workloads or "program" in axes or not isinstance(what, Kernel):
                raise InputError(
                    "a kernel's parameters vary the program, so they cannot go with other programs "
                    "or workloads; vary a dim, and name it in `together`"
                )
            variants = {job.operand(what.using(**each)): each for each in arguments}
            what, axes["program"] = None, list(variants)
        job.words += [_axis_word(job, keys, values) for keys, values in axes.items()]
        job.words += flag_words("constraint", constraints, "CONDITION")
        job.words += flag_words("derive", derived, "NAME=EXPRESSION")
        for name, given in (workloads or {}).items():
            job.words.append(f"--workload={name}={_workload_text(job, name, given, what)}")
        job.add_output(folder)
        result = job.run(Sweep, [] if what is None else [what])
        result._arguments = {job.shown(path): each for path, each in variants.items()}
        return job.checked(result, check)
