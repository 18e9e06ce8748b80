#!/usr/bin/env python3
"""Holds h200 against measured times of routed experts and of latent attention.

The folder may hold moe_h200.csv and mla_h200.csv; docs/accuracy.md says where they come from.
One fixed cost for each table is fitted on every other row, and the rest are reported apart.
"""

import argparse
import csv
import dataclasses
import statistics
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from validate_gpu import (Point, Row, conditions, errors, evaluate, mean_absolute, mean_size,
                          print_table, read_rows)

# Above this, an expert's time depends on how well a library's tiles suit its shape.
FEW_ROWS = 32
FEW, MANY = f"up to {FEW_ROWS} rows an expert", f"over {FEW_ROWS} rows an expert"


def experts_call(row: Row) -> Row:
    """One GPU's part of a layer, as `calibrate` reads a call of `experts`."""
    return {"device": row["device"], "op": "experts", "dtype": row["dtype"].removesuffix("_block"),
            "tokens": row["tokens"], "width": row["hidden"], "experts": row["experts"],
            "hidden": str(int(row["ffn"]) // int(row["tp"])), "top_k": row["topk"],
            "held": str(int(row["experts"]) // int(row["ep"])), "time_us": row["time_us"],
            "routing": "balanced" if row["routing"] == "balanced" else "skewed"}


def experts_parts(row: Row) -> list[str]:
    size = FEW if float(row["rows"]) <= FEW_ROWS * float(row["experts_hit"]) else MANY
    return [size, *(f"{size}, {row[column]}" for column in ("dtype", "routing", "source"))]


@dataclasses.dataclass(frozen=True)
class Table:
    call: Callable[[Row], Row]
    keys: Callable[[Row], tuple[str, ...]]
    # The lines of the report that a row counts in, and the one that the fixed cost is fitted on.
    parts: Callable[[Row], list[str]]
    fitted: str


TABLES = {"moe_h200": Table(experts_call, lambda _: (), experts_parts, FEW),
          "mla_h200": Table(dict, conditions, lambda row: ["all", row["op"]], "all")}


def predict(args: argparse.Namespace, table: Table, rows: list[Row]) -> list[Point]:
    groups: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for number, row in enumerate(rows):
        groups[table.keys(row)].append(number)
    points: dict[int, Point] = {}
    for keys, numbers in groups.items():
        calls = [table.call(rows[number]) | {"launches": "1"} for number in numbers]
        points.update(zip(numbers, evaluate(args, calls, keys)))
    return [dataclasses.replace(points[number], held_out=number % 2 == 1)
            for number in range(len(rows))]


def with_cost(points: list[Point], cost: float) -> list[Point]:
    return [dataclasses.replace(point, predicted=point.predicted + cost,
                                simulated=point.simulated and point.simulated + cost)
            for point in points]


def fit_fixed_cost(points: list[Point]) -> float:
    """The mean absolute error is least where some row is met exactly, or at no cost."""
    costs = [0.0, *(max(point.measured - point.predicted, 0.0) for point in points)]
    return min(costs, key=lambda cost: mean_absolute(errors(with_cost(points, cost))))


def report(name: str, rows: list[Row], points: list[Point]) -> list[list[str]]:
    parts: dict[str, list[Point]] = defaultdict(list)
    for row, point in zip(rows, points):
        for part in TABLES[name].parts(row):
            parts[part].append(point)
    fitted = [point for point in parts.get(TABLES[name].fitted, []) if not point.held_out]
    cost = fit_fixed_cost(fitted) if fitted else 0.0
    lines = []
    for part, plain in sorted(parts.items()):
        costed = with_cost(plain, cost)
        other = [point for point in costed if point.held_out]
        apart = [100 * (point.predicted / point.simulated - 1) for point in plain
                 if point.simulated]
        lines.append([name, part, str(len(plain)), mean_size(errors(plain)), f"{cost:.1f} us",
                      mean_size(errors(costed)), mean_size(errors(other)),
                      f"{statistics.mean(errors(costed)):+.1f}%", str(len(apart)),
                      mean_size(apart)])
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the tables")
    parser.add_argument("--tpusim", default="build/tpusim")
    parser.add_argument("--table", action="append", choices=TABLES, help="only these tables")
    parser.add_argument("--simulate-cycles", type=int, default=0, metavar="N",
                        help="also simulate the rows measured at up to N cycles")
    parser.add_argument("--rows", action="store_true", help="list each row too, with no fixed cost")
    args = parser.parse_args()
    lines = []
    for name in args.table or TABLES:
        path = args.folder / f"{name}.csv"
        try:
            rows = read_rows(path) if path.exists() else []
            points = predict(args, TABLES[name], rows)
            lines += report(name, rows, points)
        except KeyError as column:
            parser.error(f"{path}: the column {column} is missing; see docs/accuracy.md")
        except (OSError, ValueError, ZeroDivisionError, csv.Error) as why:
            parser.error(f"{path}: {why}")
        if args.rows and rows:
            print_table([*rows[0], "predicted_us"],
                        [[*row.values(), f"{point.predicted:.1f}"]
                         for row, point in zip(rows, points)])
    if not lines:
        parser.error(f"{args.folder} has no such rows; its tables are named as in --help")
    print_table(["Table", "Part", "Rows", "Nothing fitted", "Fixed cost", "With it", "Other half",
                 "Bias", "Rows simulated", "Apart"], lines)


if __name__ == "__main__":
    main()
