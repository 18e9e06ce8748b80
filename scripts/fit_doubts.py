#!/usr/bin/env python3
"""Fit the table of doubts by which a prediction warns, for one kind of core.

Each FOLDER holds simulated runs, as `validate_space.py --keep FOLDER` leaves them. Fit again after
a change to the model, and then measure on other seeds. docs/model.md describes the doubts.
"""

import argparse
import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from design_space import ROOT
from validate_space import CLOSE, FAR_OFF, Run

Reals: TypeAlias = NDArray[np.floating]


@dataclass(frozen=True)
class Model:
    """The prediction for one kind of core."""

    folder: str
    namespace: str
    #: The measures that may be a doubt's cause, by regime.
    causes: dict[str, tuple[str, ...]]
    #: The share of the close runs' stages that may warn.
    false_alarms: float
    #: As kLeastCondition in its doubts.hpp.
    least_condition: float

    @property
    def regimes(self) -> dict[str, str]:
        return {cause: regime for regime, causes in self.causes.items() for cause in causes}


#: By `core.kind`.
MODELS = {
    "interlocked": Model("analytic/interlocked", "tpusim", causes={
        "unfair_network": ("opening", "starved"),
        "backpressure": ("backed_up",),
        "staggered_start": ("parting",),
        "core_overlap": ("unoverlapped", "tight_loops"),
        "hot_blocks": ("longest_turn", "straggle", "herd_scatter", "slice_scatter"),
        "short_ring": ("uncached_scatter",),
        "partial_misses": ("miss_scatter",),
        "near_capacity": ("marginal",),
        "l2_drift": ("drift", "long_drift"),
        "dram_pauses": ("refresh", "refresh_in_slack"),
    }, false_alarms=0.095, least_condition=0.04),
    "in-order": Model("analytic/kohakutpu", "tpusim::kohakutpu", causes={
        "blocked_requests": ("backed_up",),
        "blocked_handover": ("handover_backed_up",),
        "read_order": ("order",),
        "mixed_words": ("mixed_words", "batching"),
        "shared_words": ("words_meet", "words_among_entries"),
        "busy_bus": ("banked_bus",),
        "row_misses": ("row_opening",),
    }, false_alarms=0.04, least_condition=0.004),
}
DOUBTS_A_CAUSE = 3
#: As in analytic/doubt.hpp.
MOST_CONDITIONS = 12
#: The least is for a cause, so that a warning never names one that is next to nothing.
LEAST_POWER, MOST_POWER = 1.0, 6.0
#: What a power costs, against the runs that it sorts rightly.
SPARSENESS = 0.0003
#: The noise on each measure's logarithm, which keeps the fit from hanging on single runs.
JITTER = 0.15
#: A run counts for a part of a far one from this percentage on.
NEARLY_FAR = 8
#: Each step takes this many far runs and as many close ones, which weigh this much more.
BATCH, CLOSE_WEIGHT = 600, 1.6


@dataclass
class Runs:
    names: list[str]
    #: A row for each stage, and a column for each name.
    measures: Reals
    #: Of each stage's run, in percent.
    errors: Reals

    def only(self, chosen: NDArray[np.bool_]) -> "Runs":
        return Runs(self.names, self.measures[chosen], self.errors[chosen])


def read_runs(folders: list[Path], kind: str, benchmark: Path) -> Runs:
    header = (ROOT / MODELS[kind].folder / "measures.hpp").read_text()
    declared = header.split("enum class")[1].split("};")[0]
    names = re.findall(r"^    (\w+),", declared, flags=re.MULTILINE)
    lines, simulated = [], []
    for path in sorted(path for folder in folders for path in folder.glob("*.json")):
        record = json.loads(path.read_text())
        machine = [word for word in record["machine"] if not word.startswith("--")]
        lines.append("\t".join([str(path.with_suffix(".bin")), *machine]) + "\n")
        simulated.append(record["cycles"])
    printed = subprocess.check_output([benchmark, "measures"], input="".join(lines), text=True)
    measures: list[Reals] = []
    errors: list[float] = []
    for cycles, (cores, predicted, *values) in zip(simulated, map(str.split, printed.splitlines())):
        if cores != kind:
            continue
        error = Run(int(predicted), cycles, []).error
        stages = np.array(values, dtype=float).reshape(-1, len(names))
        # Any long stage can raise a false alarm, but an error is put down to the longest.
        measures.extend(stages if error <= CLOSE else stages[:1])
        errors += [error] * (len(measures) - len(errors))
    return Runs(names, np.array(measures), np.array(errors))


