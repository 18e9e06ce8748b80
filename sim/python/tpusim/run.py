"""Predicting and simulating, in this process."""

from __future__ import annotations

import functools
import json
import os
import sys
import threading
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from . import _core
from .errors import CheckFailed, InputError
from .files import Sources, guarded
from .flags import flags_of, words_of
from .machine import Machine, as_machine
from .program import Program, load
from .report import Path, Report

if TYPE_CHECKING:
    from numpy import float32
    from numpy.typing import NDArray

#: The fields of a model's figures that advice changes. The others need not wait for it.
_ADVISED = {"bottleneck", "operators", "stages"}


class _Run(Report):
    _main_table = "stages"
    #: The part of the report whose figures are attributes.
    _model: str

    def __init__(self, run: _core.Run, sources: Sources) -> None:
        super().__init__(run, sources)
        #: These two are there without the rest of the report, which is made when first asked for.
        self.cycles = run.cycles()
        self.time_ns = run.time_ns()

    def _lifted(self, report: dict[str, Any]) -> dict[str, Any]:
        return {**report, **report[self._model]}

    @functools.cached_property
    def _figures(self) -> dict[str, Any]:
        run = self._forms
        figures = json.loads(run.figures(self._model)) if isinstance(run, _core.Run) else {}
        return {name: value for name, value in figures.items() if name not in _ADVISED}

    def _field(self, name: str) -> Any:
        return self._figures[name] if name in self._figures else self._fields[name]


class Prediction(_Run):
    """The report of `tpusim analyze`.

    The figures under `analytic` are attributes too: `cycles`, `time_ns`, `energy_pj`, `ideal_ns`,
    `warnings`, `bottleneck`, `stages`, `operators` and the rest. `advice` lists the changes to the
    machine that were tried, the best first.
    """

    _model = "analytic"


class Simulation(_Run):
    """The report of `tpusim run`.

    The figures under `simulated` are attributes too. `analytic` has the prediction's, and
    `divergence` says where the two differ.
    """

    _model = "simulated"

    def __init__(self, run: _core.Run, sources: Sources) -> None:
        super().__init__(run, sources)
        #: Why a check failed, or None.
        self.failure = run.failure()
        #: The results by name, where `inputs` were given.
        self.outputs = {name: _array(shape, data) for name, shape, data in run.outputs()}

    @property
    def output(self) -> NDArray[float32]:
        """The one array in `outputs`."""
        if not self.outputs:
            raise InputError("there are no outputs; give inputs, and let the run compute values")
        if len(self.outputs) > 1:
            raise InputError(f"there are several outputs; use one of {list(self.outputs)}")
        return next(iter(self.outputs.values()))


def _array(shape: list[int], doubles: bytes) -> NDArray[float32]:
    import numpy

    return numpy.frombuffer(doubles, numpy.float64).astype(numpy.float32).reshape(shape)


def _as_program(program: Program | Path, machine: Machine) -> Program:
    if isinstance(program, Program):
        return program
    if not isinstance(program, (str, os.PathLike)) or _core.kernel_declarations(str(program)):
        raise TypeError("expected a Program or its file; pass a kernel to compile() first")
    return load(program, machine)


@functools.cache
def _run_flags(command: str) -> dict[str, str]:
    compiles = flags_of("compile")
    return {name: value for name, value in flags_of(command).items() if name not in compiles}


def _run_of(machine: Machine, program: Program, words: list[str]) -> _core.Run:
    recompiles = any(word.lower() == "--advice=recompile" for word in words)
    if recompiles and program._recipe is not None and program._recipe.machine != machine:
        # What compiling alone gains would be put down to each change.
        raise InputError(
            f"{program.name} was compiled for another machine; for advice='recompile', compile it "
            "for this one"
        )
    return _core.predict(machine._loaded, program._loaded, words)


def _ignore_progress(stages: int, cycles: int) -> None:
    pass


def predict(machine: Machine | Path, program: Program | Path, /, **flags: Any) -> Prediction:
    """Prices a program with the cost model. Other threads run meanwhile.

    Keywords are flags of `tpusim analyze`, such as `full=True` or `advice="recompile"`.
    """
    machine = as_machine(machine)
    words = words_of("predict", _run_flags("analyze"), flags)
    program = _as_program(program, machine)
    return Prediction(_run_of(machine, program, words), machine._sources | program._sources)


def simulate(
    machine: Machine | Path,
    program: Program | Path,
    /,
    inputs: Mapping[str, Any] | None = None,
    *,
    check: bool = True,
    timeline: bool | None = None,
    progress: Callable[[int, int], object] | None = None,
    **flags: Any,
) -> Simulation:
    """Runs a program cycle by cycle, and predicts it too.

        simulate(machine, program, {"a": a, "w": w}).output

    `inputs` holds arrays by the names in `program.inputs`. The program is compiled again around
    them, and the result has `outputs`.

    A failed check raises CheckFailed, unless `check` is false. `timeline` records what the page's
    timeline needs, which takes time; by default only a notebook does. `progress(stages, cycles)` is
    called about 20 times a second, and what it raises stops the run, as Ctrl-C does.

    Other keywords are flags of `tpusim run`: `timing_only`, `max_cycles`, `max_divergence`, `full`,
    `advice`, `all_chips`, `trace="run.json"` and the other traces.

    Other threads run meanwhile, but the simulations of one process take turns.
    """
    machine = as_machine(machine)
    words = words_of("simulate", _run_flags("run"), flags)
    program = _as_program(program, machine)
    if inputs:
        program = program._with_inputs(inputs)
    has_inputs = program._recipe is not None and bool(program._recipe.arrays)
    if timeline is None:
        timeline = "ipykernel" in sys.modules
    # Only the main thread handles signals.
    if progress is None and threading.current_thread() is threading.main_thread():
        progress = _ignore_progress
    run = _run_of(machine, program, words)
    with_outputs = has_inputs and not flags.get("timing_only")
    sources = machine._sources | program._sources
    guarded(lambda: run.simulate(bool(timeline), with_outputs, progress), sources)
    result = Simulation(run, sources)
    if check and result.failure:
        raise CheckFailed(result.failure, result)
    return result
