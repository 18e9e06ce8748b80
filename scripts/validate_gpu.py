#!/usr/bin/env python3
"""Holds the GPU configs against tables of measured kernel times, and draws the result.

The folder may hold gemm_DEVICE.csv, gemm_repeat.csv, gemm_independent.csv, gemm_fp8.csv,
gemm_b200_quant.csv, membound.csv and attention.csv; docs/accuracy.md says where they come from.
Nothing is fitted here.
"""

import argparse
import csv
import html
import json
import math
import statistics
import subprocess
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

Row = dict[str, str]
DEVICES = ("h200", "h100", "a100", "b200")
TABLES = (*(f"gemm_{device}" for device in DEVICES),
          "gemm_repeat", "gemm_independent", "gemm_fp8", "gemm_b200_quant", "membound", "attention")
# Upper ends, in microseconds.
SIZES = {"under 10 us": 10.0, "10 to 100 us": 100.0, "0.1 to 1 ms": 1e3, "over 1 ms": math.inf}
# What is replayed stays in the L2 up to here: each of its two halves keeps its own copy.
WARM_BYTES = {"h200": 37 << 20, "h100": 31 << 20, "a100": 26 << 20}
ATTENTION_LAUNCHES = 4
WRITE_THROUGH = "l2.write_through=true"
# vector.sustained_share is fitted on half of these.
FITTED_VECTOR_ROWS = ("membound", "h200", "tileops-1500mhz")


@dataclass(frozen=True)
class Point:
    """In microseconds."""
    measured: float
    predicted: float
    simulated: float | None
    held_out: bool


Studies = dict[tuple[str, str, str], list[Point]]


def replayed_bytes(row: Row) -> float:
    if row["op"].startswith(("attn", "mla")):
        key = int(row["k"])
        both = key + int(row.get("v", key))
        # A latent value is part of its key.
        cached = key if row["op"] in ("mla_decode", "mla_prefill_absorbed") else both
        return 2 * int(row["batch"]) * (int(row["m"]) * int(row["heads"]) * both
                                        + int(row["n"]) * int(row["kv_heads"]) * cached)
    return int(row["bytes"]) if row["op"] == "cast_fp8" else math.inf


def conditions(row: Row) -> tuple[str, ...]:
    """The config keys that say how a row's source timed it."""
    keys = []
    if row["source"].startswith("tileops"):
        keys += ["clock=1.5GHz", "cluster.sustained_share=1"]
    if row["source"].startswith(("tileops", "vidur")):
        keys.append("dispatch.launch=0")
    if row["source"].startswith("llmcompass"):
        keys.append("dispatch.launch=21us")
    if replayed_bytes(row) <= WARM_BYTES.get(row["device"], 0):
        keys.append("l2.warm=true")
    elif "gemm" not in row["op"]:
        # GEMMs keep the policy that their constants were fitted under.
        keys.append(WRITE_THROUGH)
    return tuple(keys)


