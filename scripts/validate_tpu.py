#!/usr/bin/env python3
"""Hold a bundled TPU, or the Gemmini example, against the times measured on it.

FOLDER has the tables that docs/accuracy.md describes. They are rewritten as one table that `tpusim
calibrate` reads, in which each GEMM's larger operand starts on the chip.
"""

import argparse
import csv
import json
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
GEMM_TABLES = {"tpuv4": "gemm_v4.csv", "tpuv6e": "gemm_v6e.csv"}
HALVES = ("fitted", "other")
COLUMNS = ["op", "dtype", "m", "n", "k", "on_chip", "time_us", "half"]
LAYER_COLUMNS = ["op", "m", "n", "k", "h", "w", "c", "filters", "r", "s", "stride", "cycles"]


def read(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig") as table:
        return list(csv.DictReader(table))


def measurements(folder: Path, device: str) -> Iterator[dict[str, str]]:
    # A single row of A runs another kernel on a TPU, which takes its weights far more slowly.
    products = [row for row in read(folder / GEMM_TABLES[device]) if row["m"] != "1"]
    adds = [row for row in read(folder / "membound.csv") if row["device"] == device]
    for op, rows in (("gemm", products), ("add", adds)):
        for index, row in enumerate(rows):
            line = {key: row[key] for key in ("m", "n", "time_us")}
            line |= {"op": op, "dtype": "bf16", "half": HALVES[index % 2]}
            if op == "gemm":
                line |= {"k": row["k"], "on_chip": "a" if int(row["m"]) > int(row["n"]) else "w"}
            yield line


def gemmini_layers(folder: Path) -> Iterator[dict[str, str]]:
    """Each layer once, with the median of its runs."""
    runs: dict[tuple[tuple[str, str], ...], list[float]] = {}
    for row in read(folder / "gemmini.csv"):
        layer = {"op": row["op"]} | {dim: row[dim] for dim in "mnk"}
        if row["op"] == "conv":
            side, stride = int(row["kernel"]), int(row["stride"])
            layer = {"op": "conv", "c": row["in_channels"], "filters": row["n"]}
            layer |= {"r": row["kernel"], "s": row["kernel"], "stride": row["stride"]}
            layer |= {dim: str((int(row[f"out_{dim}"]) - 1) * stride + side) for dim in "hw"}
        runs.setdefault(tuple(layer.items()), []).append(float(row["cycles"]))
    for items, cycles in runs.items():
        yield dict(items) | {"cycles": str(statistics.median(cycles))}


def report(command: list[str], conditions: list[str]) -> None:
    words = [*command, "--hold-out", "0", "--simulate-cycles", str(10**9), "--json", "-"]
    rows = json.loads(subprocess.check_output(words + [f"--where={c}" for c in conditions]))["rows"]
    errors = [
        statistics.mean(100 * abs(row[model] / row["measured_cycles"] - 1) for row in rows)
        for model in ("predicted_cycles", "before_cycles")
    ]
    print(f"{' '.join(conditions)}, {len(rows)} rows: predicted {errors[0]:.1f}% off, "
          f"simulated {errors[1]:.1f}%")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("device", choices=[*GEMM_TABLES, "gemmini"])
    parser.add_argument("--table", type=Path, help="only write the table for calibrate here")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--tpusim", type=Path, default=ROOT / "build/tpusim")
    args = parser.parse_args()
    is_tpu = args.device in GEMM_TABLES
    try:
        lines = list(
            measurements(args.folder, args.device) if is_tpu else gemmini_layers(args.folder)
        )
    except (OSError, KeyError, ValueError) as error:
        parser.error(f"{args.folder} does not hold the tables: {error!r}")
    with tempfile.TemporaryDirectory() as scratch:
        table = args.table or Path(scratch) / "times.csv"
        with table.open("w", newline="") as file:
            writer = csv.DictWriter(file, COLUMNS if is_tpu else LAYER_COLUMNS)
            writer.writeheader()
            writer.writerows(lines)
        if args.table is not None:
            return
        config = args.device if is_tpu else str(ROOT / "docs/examples/gemmini.yaml")
        command = [str(args.tpusim), "calibrate", "--config", config, f"--measurements={table}"]
        command += [f"--set={each}" for each in args.set]
        groups = [[f"op={op}", f"half={half}"] for op in ("gemm", "add") for half in HALVES]
        for conditions in groups if is_tpu else [["op=gemm"], ["op=conv"]]:
            report(command, conditions)


if __name__ == "__main__":
    main()
