#!/usr/bin/env python3
"""Hold the compiler's search against the model and the simulator, on changed machines.

Each case is a seeded GEMM, linear layer or convolution on a bundled machine with some keys scaled,
or with none under --bundled.

  exhaustive  The quick search's prediction against that of --search exhaustive.
  ranking     The choice's simulated time against the best of its first 20 candidates.
  doubling    The simulated time after one resource is doubled and the kernel is compiled again.
              A case that is slower comes with the explanation of `tpusim diff`.

Cases that miss are printed with their flags. The exit status is 1 if a check does not hold.
"""

import argparse
import json
import math
import random
import shlex
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
CANDIDATES = 20


@dataclass(frozen=True)
class Family:
    """The variants of one bundled machine."""

    #: The least and the greatest side of a matrix, which keep the simulations short.
    sides: tuple[int, int]
    #: The least and the greatest power of two by which each key is scaled.
    scaled: dict[str, tuple[int, int]]
    #: The bandwidths, stores and units.
    doubled: tuple[str, ...]


COMMON = {"gmem.bandwidth": (-3, 1), "gmem.latency": (-1, 2), "cluster.macs_per_cycle": (-1, 2)}
RESOURCES = ("gmem.bandwidth", "cluster.l1_size", "cluster.accumulator_subtiles")
FAMILIES = {
    "h200": Family(
        (256, 2048),
        COMMON
        | {
            "l2.size": (-5, 0),
            "l2.bandwidth": (-2, 1),
            "cluster.l1_size": (-1, 1),
            "cluster.bytes_in_flight": (-1, 1),
            "crossbar.clusters": (-3, 1),
        },
        (*RESOURCES, "l2.size", "l2.bandwidth", "crossbar.clusters", "crossbar.cluster_bandwidth"),
    ),
    "kohakutpu": Family(
        (48, 256),
        {"gmem.latency": (-2, 2), "gmem.reads_in_flight": (0, 6)},
        ("gmem.bandwidth", "port.path_width", "cluster.accumulator_subtiles", "mesh.layout"),
    ),
    "tpuv4": Family((256, 4096), COMMON, (*RESOURCES, "crossbar.clusters")),
    "wormhole": Family((128, 768), COMMON, RESOURCES),
}


def layout(columns: int, rows: int, ports: int) -> str:
    """Clusters under a row of vector cores, with memory ports down the left edge."""
    lines = [["xxx", *["vec"] * columns, "xxx"]]
    lines += [["mag" if row < ports else "xxx", *["mat"] * columns, "xxx"] for row in range(rows)]
    return " / ".join(" ".join(line) for line in [*lines, ["xxx"] * (columns + 2)])


@dataclass(frozen=True)
class Case:
    device: str
    #: Each numeric key's value and unit, of which `changed` are set.
    keys: dict[str, tuple[float, str]]
    changed: tuple[str, ...]
    dram: str
    #: The arguments of layout(), on a machine that has one.
    mesh: tuple[int, int, int] | None
    kernel: tuple[str, ...]

    def machine(self) -> list[str]:
        values = {key: f"{round(self.keys[key][0])}{self.keys[key][1]}" for key in self.changed}
        values["gmem.model"] = self.dram
        if self.mesh:
            values["mesh.layout"] = layout(*self.mesh)
        return ["--config", self.device, *(f"--set={key}={each}" for key, each in values.items())]

    def doubling(self, key: str) -> "Case":
        if key == "mesh.layout" and self.mesh:
            return replace(self, mesh=(2 * self.mesh[0], self.mesh[1], self.mesh[2]))
        value, unit = self.keys[key]
        keys = self.keys | {key: (2 * round(value), unit)}
        return replace(self, keys=keys, changed=(*self.changed, key))

    def __str__(self) -> str:
        return shlex.join([*self.machine(), *self.kernel])


class Tpusim:
    def __init__(self, path: str) -> None:
        self.path = path

    def json(self, *words: str) -> Any:
        done = subprocess.run([self.path, *words, "--json", "-"], capture_output=True, text=True)
        if done.returncode != 0:
            sys.exit(f"tpusim {shlex.join(words)}\n{done.stderr}")
        return json.loads(done.stdout)

    def candidates(self, case: Case, *flags: str) -> Any:
        summary = self.json("compile", *case.machine(), *case.kernel, *flags)
        return summary["gemms"][0]["candidates"]

    def run(self, case: Case) -> Any:
        with tempfile.TemporaryDirectory() as folder:
            program = f"{folder}/prog.bin"
            self.candidates(case, "-o", program)
            return self.json("run", *case.machine(), program)

    def slowdown(self, case: Case, key: str) -> str:
        """What `tpusim diff` says of a doubling that is slower."""
        settings = case.doubling(key).machine()[2:]
        second = [word.replace("--set", "--second-set") for word in settings]
        report = self.json("diff", *case.machine(), *second, "--recompile", *case.kernel)
        return str(report["slowdown"]["explanation"])


