"""Jobs of many runs: comparing, calibrating and ranking splits."""

from __future__ import annotations

import csv
import io
import os
import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from .commands import Job, Operand
from .errors import InputError
from .flags import text_of
from .machine import Machine, as_machine
from .program import Program
from .report import Path, Report

if TYPE_CHECKING:
    import pandas

Programs = Program | Path | Iterable[Program | Path]


def _listed(programs: Programs) -> list[Program | Path]:
    alone = isinstance(programs, (Program, str)) or not isinstance(programs, Iterable)
    listed: list[Any] = [programs] if alone else list(programs)  # type: ignore[arg-type]
    if not all(isinstance(each, (Program, str, os.PathLike)) for each in listed):
        raise TypeError("expected Programs or their files; pass a kernel to compile() first")
    return listed


class Comparison(Report):
    """The report of `tpusim compare`: `mean_error_percent`, `rank_correlation`, `programs`..."""

    _main_table = "programs"


def compare(
    machine: Machine | Path, programs: Programs, /, *, check: bool = True, **flags: Any
) -> Comparison:
    """Holds the prediction against the simulation, for programs, their files, or a folder of them.

    Keywords are flags of `tpusim compare`, such as `jobs`. A program that is further off than
    `max_divergence` raises CheckFailed, unless `check` is false.
    """
    with Job("compare", machine) as job:
        job.add_keywords(None, flags)
        return job.checked(job.run(Comparison, _listed(programs)), check)


def diff(
    first: tuple[Machine | Path, Operand],
    second: tuple[Machine | Path, Operand],
    /,
    **flags: Any,
) -> Report:
    """Sets two runs side by side, and says what changed. Each is a machine and a program.

    A kernel or a model is compiled for each machine, with the dims and options among the keywords.
    The others are flags of `tpusim diff`, such as `predict_only=True`.
    """
    machines = as_machine(first[0]), as_machine(second[0])
    # The command gives the first machine's settings to the second too.
    one_sided = machines[0]._settings.keys() - machines[1]._settings.keys()
    with Job("diff", None if one_sided else machines[0]) as job:
        if one_sided:
            job.words.append(f"--config={job.operand(machines[0])}")
        job.add_machine(machines[1], "second-config", "second-set")
        programs = [job.add_keywords(first[1], flags)]
        if first[1] != second[1]:
            programs.append(job.choices(second[1], flags)[0])
        return job.checked(job.run(Report, programs))


class Calibration(Report):
    """The report of `tpusim calibrate`: `constants`, `fitted_on`, `held_out`, `rows`..."""

    _main_table = "rows"
    #: The machine with the fitted values.
    fitted: Machine


def _csv_of(measurements: Any, job: Job) -> bytes:
    records = measurements.to_dict("records") if hasattr(measurements, "columns") else measurements
    # pandas fills a missing cell with NaN, which alone is not equal to itself.
    rows = [
        {name: value for name, value in record.items() if value is not None and value == value}
        for record in records
    ]
    text = io.StringIO()
    writer = csv.DictWriter(text, list({name: None for row in rows for name in row}))
    writer.writeheader()
    for row in rows:
        if "program" in row:
            row["program"] = os.path.abspath(job.operand(row["program"]))
        writer.writerow({name: text_of(value) for name, value in row.items()})
    return text.getvalue().encode()


def calibrate(
    machine: Machine | Path,
    programs: Programs = (),
    /,
    *,
    measurements: Path | pandas.DataFrame | Iterable[Mapping[str, Any]] | None = None,
    fit: str | Iterable[str] | None = None,
    **flags: Any,
) -> Calibration:
    """Fits the cost model to the simulator, or else the keys in `fit` to `measurements`.

        calibrate(machine, measurements=frame, fit=["dispatch.launch"]).fitted

    `measurements` is a CSV file, a pandas frame or a list of dicts, whose `program` column may hold
    Programs. With neither it nor `programs`, probes are made for the machine. Other keywords are
    flags of `tpusim calibrate`, such as `probes`, `hold_out` and `where={"dtype": "bf16"}`.
    """
    machine = as_machine(machine)
    keys = [fit] if isinstance(fit, str) else list(fit or ())
    with Job("calibrate", machine) as job:
        if measurements is not None and not isinstance(measurements, (str, os.PathLike)):
            measurements = job.file("measurements", _csv_of(measurements, job), ".csv")
        job.add_keywords(None, {**flags, "fit": keys, "measurements": measurements})
        fitted = job.path("fitted.yaml") if keys or measurements is None else None
        job.add_output(fitted)
        result = job.run(Calibration, _listed(programs))
        result.fitted = machine if fitted is None else machine.replace(_own_settings(fitted))
        if fitted is not None:
            result.fitted._sources = result._sources
        return job.checked(result)


def _own_settings(path: str) -> dict[str, str]:
    """The keys that a config gives itself, and does not inherit."""
    return {
        key: entry["text"]
        for key, entry in Machine(path).to_dict()["keys"].items()
        if entry["from"].startswith(path) and key != "name"
    }


class Splits(Report):
    """The report of `tpusim split`: `best`, `splits`..."""

    _main_table = "splits"

    @property
    def best_dims(self) -> dict[str, int]:
        """The best split, as keywords for compile()."""
        if self.best is None:
            raise InputError(f"no split of {self.program} fits on {self.chips} chips")
        return {name: int(ways) for name, ways in re.findall(r"(\w+)=(\d+)", self.best)}


def split(machine: Machine | Path, model: Path, /, **keywords: Any) -> Splits:
    """Ranks the ways to split a Hugging Face config.json over several chips.

        split(machine, "config.json", chips=16, batch=64, length=2048, output=256)

    Keywords are dims and options, and flags of `tpusim split` such as `rank_by` and `dtype`.
    """
    with Job("split", machine) as job:
        job.add_keywords(model, keywords)
        return job.checked(job.run(Splits, [model]))
