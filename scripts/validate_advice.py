#!/usr/bin/env python3
"""Hold the first advice of a report against the simulator's best single change.

Each case is a seeded kernel, collective or small transformer on a bundled machine, or on several
linked ones. Its program is simulated once for each change that the advice tried, and for some that
the advice never offers. The first advice is right if it saves at least 95% of the time that the
best of them saves. Where the best saves under 1%, there is nothing to get wrong.
"""

import argparse
import hashlib
import json
import random
import shlex
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from design_space import ROOT, Case, Space, ask, draw_kernel, with_dims

# The sides of matrices that each machine simulates quickly.
SIDES = {
    "h200": (256, 3072), "h100": (256, 3072), "a100": (256, 3072), "b200": (256, 3072),
    "tpuv4": (256, 3072), "tpuv6e": (256, 3072), "wormhole": (128, 1024),
    "blackhole": (128, 1024), "edge-npu": (64, 768), "kohakutpu": (32, 256),
    "kohakutpu-4": (32, 256),
}
UNLINKED = ("edge-npu", "kohakutpu", "kohakutpu-4")
COLLECTIVES = ("all_reduce", "all_gather", "reduce_scatter", "all_to_all")
# Doubled, where the machine has them.
UNADVISED = ("dispatch.instruction_queue", "dispatch.slots", "noc.buffer_flits", "l2.ways",
             "port.write_slots", "port.queue_flits", "cluster.result_words")
WITHIN, LEAST_HELP = 0.05, 0.01


@dataclass
class Verdict:
    advised: str
    best: str
    advised_saving: float
    best_saving: float

    @property
    def right(self) -> bool:
        return (self.best_saving < LEAST_HELP
                or self.advised_saving >= (1 - WITHIN) * self.best_saving)

    @property
    def speed_lost(self) -> float:
        return 1 - (1 - self.best_saving) / (1 - self.advised_saving)


def draw_model(rng: random.Random, most: int, folder: Path) -> tuple[str, ...]:
    """A Llama, or a Mixtral, with two layers."""
    heads = max(2, rng.choice([most // 256, most // 128]) // 2 * 2)
    config = {
        "model_type": rng.choice(["llama", "llama", "mixtral"]), "num_hidden_layers": 2,
        "hidden_size": 64 * heads, "intermediate_size": 64 * heads * rng.choice([2, 3]),
        "num_attention_heads": heads, "num_key_value_heads": rng.choice([heads // 2, heads]),
        "vocab_size": 2 * most, "num_local_experts": 4, "num_experts_per_tok": 2,
    }
    path = folder / "config.json"
    path.write_text(json.dumps(config))
    if rng.random() < 0.5:
        return str(path), "--dim", f"length={rng.choice([most // 16, most // 4])}"
    dims = f"length={rng.choice([most // 4, most // 2])},batch={rng.choice([1, 4, 16])}"
    return str(path), "--dim", dims, "--option", "phase=decode"


def draw_case(rng: random.Random, device: str, folder: Path) -> Case:
    space = Space(SIDES[device], {}, {}, {})
    machine = ("--config", device)
    kind = rng.random()
    if kind < 0.1 and device not in UNLINKED:
        collective = with_dims(rng.choice(COLLECTIVES), bytes=1 << rng.randint(14, 26))
        return Case((*machine, "--set", f"chips.count={rng.choice([4, 8, 16])}"), collective)
    if kind < 0.75:
        return Case(machine, draw_kernel(rng, space, wild=rng.random() < 0.5))
    split = ("--set", "chips.count=2") if kind > 0.92 and device not in UNLINKED else ()
    return Case(machine + split, draw_model(rng, space.sides[1], folder))


def unadvised_changes(keys: Any) -> dict[str, list[str]]:
    return {key: [f"{key}={2 * round(keys[key]['value'])}"] for key in UNADVISED if key in keys}


def simulate(args: argparse.Namespace, case: Case, program: Path, settings: list[str]) -> int:
    """A program that the folder has seen on this machine is not simulated again."""
    machine = [*case.machine, *(word for setting in settings for word in ("--set", setting))]
    name = hashlib.sha256(program.read_bytes() + repr(machine).encode()).hexdigest()
    record = program.with_name(name[:16])
    if not record.exists():
        report = ask(args.tpusim, "run", *machine, str(program), "--advice=none")
        record.write_text(str(report["simulated"]["cycles"]))
    return int(record.read_text())


def judge(args: argparse.Namespace, case: Case, program: Path) -> Verdict:
    advice = ask(args.tpusim, "analyze", *case.machine, str(program))["advice"]
    # A change that no key can say cannot be simulated either.
    changes = {each["resource"]: each["set"] + each["hold"] for each in advice if each["set"]}
    advised = next(iter(changes))
    changes |= unadvised_changes(ask(args.tpusim, "config", *case.machine)["keys"])
    before = simulate(args, case, program, [])
    savings = {name: 1 - simulate(args, case, program, settings) / before
               for name, settings in changes.items()}
    best = max(savings, key=lambda name: savings[name])
    return Verdict(advised, best, savings[advised], savings[best])


def judge_cases(args: argparse.Namespace, folder: Path) -> list[Verdict]:
    rng = random.Random(args.seed)
    devices = args.device or list(SIDES)
    program = folder / "prog.bin"
    verdicts: list[Verdict] = []
    while len(verdicts) < args.cases:
        case = draw_case(rng, devices[len(verdicts) % len(devices)], folder)
        title = shlex.join(case.machine + case.kernel)
        try:
            ask(args.tpusim, "compile", *case.machine, *case.kernel, "-o", str(program))
        except subprocess.CalledProcessError as error:
            print(f"  left out: {title}: {error.stderr.strip()}")
            continue
        verdict = judge(args, case, program)
        verdicts.append(verdict)
        if args.verbose or not verdict.right:
            print(f"  {'right' if verdict.right else 'WRONG'}: {title}: {verdict.advised} saves "
                  f"{verdict.advised_saving:.1%}, and {verdict.best} {verdict.best_saving:.1%}",
                  flush=True)
    return verdicts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", action="append", choices=SIDES, help="by default, all")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cases", type=int, default=100)
    parser.add_argument("--keep", type=Path, metavar="FOLDER",
                        help="keeps simulated times, which hold while the simulator is unchanged")
    parser.add_argument("--verbose", action="store_true", help="list the right cases too")
    parser.add_argument("--tpusim", type=Path, default=ROOT / "build/tpusim")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        verdicts = judge_cases(args, folder)
    print(f"{len(verdicts)} cases: the first advice is the best change in "
          f"{sum(each.advised_saving == each.best_saving for each in verdicts)}, and right in "
          f"{sum(each.right for each in verdicts)}. At worst, the machine that it leads to is "
          f"{max(each.speed_lost for each in verdicts):.1%} slower than the best.")
    best = Counter(each.best if each.best_saving >= LEAST_HELP else "none" for each in verdicts)
    print("The best change:", ", ".join(f"{name} {count}" for name, count in best.most_common()))


if __name__ == "__main__":
    main()
