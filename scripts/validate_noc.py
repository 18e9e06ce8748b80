#!/usr/bin/env python3
"""Hold `tpusim noc --replay` against transfers timed on Tenstorrent's chips, or fit its constants.

FOLDER has the tables and traces that docs/accuracy.md describes. The 1st, 3rd, 5th... rows of each
group are the fitted half.
"""

import argparse
import csv
import json
import statistics
import subprocess
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
HEADER = "x,y,engine,op,gap,noc,peer_x,peer_y,peer_w,peer_h,bytes\n"
OPS = {"mcast": "multicast", "mcast_linked": "multicast_linked"}
# The tables count only usable cores. These are the routers of those columns and rows.
CORE_COLUMNS = {"wormhole": [1, 2, 3, 4, 6, 7, 8, 9], "blackhole": [*range(1, 8), *range(10, 14)]}
CORE_ROWS = {"wormhole": [1, 2, 3, 4, 5, 7, 8, 9], "blackhole": [*range(2, 12)]}
BANKS = "0,11 0,1 0,5 0,7 5,1 5,11 5,2 5,9 5,8 5,3 5,5 5,7".split()
# Each with its unit, a first guess, and the step over which its effect is measured.
FITTED = {
    "mover.issue_cycles": ("cycles", 25.0, 1.0),
    "mover.new_peer_cycles": ("cycles", 10.0, 1.0),
    "mover.latency": ("cycles", 50.0, 5.0),
    "mover.read_bandwidth": ("B/cycle", 28.0, 0.5),
    "gmem.latency": ("cycles", 100.0, 5.0),
}
FITTED_GROUPS = ("reshard", "dram", "unicast_one", "dram_one")
FITTED_MOST_BYTES = 1 << 24

Row = dict[str, str]


@dataclass
class Case:
    group: str
    cycles: float
    # The measurement is the median of the issuers' times, and not the last one's.
    median: bool
    path: Path
    bytes_moved: int
    fitted_half: bool


def read(path: Path) -> list[Row]:
    with path.open(encoding="utf-8-sig") as table:
        return list(csv.DictReader(table))


def trace_lines(path: Path) -> Iterator[str]:
    """Only the gaps are kept, so that a late barrier delays all that follows it."""
    events = read(path)
    began = min(int(event["cycle"]) for event in events)
    previous: dict[str, int] = {}
    for event in events:
        if event["event"] == "start":
            continue
        engine = f"{event['core_x']},{event['core_y']},{int(event['proc'] == 'ncrisc')}"
        gap = max(0, int(event["cycle"]) - previous.get(engine, began))
        previous[engine] = int(event["end_cycle"] or event["cycle"])
        if event["event"] == "read":
            source = f"{event['src_x']},{event['src_y']}"
            yield f"{engine},read,{gap},{event['noc']},{source},,,{event['bytes']}\n"
        else:
            yield f"{engine},wait,{gap}\n"


def span(row: Row, role: str) -> tuple[list[int], list[int]]:
    """The routers' columns and rows under the issuers' or the peers' rectangle."""
    columns = CORE_COLUMNS[row["device"]][int(row[f"{role}_x"]):][: int(row[f"{role}_w"])]
    return columns, CORE_ROWS[row["device"]][int(row[f"{role}_y"]):][: int(row[f"{role}_h"])]


def peers_of(row: Row, x: int, y: int) -> list[str]:
    count = int(row["count"])
    if row["memory"] != "l1":
        banks = BANKS if row["memory"] == "dram_interleaved" else BANKS[:1]
        return [f"{banks[each % len(banks)]},," for each in range(count)]
    xs, ys = span(row, "peer")
    if row["op"] in OPS:
        return [f"{xs[0]},{ys[0]},{xs[-1] - xs[0] + 1},{ys[-1] - ys[0] + 1}"] * count
    skipped = None if row["include_self"] == "1" else (x, y)
    return [f"{i},{j},," for i in xs for j in ys if (i, j) != skipped for _ in range(count)]


def benchmark_lines(row: Row) -> Iterator[str]:
    columns, rows = span(row, "issuer")
    op = OPS.get(row["op"], row["op"])
    for x in columns:
        for y in rows:
            for peer in peers_of(row, x, y):
                yield f"{x},{y},0,{op},,{row['noc']},{peer},{row['bytes']}\n"
            yield f"{x},{y},0,wait\n"


def transfers_in(row: Row) -> int:
    peers = 1 if row["op"] in OPS else int(row["peers"] or 1)
    return int(row["issuer_w"]) * int(row["issuer_h"]) * peers * int(row["count"])


def is_described(row: Row) -> bool:
    """Whether the table says enough to repeat the row, and its time is the issuers' own."""
    return (
        row["statistic"] != "span"
        and row["group"] != "placement"
        and row["pattern"] not in ("row_to_row", "column_to_column")
        and (row["memory"] == "l1" or row["device"] == "wormhole")
    )