def evaluate(args: argparse.Namespace, rows: list[Row], keys: tuple[str, ...]) -> list[Point]:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "rows.csv"
        with path.open("w", newline="", encoding="utf-8") as file:
            table = csv.DictWriter(file, list(dict.fromkeys([*rows[0], "launches"])),
                                   restval=ATTENTION_LAUNCHES)
            table.writeheader()
            table.writerows(rows)
        done = subprocess.run(
            [args.tpusim, "calibrate", "--config", rows[0]["device"], "--measurements", str(path),
             *(word for key in keys for word in ("--set", key)), "--hold-out", "0.5",
             "--simulate-cycles", str(args.simulate_cycles), "--json", "-"],
            capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise ValueError(done.stderr.strip())
    report = json.loads(done.stdout)
    us = 1e6 / report["clock_hz"]
    return [Point(row["measured_cycles"] * us, row["predicted_cycles"] * us,
                  row["after_cycles"] * us if row["model"] == "simulator" else None,
                  row["held_out"]) for row in report["rows"]]


def read_rows(path: Path) -> list[Row]:
    with path.open(newline="", encoding="utf-8-sig") as file:
        rows = [{name.strip().lower(): (cell or "").strip().lower()
                 for name, cell in written.items() if name} for written in csv.DictReader(file)]
    return [row for row in rows if any(row.values())]


def run_table(args: argparse.Namespace, path: Path, studies: Studies) -> None:
    groups: dict[tuple[str, str, tuple[str, ...]], list[Row]] = defaultdict(list)
    for row in read_rows(path):
        if row["device"] in (args.device or DEVICES):
            # That table holds two formats, which are judged apart.
            mixed = path.stem == "gemm_b200_quant"
            source = f'{row["source"]}, {row["dtype"]}' if mixed else row["source"]
            groups[row["device"], source, conditions(row)].append(row)
    for (device, source, keys), rows in groups.items():
        points = evaluate(args, rows, keys)
        studies.setdefault((path.stem, device, source), []).extend(points)
        if (path.stem, device) == ("membound", "h200"):
            studies.setdefault(("membound, together", device, "all"), []).extend(points)
            plain = evaluate(args, rows, tuple(key for key in keys if key != WRITE_THROUGH))
            studies.setdefault(("membound, write-back", device, "all"), []).extend(plain)


def errors(points: list[Point]) -> list[float]:
    return [100 * (point.predicted / point.measured - 1) for point in points]


def mean_absolute(values: list[float]) -> float:
    return sum(abs(value) for value in values) / len(values)


def mean_size(values: list[float]) -> str:
    return f"{mean_absolute(values):.1f}%" if values else ""


def by_size(points: list[Point]) -> dict[str, list[Point]]:
    starts = (0.0, *SIZES.values())
    return {name: [point for point in points if start <= point.measured < end]
            for (name, end), start in zip(SIZES.items(), starts)}


def print_table(header: list[str], lines: list[list[str]]) -> None:
    for cells in (header, ["---"] * len(header), *lines) if lines else ():
        print("| " + " | ".join(cells) + " |")
    print()


def print_studies(studies: Studies) -> None:
    fitted, all_tables = [], []
    for (table, device, source), points in sorted(studies.items()):
        simulated = [(point, point.simulated) for point in points if point.simulated]
        all_tables.append(
            [table, device, source, str(len(points)), mean_size(errors(points)),
             f"{statistics.mean(errors(points)):+.1f}%", str(len(simulated)),
             mean_size([100 * (time / point.measured - 1) for point, time in simulated]),
             mean_size([100 * (point.predicted / time - 1) for point, time in simulated])])
        if table == f"gemm_{device}" or (table, device, source) == FITTED_VECTOR_ROWS:
            halves = [[point for point in points if point.held_out == out] for out in (False, True)]
            fitted.append([f"{table}, {source}",
                           *(mean_size(errors(part))
                             for part in (*halves, *by_size(points).values()))])
    print_table(["Rows", "Fitted half", "Other half", *SIZES], fitted)
    print_table(["Table", "Device", "Source", "Rows", "Predicted", "Bias", "Rows simulated",
                 "Simulated", "Apart"], all_tables)


def label(x: float, y: float, text: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{html.escape(text)}</text>'


def scatter(points: list[Point]) -> list[str]:
    """Five decades from 1 us, in a square of 250."""
    def along(time_us: float) -> float:
        return 50 * min(max(math.log10(time_us), 0), 5)

    parts = []
    for decade, name in enumerate(("1 us", "10 us", "0.1 ms", "1 ms", "10 ms", "0.1 s")):
        at = 50 * decade
        parts += [f'<path d="M{at} 0V250M0 {at}H250" stroke="#ddd"/>', label(at, 265, name),
                  label(-4, 254 - at, name, "end")]
    dots = "".join(f"M{along(point.measured):.1f} {250 - along(point.predicted):.1f}h0"
                   for point in points)
    return [*parts, '<path d="M0 250L250 0" stroke="#888"/>', label(125, 280, "measured"),
            f'<g transform="rotate(-90)">{label(-125, -46, "predicted")}</g>',
            f'<path d="{dots}" stroke="#1f66b0" stroke-width="3" stroke-linecap="round"/>']


def size_bars(points: list[Point]) -> list[str]:
    parts = [label(125, 305, "mean error by measured time")]
    for line, (name, part) in enumerate(by_size(points).items()):
        if not part:
            continue
        y, width = 315 + 18 * line, min(4 * mean_absolute(errors(part)), 130)
        parts += [label(30, y + 11, name, "end"),
                  f'<rect x="36" y="{y}" width="{width:.1f}" height="13" fill="#1f66b0"/>',
                  label(40 + width, y + 11, f"{mean_size(errors(part))} on {len(part)}", "start")]
    return parts


def draw(path: Path, panels: dict[str, list[Point]]) -> None:
    panels = {title: points for title, points in panels.items() if points}
    if not panels:
        return
    width = 335 * len(panels)
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} 425" width="{width}"'
             ' font-family="sans-serif" font-size="11">',
             '<rect width="100%" height="100%" fill="white"/>']
    for column, (title, points) in enumerate(panels.items()):
        parts += [f'<g transform="translate({335 * column + 62} 30)">',
                  label(125, -12, f"{title}: {mean_size(errors(points))} on {len(points)} rows"),
                  *scatter(points), *size_bars(points), "</g>"]
    path.write_text("\n".join([*parts, "</svg>\n"]), encoding="utf-8")


def draw_studies(folder: Path, studies: Studies) -> None:
    def gather(table: str, device: str) -> list[Point]:
        return [point for key, points in studies.items() if key[:2] == (table, device)
                for point in points]

    draw(folder / "gpu-gemm.svg",
         {f"{device}, bf16 GEMM": gather(f"gemm_{device}", device) for device in DEVICES})
    draw(folder / "gpu-kernels.svg", {f"h200, {table}": gather(table, "h200")
                                      for table in ("membound", "attention", "gemm_fp8")})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the tables")
    parser.add_argument("--tpusim", default="build/tpusim")
    parser.add_argument("--table", action="append", choices=TABLES, help="only these tables")
    parser.add_argument("--device", action="append", choices=DEVICES, help="only these devices")
    parser.add_argument("--simulate-cycles", type=int, default=0, metavar="N",
                        help="also simulate the rows measured at up to N cycles")
    parser.add_argument("--images", type=Path, help="draw gpu-*.svg in this folder")
    args = parser.parse_args()
    if args.images and not args.images.is_dir():
        parser.error(f"{args.images} is no folder; make it first")
    studies: Studies = {}
    for path in (args.folder / f"{table}.csv" for table in args.table or TABLES):
        try:
            if path.exists():
                run_table(args, path, studies)
        except KeyError as column:
            parser.error(f"{path}: the column {column} is missing; see docs/accuracy.md")
        except (OSError, ValueError, csv.Error) as why:
            parser.error(f"{path}: {why}")
    if not studies:
        parser.error(f"{args.folder} has no such rows; its tables are named as in --help")
    print_studies(studies)
    if args.images:
        draw_studies(args.images, studies)


if __name__ == "__main__":
    main()