class Doubts:
    """In logarithms, each doubt is a weighted sum of the measures."""

    def __init__(self, model: Model, runs: Runs, seed: int) -> None:
        self.model = model
        self.random = np.random.default_rng(seed)
        self.names = runs.names
        self.causes = np.repeat(list(map(self.names.index, model.regimes)), DOUBTS_A_CAUSE)
        # The second half of the inputs are the measures as causes, which 0 rules out.
        size = len(self.names)
        self.allowed = np.zeros((2 * size, len(self.causes)), dtype=bool)
        self.allowed[:size] = True
        self.allowed[self.causes, np.arange(len(self.causes))] = False
        self.allowed[size + self.causes, np.arange(len(self.causes))] = True
        self.powers = np.abs(self.random.normal(0, 0.1, self.allowed.shape)) * self.allowed
        self.powers[size:] = self.allowed[size:]
        # Centred inputs keep a change of a power from also moving the limit.
        self.centre = np.log(np.tile(runs.measures.mean(axis=0), 2) + model.least_condition)
        self.offsets = -np.quantile(self.inputs(runs) @ self.powers, 0.995, axis=0)

    def inputs(self, runs: Runs) -> Reals:
        both = np.hstack([runs.measures + self.model.least_condition, runs.measures + 1e-30])
        return np.asarray(np.log(both) - self.centre, dtype=np.float32)

    def sizes(self, inputs: Reals) -> Reals:
        return np.exp(np.clip(inputs @ self.powers.astype(np.float32) + self.offsets, -60, 30))

    def descend(self, runs: Runs, steps: int, sparseness: float, moves_powers: bool = True) -> None:
        """Adam, on a logistic loss."""
        inputs = self.inputs(runs)
        weights = np.clip((runs.errors - NEARLY_FAR) / (FAR_OFF - NEARLY_FAR), 0, 1) ** 2
        far = self.random.choice(len(weights), (steps, BATCH), p=weights / weights.sum())
        close = self.random.choice(np.flatnonzero(runs.errors <= CLOSE), (steps, BATCH))
        means, squares = np.zeros((2, len(self.powers) + 1, len(self.offsets)))
        least = LEAST_POWER * (np.arange(len(self.powers)) >= len(self.names))[:, None]
        for step in range(1, steps + 1):
            batch = inputs[np.concatenate([far[step - 1], close[step - 1]])]
            batch += JITTER * self.random.standard_normal(batch.shape, dtype=np.float32)
            sizes = self.sizes(batch)
            total = sizes.sum(axis=1)
            caught, alarmed = np.split(total / (1 + total), 2)
            slopes = np.concatenate([caught - 1, CLOSE_WEIGHT * alarmed]) / BATCH
            by_doubt = (sizes * (slopes / total)[:, None]).astype(np.float32)
            gradient = np.vstack([batch.T @ by_doubt + sparseness / (self.powers + 0.25),
                                  by_doubt.sum(axis=0)])
            means += 0.1 * (gradient - means)
            squares += 0.01 * (gradient**2 - squares)
            change = (0.04 * (1 - step / steps) + 0.002) * means / (1 - 0.9**step) / (
                np.sqrt(squares / (1 - 0.99**step)) + 1e-6)
            self.offsets -= 2 * change[-1]
            if moves_powers:
                self.powers = np.clip(self.powers - change[:-1], least, MOST_POWER) * self.allowed

    def keep_conditions(self, runs: Runs, most: int) -> None:
        """Those that vary most where their doubt's cause is present."""
        off, size = runs.only(runs.errors > CLOSE), len(self.names)
        inputs = self.inputs(off)[:, :size].astype(float)
        present = [inputs[off.measures[:, cause] > 0] for cause in self.causes]
        spread = np.array([each.std(axis=0) if len(each) else np.zeros(size) for each in present]).T
        weight = self.powers[:size] * spread
        self.allowed[:size] &= spread > 1e-6
        self.allowed[:size] &= weight >= np.sort(weight, axis=0)[-min(most, size)]
        self.allowed[:size] &= self.powers[:size] > 0.1
        self.powers *= self.allowed

    def set_limits(self, runs: Runs, false_alarms: float) -> None:
        totals = self.sizes(self.inputs(runs.only(runs.errors <= CLOSE))).sum(axis=1)
        self.offsets -= np.log(np.quantile(totals, 1 - false_alarms))

    def warned(self, runs: Runs) -> NDArray[np.bool_]:
        return np.asarray(self.sizes(self.inputs(runs)).sum(axis=1) >= 1)

    def rows(self) -> list[str]:
        size, found = len(self.names), []
        for cause, powers, offset in zip(self.causes, self.powers.T, self.offsets):
            name, power = self.names[cause], powers[size + cause]
            limit = np.exp((self.centre @ powers - offset) / power)
            factors = [f"{{{self.names[each]}, {powers[each]:g}}}"
                       for each in np.argsort(-powers[:size]) if powers[each] > 0]
            lines = [", ".join(factors[at:at + 4]) for at in range(0, len(factors), 4)]
            head = f"Regime::{self.model.regimes[name]}, {limit:.3g}, {{{name}, {power:g}}}"
            conditions = ",\n           ".join(lines)
            found.append(f"        {{{head},\n         {{{{{conditions}}}}}}},\n")
        return found


