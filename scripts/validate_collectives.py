#!/usr/bin/env python3
"""Hold a bundled GPU's links against measured collectives, or fit their constants.

FOLDER has the tables that docs/accuracy.md describes. Constants are fitted on every other row, and
the errors of the two halves are given apart. The rows of one table and one number of GPUs are the
stages of one workload, so a whole table takes three runs.
"""

import argparse
import csv
import json
import math
import statistics
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENGINE = "aic-sglang-0.5.10"
HALVES = ("fitted", "other")
#: Each constant's unit, the value that a fit starts from, and its bounds.
CONSTANTS = {
    "links.efficiency": ("", 0.8, 0.5, 0.95),
    "switch.efficiency": ("", 0.7, 0.4, 0.95),
    "switch.latency": ("us", 2, 0.1, 10),
    "exchange.copy_bandwidth": ("GB/s", 800, 200, 4000),
    "exchange.fenced_setup": ("us", 12, 1, 40),
    "exchange.fenced_signal": ("us", 1, 0.1, 10),
    "exchange.flagged_setup": ("us", 2, 0.05, 20),
    "exchange.flagged_signal": ("us", 0.3, 0.02, 5),
    "exchange.direct_setup": ("us", 1.5, 0.05, 10),
    "exchange.direct_signal": ("us", 0.5, 0.02, 5),
    "exchange.direct_bandwidth": ("GB/s", 250, 50, 900),
}
#: What each GPU has of the network between nodes, where the source's machine is known.
NETWORKS = {"aws-p5": "50 GB/s", "aws-p4de": "6.25 GB/s"}
#: The other groups' small messages are held up by their harnesses and hosts.
LARGE = 16 << 20

Constants = dict[str, float]


@dataclass(frozen=True)
class Case:
    op: str
    size: int
    library: str
    machine: tuple[str, ...]
    time_us: float
    label: str


def read(path: Path, device: str) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig") as table:
        return [row for row in csv.DictReader(table) if row["device"] == device]


def case(row: dict[str, str], library: str, label: str, *settings: str) -> Case:
    machine = (f"chips.count={row['gpus']}", *settings)
    op = "send" if row["op"] == "send_recv" else row["op"]
    return Case(op, int(row["bytes"]), library, machine, float(row["time_us"]), label)


def node_cases(folder: Path, device: str) -> list[Case]:
    engine = [r for r in read(folder / "allreduce_graph.csv", device) if r["source"] == ENGINE]
    tables = {"nccl": read(folder / "collectives.csv", device), "engine": engine}
    return [
        case(row, library, f"{library}, {HALVES[index % 2]} half")
        for library, rows in tables.items()
        for index, row in enumerate(rows)
    ]


def other_cases(folder: Path, device: str) -> list[Case]:
    cases = []
    for row in read(folder / "collectives_other.csv", device):
        settings = [f"chips.per_node={int(row['gpus']) // int(row['nodes'])}"]
        if row["source"] in NETWORKS:
            settings.append(f"nodes.bandwidth={NETWORKS[row['source']]}")
        sizes = "from" if int(row["bytes"]) >= LARGE else "under"
        label = f"{row['source']} {row['op']}, {row['nodes']} node(s), {sizes} 16 MiB"
        cases.append(case(row, "nccl", label, *settings))
    return cases


def assignments(constants: Constants) -> list[str]:
    return [f"{key}={value:.4g} {CONSTANTS[key][0]}".strip() for key, value in constants.items()]


def errors(
    args: argparse.Namespace, cases: list[Case], constants: Constants, side: str = "analytic"
) -> list[float]:
    """Each case's time over the measured one, less 1."""
    found: dict[Case, float] = {}
    for machine in {each.machine for each in cases}:
        batch = [each for each in cases if each.machine == machine]
        stages = [
            {"name": f"row{index}", "kernel": each.op, "dims": {"bytes": each.size}}
            | {"options": {"library": each.library}}
            for index, each in enumerate(batch)
        ]
        with tempfile.TemporaryDirectory() as scratch:
            workload = Path(scratch) / "rows.yaml"
            workload.write_text(json.dumps({"stages": stages}))
            command = [args.tpusim, "analyze" if side == "analytic" else "run", str(workload)]
            command += ["--config", args.device, "--json", "-"]
            for setting in (*machine, *assignments(constants)):
                command += ["--set", setting]
            done = subprocess.run(command, stdout=subprocess.PIPE, check=True)
        figures = json.loads(done.stdout)[side]
        us_a_cycle = figures["time_ns"] / figures["cycles"] / 1e3
        for each, stage in zip(batch, figures["stages"], strict=True):
            found[each] = stage["cycles"] * us_a_cycle / each.time_us - 1
    return [found[each] for each in cases]