def draw_kernel(draw: random.Random, sides: tuple[float, float]) -> tuple[str, ...]:
    m, n, k = (8 * round(2 ** draw.uniform(*map(math.log2, sides)) / 8) for _ in range(3))
    kind = draw.choice(["gemm", "gemm", "gemm", "decode", "linear", "conv"])
    if kind == "decode":
        return ("gemm", "--dim", f"m={draw.choice([1, 8, 32])},n={2 * n},k={2 * k}")
    if kind == "conv":
        image, channels = round(math.sqrt(m)) + 2, 32 * math.ceil(k / 256)
        return ("conv", "--dim", f"h={image},w={image},c={channels},filters={n // 4},r=3,s=3")
    options = ("--option", "bias=yes,activation=relu") if kind == "linear" else ()
    return (kind, "--dim", f"m={m},n={n},k={k}", *options)


def cases(tpusim: Tpusim, device: str, args: argparse.Namespace) -> Iterator[Case]:
    family = FAMILIES[device]
    described = tpusim.json("config", "--config", device)["keys"]
    numeric = [key for key in (*family.scaled, *family.doubled) if key != "mesh.layout"]
    bundled = {key: (described[key]["value"], described[key]["unit"]) for key in numeric}
    for index in range(args.cases):
        draw = random.Random(f"{device} {args.seed} {index}")
        keys = dict(bundled)
        for key, powers in family.scaled.items():
            keys[key] = (keys[key][0] * 2.0 ** draw.randint(*powers), keys[key][1])
        mesh = None
        if "mesh.layout" in family.doubled:
            columns, rows = draw.choice([(2, 2), (4, 2), (4, 4), (6, 6), (8, 8)])
            mesh = (columns, rows, draw.randint(1, rows))
        dram = draw.choice(["ideal", "ideal", "banked"])
        kernel = draw_kernel(draw, (family.sides[0] * args.scale, family.sides[1] * args.scale))
        if args.bundled:
            yield Case(device, bundled, (), described["gmem.model"]["text"], None, kernel)
        else:
            yield Case(device, keys, tuple(family.scaled), dram, mesh, kernel)


def percent_over(cycles: float, least: float) -> float:
    return 100 * (cycles / least - 1)


def exhaustive(tpusim: Tpusim, case: Case) -> tuple[float, str]:
    quick, best = (
        tpusim.candidates(case, "--candidates", "1", "--search", search)[0]
        for search in ("quick", "exhaustive")
    )
    over = percent_over(quick["predicted_cycles"], best["predicted_cycles"])
    return over, f"chose {quick['flags']}, for {best['flags']}"


def ranking(tpusim: Tpusim, case: Case) -> tuple[float, str]:
    listed = tpusim.candidates(case, "--candidates", str(CANDIDATES), "--simulate")

    def simulated(candidate: Any) -> float:
        return float(candidate.get("simulated_cycles") or math.inf)

    def described(candidate: Any) -> str:
        cycles = f"{candidate['predicted_cycles']} predicted, {simulated(candidate):.0f} simulated"
        return f"{candidate['flags']} ({cycles})"

    best = min(listed, key=simulated)
    over = percent_over(simulated(listed[0]), simulated(best))
    return over, f"chose {described(listed[0])}, for {described(best)}"


def doubling(tpusim: Tpusim, case: Case) -> tuple[float, str]:
    """The resource whose doubling does most harm."""
    before = tpusim.run(case)
    results = []
    for key in FAMILIES[case.device].doubled:
        after = tpusim.run(case.doubling(key))
        simulated, predicted = (
            percent_over(after[model]["cycles"], before[model]["cycles"])
            for model in ("simulated", "analytic")
        )
        results.append((simulated, predicted, key))
    simulated, predicted, key = max(results)
    said = tpusim.slowdown(case, key) if simulated > CHECKS["doubling"][1] else ""
    return simulated, f"with twice the {key}, predicted {predicted:+.1f}%. {said}"


#: Each check, the percentage that a case may be over, and the share of cases that must be within.
CHECKS = {
    "exhaustive": (exhaustive, 1, 0.95),
    "ranking": (ranking, 3, 0.95),
    "doubling": (doubling, 5, 1.0),
}


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("check", choices=CHECKS)
    parser.add_argument("--tpusim", default=str(ROOT / "build" / "tpusim"))
    parser.add_argument("--device", choices=FAMILIES, action="append", help="default: all four")
    parser.add_argument("--cases", type=int, default=50, help="for each device")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the matrices' sides")
    parser.add_argument("--bundled", action="store_true", help="leave the machines as they are")
    args = parser.parse_args()
    if args.cases < 1 or args.scale < 0.25:
        parser.error("--cases must be 1 or more, and --scale 0.25 or more")
    if args.bundled and args.check == "doubling":
        parser.error("doubling draws the mesh that it doubles; leave --bundled out")
    tpusim = Tpusim(args.tpusim)
    measure, allowed, share = CHECKS[args.check]

    def summarise(name: str, overs: list[float]) -> bool:
        within = sum(over <= allowed for over in overs)
        spread = f"mean {statistics.mean(overs):+.2f}%, worst {max(overs):+.1f}%"
        print(f"{name}: {within} of {len(overs)} within {allowed}%, {spread}", flush=True)
        return within >= share * len(overs)

    everything = []
    for device in args.device or FAMILIES:
        overs = []
        for case in cases(tpusim, device, args):
            over, why = measure(tpusim, case)
            overs.append(over)
            if over > allowed:
                print(f"  {over:+.1f}%: {why}\n    {case}", flush=True)
        summarise(device, overs)
        everything += overs
    return 0 if summarise(f"all (bar {share:.0%})", everything) else 1


if __name__ == "__main__":
    sys.exit(main())
