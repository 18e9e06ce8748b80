#!/usr/bin/env python3
"""Hold the prediction and its warnings against the simulator, on machines that are not bundled.

Each kernel is compiled anew for each machine, so the compiler is free to pick what the model
underprices. An error is the larger of the two times over the smaller.
"""

import argparse
import hashlib
import itertools
import json
import shlex
import statistics
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from design_space import ROOT, SPACES, Case, ask, draw_cases

FAR_OFF, CLOSE = 15, 5


@dataclass
class Run:
    predicted: int
    simulated: int
    regimes: list[str]

    @property
    def error(self) -> float:
        return 100 * (max(self.predicted, self.simulated) / min(self.predicted, self.simulated) - 1)


def measure(tpusim: Path, case: Case, folder: Path) -> Run:
    """A program that `folder` has seen on this machine is not simulated again."""
    fresh = folder / "prog.bin"
    ask(tpusim, "compile", *case.machine, *case.kernel, "-o", str(fresh))
    name = hashlib.sha256(fresh.read_bytes() + repr(case.machine).encode()).hexdigest()[:12]
    program, record = fresh.rename(folder / f"{name}.bin"), folder / f"{name}.json"
    if not record.exists():
        report = ask(tpusim, "run", "--advice", "none", *case.machine, str(program))
        cycles = report["simulated"]["cycles"]
        record.write_text(json.dumps(vars(case) | {"cycles": cycles}))
    analytic = ask(tpusim, "analyze", "--advice", "none", *case.machine, str(program))["analytic"]
    regimes = [warning["regime"] for warning in analytic["warnings"]]
    return Run(analytic["cycles"], json.loads(record.read_text())["cycles"], regimes)


def measure_all(args: argparse.Namespace, device: str, folder: Path) -> list[list[Run]]:
    """The runs of each kernel."""
    groups: list[list[Run]] = []
    for cases in draw_cases(args.tpusim, device, args.seed, args.kernels, args.machines, args.wild):
        groups.append([])
        for case in cases:
            words = shlex.join(case.machine + case.kernel)
            try:
                run = measure(args.tpusim, case, folder)
            except subprocess.CalledProcessError as error:
                print(f"  left out: {words}: {error.stderr.strip()}")
                continue
            groups[-1].append(run)
            if args.verbose and run.error > FAR_OFF:
                print(f"  {run.predicted} for {run.simulated} {run.regimes}: {words}")
    return groups


def accuracy(groups: list[list[Run]]) -> str:
    errors = [run.error for group in groups for run in group]
    ranked = [
        slow.predicted > fast.predicted
        for group in groups
        for slow, fast in itertools.permutations(group, 2)
        if slow.simulated > 1.1 * fast.simulated
    ]
    return (f"{len(errors)} runs, mean {statistics.mean(errors):.1f}%, 95th percentile "
            f"{statistics.quantiles(errors, n=20)[-1]:.1f}%, worst {max(errors):.0f}%; "
            f"{sum(ranked)} of {len(ranked)} pairs in order")


def warnings(runs: list[Run]) -> str:
    def share(some: list[Run]) -> str:
        regimes = Counter(regime for run in some for regime in run.regimes)
        named = ", ".join(f"{regime} {count}" for regime, count in regimes.most_common())
        return f"{sum(bool(run.regimes) for run in some)} of {len(some)} ({named or 'none'})"

    return (f"  warned, over {FAR_OFF}% off: {share([r for r in runs if r.error > FAR_OFF])}\n"
            f"  warned, within {CLOSE}%: {share([r for r in runs if r.error <= CLOSE])}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", action="append", choices=SPACES, help="by default, all")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--kernels", type=int, default=50)
    parser.add_argument("--machines", type=int, default=6, help="for each kernel")
    parser.add_argument("--wild", action="store_true", help="more keys, further, and ragged sizes")
    parser.add_argument("--keep", type=Path, metavar="FOLDER",
                        help="keeps simulated times, which hold while the simulator is unchanged")
    parser.add_argument("--verbose", action="store_true", help="list the runs that are far off")
    parser.add_argument("--tpusim", type=Path, default=ROOT / "build/tpusim")
    args = parser.parse_args()
    everything: list[Run] = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for device in args.device or SPACES:
            groups = measure_all(args, device, folder)
            runs = [run for group in groups for run in group]
            everything += runs
            print(f"{device}: {accuracy(groups)}\n{warnings(runs)}", flush=True)
    if len(args.device or SPACES) > 1:
        print(f"together\n{warnings(everything)}")


if __name__ == "__main__":
    main()
