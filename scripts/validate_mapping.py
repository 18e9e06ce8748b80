#!/usr/bin/env python3
"""Hold `tpusim map` against the examples that come with Timeloop and AccelForge.

Give a clone of Accelergy-Project/timeloop-accelergy-exercises, of Accelergy-Project/accelforge, or
both. Their files are read as they are. The status is 1 if any case misses.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
SPARSE = re.compile(r"distribution:|representation_format:|action_optimization:")
TRAFFIC = ("reads", "fills", "updates")
# What AccelForge's templates ask their user for.
VARIABLES = ["N_EINSUMS=1", "BATCH_SIZE=1", "DECODE=False", "N_NEW_TOKENS=128"]
VARIABLES += ["ATTENTION_TYPE=grouped_query"]
# Every architecture has these two components, so this mapping of one matmul suits them all.
PLAIN_MAPPING = """mapping:
  nodes:
  - !Storage {tensors: [T0, W0, T1], component: MainMemory}
  - !Temporal {rank_variable: m, tile_shape: 1}
  - !Temporal {rank_variable: n0, tile_shape: 1}
  - !Temporal {rank_variable: n1, tile_shape: 1}
  - !Compute {einsum: Matmul0, component: MAC}
"""


@dataclass
class Outcome:
    report: dict[str, Any] | None
    message: str

    def is_refused_as(self, feature: str) -> bool:
        return re.search(f"{feature} is not supported", self.message) is not None


class Validation:
    def __init__(self, tpusim: Path) -> None:
        self.tpusim = tpusim
        self.counts: dict[str, list[bool]] = {}

    def map(self, files: Sequence[Path], variables: Sequence[str] = ()) -> Outcome:
        words = [str(self.tpusim), "map", *map(str, files), "--json", "-"]
        words += [f"--var={variable}" for variable in variables]
        done = subprocess.run(words, capture_output=True, text=True, check=False)
        return Outcome(json.loads(done.stdout) if done.returncode == 0 else None, done.stderr)

    def count(self, claim: str, holds: bool, case: Path, detail: str) -> None:
        self.counts.setdefault(claim, []).append(holds)
        if not holds:
            print(f"miss: {case}: {detail.strip()}")

    def count_cycles(self, claim: str, outcome: Outcome, stats: Path) -> None:
        wanted = int(re.findall(r"^Cycles: (\d+)", stats.read_text(), re.M)[0])
        got = outcome.report["cycles"] if outcome.report else None
        self.count(claim, got == wanted, stats, outcome.message or f"{got} cycles for {wanted}")


def model_runs(runner: Path) -> Iterator[tuple[list[Path], Path]]:
    """The files and the reference of each run, as the tutorial's own script names them."""
    for function in runner.read_text().split("\ndef ")[1:]:
        if "call_model" not in function:
            continue
        folder = runner.parent / re.findall(r'THIS_SCRIPT_DIR, "([^"]+)"', function)[0]
        patterns = re.findall(r'start_dir,\s+"([^"]+)"', function)
        output = re.findall(r'"\{out_dir\}/?([^"]*)"', function)[0]
        files = [path for pattern in patterns for path in sorted(folder.glob(pattern))]
        yield files, folder / "ref-output" / output / "timeloop-model.stats.txt"


def timeloop_traffic(stats: Path) -> dict[tuple[str, str, str], int]:
    """By level, tensor and kind, for one instance."""
    traffic = {}
    level = tensor = ""
    for line in stats.read_text().split("\nNetworks\n")[0].splitlines():
        if match := re.fullmatch(r"=== (.+) ===", line):
            level = match[1]
        elif match := re.fullmatch(r"    (\w+):", line):
            tensor = match[1]
        elif match := re.fullmatch(r" +(?:Actual s|S)calar (\w+) \(per-instance\) +: (\d+)", line):
            traffic[level, tensor, match[1]] = int(match[2])
    return traffic


def check_traffic(validation: Validation, report: dict[str, Any], stats: Path) -> int:
    """Gives the number of rows that are equal."""
    traffic = timeloop_traffic(stats)
    equal = 0
    for row in report["accesses"]:
        ours = [row[kind] for kind in TRAFFIC]
        theirs = [traffic.get((row["level"], row["tensor"], kind)) for kind in TRAFFIC]
        is_noted = None not in theirs and any(row["tensor"] in note for note in report["notes"])
        equal += ours == theirs
        validation.count(
            "rows of reads, fills and updates are equal, or a note names their tensor",
            ours == theirs or is_noted,
            stats,
            f"{row['tensor']} at {row['level']}: {ours} for {theirs}",
        )
    return equal