def fit(model: Model, runs: Runs, false_alarms: float, seed: int) -> Doubts:
    doubts = Doubts(model, runs, seed)
    doubts.descend(runs, 1200, SPARSENESS / 5)
    for most in (3 * MOST_CONDITIONS, 3 * MOST_CONDITIONS // 2, MOST_CONDITIONS):
        doubts.keep_conditions(runs, most)
        doubts.descend(runs, 600, SPARSENESS)
    doubts.descend(runs, 1200, SPARSENESS / 5)
    doubts.powers = np.round(4 * doubts.powers) / 4
    doubts.descend(runs, 200, 0, moves_powers=False)
    doubts.set_limits(runs, false_alarms)
    return doubts


def source_of(doubts: Doubts) -> str:
    rows = doubts.rows()
    return f"""// Written by scripts/fit_doubts.py.
#include "{doubts.model.folder}/doubts.hpp"

namespace {doubts.model.namespace} {{

// clang-format off
std::span<const Doubt<Regime, Measure>> fitted_doubts() {{
    using enum Measure;
    static constexpr std::array<Doubt<Regime, Measure>, {len(rows)}> kDoubts = {{{{
{"".join(rows)}    }}}};
    return kDoubts;
}}
// clang-format on

}}  // namespace {doubts.model.namespace}
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", metavar="FOLDER")
    parser.add_argument("--cores", choices=MODELS, default="interlocked",
                        help="the runs on other cores are left out")
    parser.add_argument("--false-alarms", type=float, metavar="SHARE",
                        help="of the close runs' stages, those that may warn")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--benchmark", type=Path, default=ROOT / "build/tests/tpusim_benchmark")
    parser.add_argument("--output", type=Path, help="by default, the model's doubt_table.cpp")
    args = parser.parse_args()
    model = MODELS[args.cores]
    runs = read_runs(args.folders, args.cores, args.benchmark)
    far = runs.errors > FAR_OFF
    if far.sum() < 100:
        parser.error(f"only {far.sum()} runs on {args.cores} cores are far off, and a fit needs "
                     "100; keep more seeds of validate_space.py --wild")
    false_alarms = model.false_alarms if args.false_alarms is None else args.false_alarms
    doubts = fit(model, runs, false_alarms, args.seed)
    (args.output or ROOT / model.folder / "doubt_table.cpp").write_text(source_of(doubts))
    print(f"{len(doubts.causes)} doubts warn of {doubts.warned(runs)[far].sum()} of the "
          f"{far.sum()} far runs that they were fitted on")


if __name__ == "__main__":
    main()
