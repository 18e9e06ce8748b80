"""A cycle-level simulator and a cost model of tile accelerators.

    machine = tpusim.Machine("h200", {"l2.size": "40MiB"})
    program = tpusim.compile(machine, "gemm", m=4096, n=4096, k=4096)
    tpusim.predict(machine, program).cycles, tpusim.simulate(machine, program).cycles

Keywords are the flags of the `tpusim` command, and results hold the fields of its JSON reports.
"""

from . import _core
from .commands import command
from .errors import CheckFailed, Error, InputError, MachineFault
from .machine import Machine, machines
from .mapping import MappingCounts, map
from .program import Program, compile, kernels, load
from .pytorch import TorchModel, from_torch
from .report import Report
from .run import Prediction, Simulation, predict, simulate
from .studies import Calibration, Comparison, Splits, calibrate, compare, diff, split
from .sweeps import Sweep, sweep

__version__ = _core.version

__all__ = [
    "Calibration",
    "CheckFailed",
    "Comparison",
    "Error",
    "InputError",
    "Machine",
    "MachineFault",
    "MappingCounts",
    "Prediction",
    "Program",
    "Report",
    "Simulation",
    "Splits",
    "Sweep",
    "TorchModel",
    "calibrate",
    "command",
    "compare",
    "compile",
    "diff",
    "from_torch",
    "kernels",
    "load",
    "machines",
    "map",
    "predict",
    "simulate",
    "split",
    "sweep",
]