def cases(args: argparse.Namespace, scratch: Path) -> Iterator[Case]:
    seen: Counter[str] = Counter()

    def case(group: str, row: Row, moved: int, lines: Iterator[str]) -> Iterator[Case]:
        seen[group] += 1
        if args.group and group not in args.group:
            return
        path = scratch / f"{group}{seen[group]}.csv"
        path.write_text(HEADER + "".join(lines))
        median = "trace" not in row
        yield Case(group, float(row["cycles"]), median, path, moved, seen[group] % 2 == 1)

    for row in read(args.folder / "traces.csv"):
        if row["device"] == args.device:
            lines = trace_lines(args.folder / "traces" / f"{row['trace']}.csv")
            yield from case(row["kind"], row, int(row["bytes"]), lines)
    for row in read(args.folder / f"noc_{args.device}.csv"):
        if is_described(row) and transfers_in(row) <= args.most_transfers:
            moved = transfers_in(row) * int(row["bytes"])
            yield from case(row["group"], row, moved, benchmark_lines(row))


def error(args: argparse.Namespace, case: Case, settings: list[str]) -> float:
    words = [args.tpusim, "noc", "--config", f"noc/{args.device}", "--replay", case.path]
    words += [f"--set={each}" for each in args.set + settings]
    engines = json.loads(subprocess.check_output([*words, "--json", "-"]))["engines"]
    times: list[float] = [engine["cycles"] for engine in engines]
    return 100 * ((statistics.median(times) if case.median else max(times)) / case.cycles - 1)


def settings_of(values: dict[str, float]) -> list[str]:
    return [f"{key}={value:g} {FITTED[key][0]}" for key, value in values.items()]


def best_steps(errors: list[float], slopes: dict[str, list[float]],
               weights: list[float]) -> dict[str, int]:
    """The whole steps of each constant that leave the least mean error, were it linear in them."""
    steps = dict.fromkeys(slopes, 0)
    moved = True
    while moved:
        moved = False
        for key, slope in slopes.items():
            def cost(step: int) -> float:
                return sum(w * abs(e + step * s) for w, e, s in zip(weights, errors, slope))

            if step := min((0, -1, 1), key=cost):
                errors = [e + step * s for e, s in zip(errors, slope)]
                steps[key] += step
                moved = True
    return steps


def fit(args: argparse.Namespace, rows: list[Case]) -> None:
    """Each group weighs the same."""
    sizes = Counter(case.group for case in rows)
    weights = [1 / sizes[case.group] for case in rows]
    values = {key: guess for key, (_, guess, _) in FITTED.items()}
    for _ in range(args.rounds):
        errors = [error(args, case, settings_of(values)) for case in rows]
        slopes = {}
        for key, (_, _, step) in FITTED.items():
            nudged = settings_of(values | {key: values[key] + step})
            slopes[key] = [error(args, case, nudged) - base for case, base in zip(rows, errors)]
        for key, steps in best_steps(errors, slopes, weights).items():
            values[key] = max(0, values[key] + steps * FITTED[key][2])
    print(f"fitted on {len(rows)} rows:", *settings_of(values), sep="\n  ")


def report(args: argparse.Namespace, rows: list[Case]) -> None:
    errors: dict[tuple[str, bool], list[float]] = defaultdict(list)
    for case in rows:
        errors[case.group, case.fitted_half].append(abs(error(args, case, [])))
    for (group, fitted_half), found in sorted(errors.items()):
        print(f"{group}, the {'fitted' if fitted_half else 'other'} half, {len(found)} rows: "
              f"{statistics.mean(found):.1f}% off, {max(found):.1f}% at worst")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("device", choices=CORE_ROWS)
    parser.add_argument("--fit", action="store_true", help="print fitted constants instead")
    parser.add_argument("--rounds", type=int, default=2, help="of the fit")
    parser.add_argument("--group", action="append", help="keep only this group; repeatable")
    parser.add_argument("--most-transfers", type=int, default=70_000, help="skip longer rows")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--tpusim", type=Path, default=ROOT / "build/tpusim")
    args = parser.parse_args()
    if args.fit and not args.group:
        args.group = FITTED_GROUPS
    with tempfile.TemporaryDirectory() as scratch:
        try:
            rows = list(cases(args, Path(scratch)))
        except (OSError, KeyError, ValueError) as why:
            parser.error(f"{args.folder} does not hold the tables of transfers: {why!r}")
        if not rows:
            parser.error("no row is left; check --group and --most-transfers")
        if args.fit:
            fit(args, [c for c in rows if c.fitted_half and c.bytes_moved <= FITTED_MOST_BYTES])
        else:
            report(args, rows)


if __name__ == "__main__":
    main()
