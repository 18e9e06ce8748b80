#!/usr/bin/env python3
"""Hold `wormhole` or `blackhole` against measured GEMMs, or write them as a table for a fit.

FOLDER has the tables that docs/accuracy.md describes. They are rewritten as one table that
`tpusim calibrate` reads, with each row's fidelity and the tensors that it keeps in L1.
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
# The card that each machine is fitted to, and the one in the older table.
CARDS = {"wormhole": ("n150", "n150"), "blackhole": ("p150", "p100")}
PASSES = {"lofi": 1, "hifi2": 2, "hifi3": 3, "hifi4": 4}
TENSORS = {"a": "a_in", "w": "b_in", "c": "c_in"}
# A p100a has 11 columns of cores and 7 channels. Which ones it lacks is not published.
P100A = [
    "noc.core_tiles=(1-7 10-13, 2-11)",
    "scratchpad.size=66000KiB",
    "gmem.channels=7",
    "gmem.bandwidth=448GB/s",
    "noc.memory_tiles=(0,11) (0,2) (0,9) (0,5) (9,11) (9,3) (9,8)",
]
COLUMNS = ["op", "dtype", "m", "n", "k", "time_us", "on_chip", "set", "part"]


def read(path: Path, card: str) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig") as table:
        return [row for row in csv.DictReader(table) if row["device"] == card]


def line_of(row: dict[str, str], part: str) -> dict[str, str]:
    settings = [f"cluster.passes={PASSES[row['fidelity']]}"]
    settings += P100A if row["device"] == "p100" else []
    line = {key: row[key] for key in ("op", "dtype", "m", "n", "k", "time_us")}
    line["on_chip"] = " ".join(name for name, column in TENSORS.items() if row[column] == "l1")
    return line | {"set": ";".join(settings), "part": part}


def measurements(folder: Path, device: str) -> Iterator[dict[str, str]]:
    card, older_card = CARDS[device]
    for index, row in enumerate(read(folder / "gemm.csv", card)):
        yield line_of(row, "other" if index % 2 else "fitted")
    for row in read(folder / "gemm_older.csv", older_card):
        yield line_of(row, "older")


def report(tpusim: Path, flags: list[str], table: Path, part: str) -> None:
    words = [str(tpusim), "calibrate", *flags, "--measurements", str(table), "--hold-out", "0"]
    words += ["--where", f"part={part}", "--simulate-cycles", "0", "--json", "-"]
    rows = json.loads(subprocess.check_output(words))["rows"]
    errors = [100 * abs(row["predicted_cycles"] / row["measured_cycles"] - 1) for row in rows]
    print(f"{part}, {len(rows)} rows: predicted {statistics.mean(errors):.1f}% off, "
          f"and {max(errors):.0f}% at worst")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("device", choices=CARDS)
    parser.add_argument("--table", type=Path, help="only write the table for calibrate here")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--tpusim", type=Path, default=ROOT / "build/tpusim")
    args = parser.parse_args()
    try:
        lines = list(measurements(args.folder, args.device))
    except (OSError, KeyError, ValueError) as error:
        parser.error(f"{args.folder} does not hold Tenstorrent's tables: {error!r}")
    with tempfile.TemporaryDirectory() as scratch:
        table = args.table or Path(scratch) / "times.csv"
        with table.open("w", newline="") as file:
            writer = csv.DictWriter(file, COLUMNS)
            writer.writeheader()
            writer.writerows(lines)
        if args.table is None:
            flags = ["--config", args.device, *(f"--set={each}" for each in args.set)]
            for part in ("fitted", "other", "older"):
                report(args.tpusim, flags, table, part)


if __name__ == "__main__":
    main()
