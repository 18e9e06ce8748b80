"""Jobs of many runs: comparing, calibrating, sweeping and ranking splits."""

from __future__ import annotations

import csv
import io
import os
import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from .commands import Job, keyword_words
from .errors import InputError
from .flags import flag_words, text_of
from .machine import Machine, as_machine
from .program import Program
from .report import Path, Report, frame_of

if TYPE_CHECKING:
    import pandas

Programs = Program | Path | Iterable[Program | Path]


def _listed(programs: Programs) -> list[Program | Path]:
    return [programs] if isinstance(programs, (Program, str, os.PathLike)) else list(programs)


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
        job.words += keyword_words("compare", None, flags)
        return job.checked(job.run(Comparison, _listed(programs)), check)


def diff(
    first: tuple[Machine | Path, Program | Path],
    second: tuple[Machine | Path, Program | Path],
    /,
    **flags: Any,
) -> Report:
    """Sets two runs side by side, and says what changed. Each is a machine and a program.

    Keywords are flags of `tpusim diff`, such as `predict_only=True`.
    """
    machines = as_machine(first[0]), as_machine(second[0])
    # The command gives the first machine's settings to the second too.
    one_sided = machines[0]._settings.keys() - machines[1]._settings.keys()
    with Job("diff", None if one_sided else machines[0]) as job:
        if one_sided:
            job.words.append(f"--config={job.file('first.yaml', str(machines[0]).encode())}")
        job.words += machines[1]._words("second-config", "second-set")
        job.words += keyword_words("diff", first[1], flags)
        programs = [first[1]] if first[1] == second[1] else [first[1], second[1]]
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
        job.words += keyword_words("calibrate", None, {**flags, "fit": keys})
        if measurements is not None and not isinstance(measurements, (str, os.PathLike)):
            measurements = job.file("measurements.csv", _csv_of(measurements, job))
        job.words += flag_words("measurements", measurements, "CSV")
        fitted = job.path("fitted.yaml") if keys or measurements is None else None
        job.words += flag_words("output", fitted, "PATH")
        result = job.run(Calibration, _listed(programs))
        result.fitted = machine if fitted is None else machine.replace(_own_settings(fitted))
        return job.checked(result)


def _own_settings(path: str) -> dict[str, str]:
    """The keys that a config gives itself, and does not inherit."""
    return {
        key: entry["text"]
        for key, entry in Machine(path).to_dict()["keys"].items()
        if entry["from"].startswith(path) and key != "name"
    }


class Sweep(Report):
    """The report of `tpusim sweep`: `axes`, `points`, `ranking`..."""

    _main_table = "points"

    def to_frame(self, table: str | None = None) -> pandas.DataFrame:
        """A row for each point, with a column for each axis, and ones such as `analytic.time_ns`.

        An axis of numbers is in the unit that `axes` gives it.
        """
        if table not in (None, "points"):
            return super().to_frame(table)
        rows = []
        for point in self._fields["points"]:
            # A model that did not run has no columns of its own.
            absent = [model for model in ("analytic", "simulated") if point[model] is None]
            rest = {key: point[key] for key in point if key not in ("schema", "values", *absent)}
            rows.append({"point": point["point"], **point["values"], **rest})
        return frame_of(rows)


def axis_words(flag: str, axes: Mapping[Any, Any]) -> list[str]:
    words = []
    for keys, values in axes.items():
        name = text_of(keys, "+")
        # Within one value, a list is the sides of a tile, the rows of a layout, or a set.
        separator = "x" if name.startswith("compile.") else " / " if "layout" in name else " "
        if isinstance(values, str) or not isinstance(values, Iterable):
            values = [values]
        words.append(f"--{flag}={name}=" + ",".join(text_of(item, separator) for item in values))
    return words


def sweep(
    machine: Machine | Path | None,
    what: Program | Path | None,
    /,
    vary: Mapping[Any, Any] | None = None,
    *,
    folder: Path | None = None,
    **keywords: Any,
) -> Sweep:
    """Predicts a grid of machines and shapes, and simulates the best.

        sweep(machine, "gemm", {"l2.size": ["8MiB", "32MiB"], "dim.m": "1..64:x2"}, n=4096, k=4096)

    `what` is a program, or what compile() takes, or a sweep file; that may name the machine itself.
    `vary` has a list or a range for each key, and keys in a tuple move together. `folder` keeps the
    results, so that the same call resumes, where `what` is a kernel or a file of yours.

    Other keywords are dims and options, and flags of `tpusim sweep` such as `simulate`, `rank_by`,
    `jobs` and `slurm`.
    """
    with Job("sweep", machine) as job:
        job.words += axis_words("vary", vary or {}) + keyword_words("sweep", what, keywords)
        job.words += flag_words("output", folder, "FOLDER")
        return job.checked(job.run(Sweep, [] if what is None else [what]))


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
        job.words += keyword_words("split", model, keywords)
        return job.checked(job.run(Splits, [model]))