def check_timeloop(validation: Validation, clone: Path) -> None:
    for runner in sorted(clone.rglob("run_example.py")):
        for files, stats in model_runs(runner):
            validation.count_cycles("model runs have equal cycles", validation.map(files), stats)
    equal = 0
    for stats in sorted(clone.rglob("timeloop-*.stats.txt")):
        processed = stats.with_name("parsed-processed-input.yaml")
        if not processed.exists():
            continue
        outcome = validation.map([processed, *stats.parent.glob("timeloop-mapper.map.yaml")])
        if SPARSE.search(processed.read_text()):
            refused = outcome.is_refused_as("sparsity")
            validation.count("sparse outputs are refused by name", refused, stats, outcome.message)
            continue
        validation.count_cycles("dense outputs have equal cycles", outcome, stats)
        if outcome.report:
            equal += check_traffic(validation, outcome.report, stats)
    print(f"{equal} rows of reads, fills and updates equal Timeloop's")


def whole_examples(folder: Path) -> list[Path]:
    """A name that starts with _ marks a part that other files include."""
    return [
        path
        for path in sorted(folder.rglob("*.yaml"))
        if not any(part.startswith("_") for part in path.relative_to(folder).parts)
    ]


def check_accelforge(validation: Validation, clone: Path, plain_mapping: Path) -> None:
    examples = clone / "examples"
    simple = examples / "arches/simple.yaml"
    matmuls = examples / "workloads/basic/matmuls.yaml"

    def count_read(claim: str, case: Path, files: list[Path]) -> None:
        outcome = validation.map(files, VARIABLES)
        validation.count(claim, outcome.report is not None, case, outcome.message)

    for workload in whole_examples(examples / "workloads"):
        files = [workload, simple, examples / "mappings/unfused_matmuls_to_simple.yaml"]
        if workload == matmuls:
            count_read("workloads of one Einsum are read", workload, files)
            continue
        outcome = validation.map(files, VARIABLES)
        refused = outcome.is_refused_as(r"a workload of \d+ Einsums")
        validation.count(
            "workloads of several Einsums are refused by name", refused, workload, outcome.message
        )
    for arch in whole_examples(examples / "arches"):
        text = arch.read_text()
        if "!Toll" in text:
            outcome = validation.map([arch, plain_mapping], VARIABLES)
            refused = outcome.is_refused_as("'!Toll'")
            validation.count(
                "architectures with a !Toll are refused by name", refused, arch, outcome.message
            )
        elif re.search("^arch:", text, re.M):
            count_read("other architectures are read", arch, [matmuls, arch, plain_mapping])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--timeloop", type=Path, metavar="FOLDER", help="the exercises")
    parser.add_argument("--accelforge", type=Path, metavar="FOLDER")
    parser.add_argument("--tpusim", type=Path, default=ROOT / "build/tpusim")
    arguments = parser.parse_args()
    if not arguments.timeloop and not arguments.accelforge:
        parser.error("give --timeloop, --accelforge or both")
    if not arguments.tpusim.is_file():
        parser.error(f"{arguments.tpusim} is missing; build it, or give --tpusim")
    if arguments.timeloop and not any(arguments.timeloop.rglob("parsed-processed-input.yaml")):
        parser.error(f"{arguments.timeloop} has no reference outputs; give the clone's folder")
    if arguments.accelforge and not (arguments.accelforge / "examples/workloads").is_dir():
        parser.error(f"{arguments.accelforge} has no examples/workloads; give the clone's folder")

    validation = Validation(arguments.tpusim)
    if arguments.timeloop:
        check_timeloop(validation, arguments.timeloop)
    if arguments.accelforge:
        with tempfile.TemporaryDirectory() as folder:
            plain_mapping = Path(folder) / "mapping.yaml"
            plain_mapping.write_text(PLAIN_MAPPING)
            check_accelforge(validation, arguments.accelforge, plain_mapping)
    for claim, results in validation.counts.items():
        print(f"{sum(results)} of {len(results)} {claim}")
    return 0 if all(map(all, validation.counts.values())) else 1


if __name__ == "__main__":
    sys.exit(main())