def mean_size(values: list[float]) -> float:
    return statistics.mean(abs(each) for each in values)


def solve(rows: list[list[float]]) -> list[float]:
    """Of a positive definite system, each row with its right-hand side last."""
    for i, pivot in enumerate(rows):
        pivot[:] = [value / pivot[i] for value in pivot]
        for row in rows:
            if row is not pivot:
                row[:] = [value - row[i] * other for value, other in zip(row, pivot)]
    return [row[-1] for row in rows]


def scaled(constants: Constants, steps: Constants) -> Constants:
    return constants | {
        key: min(max(constants[key] * math.exp(step), CONSTANTS[key][2]), CONSTANTS[key][3])
        for key, step in steps.items()
    }


def fit(args: argparse.Namespace, cases: list[Case]) -> Constants:
    """Damped Gauss-Newton steps on the constants' logarithms, weighted for the mean error."""
    nudge = -0.05
    constants = {key: float(start) for key, (_, start, _, _) in CONSTANTS.items()}
    now = errors(args, cases, constants)
    unused = set(constants)
    for _ in range(args.rounds):
        slopes = {}
        for key, value in constants.items():
            nudged = errors(args, cases, constants | {key: value * math.exp(nudge)})
            slopes[key] = [(after - before) / nudge for after, before in zip(nudged, now)]
        unused -= {key for key in slopes if any(slopes[key])}
        weights = [1 / max(abs(error), 0.03) for error in now]

        def product(a: list[float], b: list[float], weights: list[float] = weights) -> float:
            return sum(w * x * y for w, x, y in zip(weights, a, b))

        for damping in (0.1, 1, 10, 100):
            system = [
                [product(slopes[a], slopes[b]) + damping * (a == b) for b in slopes]
                + [-product(slopes[a], now)]
                for a in slopes
            ]
            trial = scaled(constants, dict(zip(slopes, solve(system))))
            after = errors(args, cases, trial)
            if mean_size(after) < mean_size(now):
                constants, now = trial, after
                break
        else:
            break
    return {key: float(f"{value:.3g}") for key, value in constants.items() if key not in unused}


def report(args: argparse.Namespace, cases: list[Case], constants: Constants) -> None:
    predicted = errors(args, cases, constants)
    simulated = errors(args, cases, constants, "simulated")
    for label in dict.fromkeys(each.label for each in cases):
        rows = [i for i, each in enumerate(cases) if each.label == label]
        print(
            f"{args.device} {label}: {len(rows)} rows, "
            f"predicted {mean_size([predicted[i] for i in rows]):.1%} off "
            f"(bias {statistics.mean(predicted[i] for i in rows):+.1%}), "
            f"simulated {mean_size([simulated[i] for i in rows]):.1%}"
        )
        for i in rows if args.rows else []:
            each = cases[i]
            print(f"  {each.op} {each.size} B, {each.machine[0]}: {predicted[i]:+.0%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", metavar="FOLDER", type=Path)
    parser.add_argument("--device", default="h200", choices=["h200", "h100", "a100", "b200"])
    parser.add_argument("--fit", action="store_true", help="fit the constants, and print them")
    parser.add_argument("--rounds", type=int, default=10, help="the most steps of a fit")
    parser.add_argument("--rows", action="store_true", help="print each row's error")
    parser.add_argument("--tpusim", default=str(ROOT / "build" / "tpusim"))
    args = parser.parse_args()

    cases = node_cases(args.folder, args.device)
    constants: Constants = {}
    if args.fit:
        constants = fit(args, [each for each in cases if HALVES[0] in each.label])
        print("\n".join(assignments(constants)))
    report(args, cases + other_cases(args.folder, args.device), constants)


if __name__ == "__main__":
    main()
