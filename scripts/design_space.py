"""Seeded machines and kernels, of the kinds that an architect tries.

A case is a bundled machine with some keys scaled, and a kernel to compile for it.
"""

import json
import math
import random
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
Factors = dict[str, tuple[float, ...]]
Choices = dict[str, tuple[str, ...]]


@dataclass(frozen=True)
class Space:
    """The sides of matrices that simulate quickly, and the keys to scale or to choose."""

    sides: tuple[int, int]
    factors: Factors
    wild_factors: Factors
    wild_choices: Choices
    pins: tuple[tuple[str, ...], ...] = ()
    """Tilings that a wild draw forces on half of its plain GEMMs."""


INTERLOCKED: Factors = {
    "gmem.bandwidth": (1 / 8, 1 / 4, 1 / 2, 1, 2),
    "gmem.latency": (1 / 2, 1, 2, 4),
    "cluster.macs_per_cycle": (1 / 2, 1, 2, 4),
}
WILD_INTERLOCKED: Factors = {
    "gmem.bandwidth": (1 / 16, 1 / 4, 1, 4),
    "gmem.latency": (1 / 4, 1, 8),
    "cluster.bytes_in_flight": (1 / 4, 1, 4),
    "cluster.l1_size": (1 / 4, 1, 4),
}
SPACES = {
    "h200": Space(
        (512, 6144),
        INTERLOCKED | {
            "l2.size": (1 / 30, 1 / 15, 2 / 15, 4 / 15, 1),
            "l2.bandwidth": (1 / 4, 1 / 2, 1, 2),
            "cluster.l1_size": (1 / 2, 1, 2),
            "cluster.bytes_in_flight": (1 / 2, 1, 2),
            "crossbar.clusters": (16 / 132, 64 / 132, 1, 256 / 132),
        },
        WILD_INTERLOCKED | {
            "l2.size": (1 / 60, 1 / 15, 1, 2),
            "crossbar.clusters": (4 / 132, 48 / 132, 1, 512 / 132),
            "crossbar.group_bandwidth": (1 / 4, 1, 4),
        },
        {"l2.slices": ("1", "1", "8", "32"), "l2.ways": ("4", "16"),
         "gmem.channels": ("2", "6", "24")},
    ),
    "tpuv4": Space(
        (256, 4096), INTERLOCKED, WILD_INTERLOCKED,
        {"crossbar.clusters": ("1", "2", "4", "16"), "gmem.channels": ("1", "4")},
    ),
    "wormhole": Space(
        (256, 2048), INTERLOCKED, WILD_INTERLOCKED | {"noc.hop_cycles": (1 / 3, 1, 2)},
        {"noc.buffer_flits": ("16", "64"), "cluster.passes": ("1", "2", "4")},
    ),
    "kohakutpu": Space(
        (64, 384),
        {"gmem.latency": (1 / 4, 1, 4), "gmem.reads_in_flight": (1, 2, 4, 16, 64)},
        {
            "gmem.latency": (1 / 8, 1, 16),
            "gmem.bandwidth": (1 / 8, 1 / 2, 1, 1, 8),
            "port.path_width": (1, 1, 2, 8),
            "cluster.macs_per_cycle": (1 / 8, 1, 1),
            "noc.hop_cycles": (2 / 5, 1, 4),
            "dispatch.kick_cycles": (1 / 4, 1, 1, 32),
            "dispatch.flit_cycles": (2 / 5, 1, 1, 8),
            "staging.word_cycles": (1 / 3, 1, 2),
        },
        {"noc.buffer_flits": ("16", "64", "512", "512"), "port.write_slots": ("4", "16", "64"),
         "port.queue_flits": ("16", "60", "240"), "dispatch.instruction_queue": ("16", "512")},
        pins=(("--tile", "32x32"), ("--tile", "16x128x32"), ("--tile", "64x64x64"),
              ("--tile", "32x64"), ("--tile", "128x32x64")),
    ),
}


@dataclass(frozen=True)
class Case:
    """The arguments that name a machine, and those that name a kernel."""

    machine: tuple[str, ...]
    kernel: tuple[str, ...]


def ask(tpusim: Path, *words: str) -> Any:
    """The JSON report of one command. Raises CalledProcessError where it fails."""
    command = [str(tpusim), *words, "--json", "-"]
    return json.loads(subprocess.run(command, capture_output=True, check=True, text=True).stdout)


def with_dims(kernel: str, **dims: int) -> tuple[str, ...]:
    return kernel, "--dim", ",".join(f"{name}={value}" for name, value in dims.items())


def draw_kernel(rng: random.Random, space: Space, wild: bool) -> tuple[str, ...]:
    """Sides are multiples of 32, or any number in a wild draw."""
    least, most = space.sides
    grain = 1 if wild else 32

    def side() -> int:
        return grain * round(least * math.pow(most / least, rng.random()) / grain)

    heads = {"heads": 8, "kv_heads": rng.choice([2, 8] if wild else [2]),
             "head_size": rng.choice([64, 128])}
    image, channels = 6 + side() // 48, 32 * max(1, side() // 256)
    fused = ("--option", "bias=yes,activation=gelu") if wild else ()
    return rng.choice([
        with_dims("gemm", m=side(), n=side(), k=side()),
        with_dims("gemm", m=side(), n=side(), k=side()),
        with_dims("gemm", m=most // 2, n=2 * most, k=most // 2),
        with_dims("gemm", m=most // 4, n=2 * most, k=most // 2),
        with_dims("gemm", m=rng.choice([1, 8, 32]), n=2 * side(), k=2 * side()),
        with_dims("linear", m=side(), n=side(), k=side()) + fused,
        with_dims("conv", h=image, w=image, c=channels, filters=channels, r=3, s=3),
        with_dims(rng.choice(["softmax", "rmsnorm", "add", "silu"]), m=side(), n=side()),
        with_dims("attention_prefill", tokens=side() // 2, **heads),
        with_dims("attention_decode", batch=rng.choice([1, 8]), context=side(), **heads),
    ])


def draw_layout(rng: random.Random) -> str:
    """Clusters in a rectangle, with vector cores above them and memory ports on their left."""
    columns, rows = rng.choice([(2, 2), (4, 2), (4, 4), (6, 6), (8, 8)])
    ports = rng.randint(1, rows)
    lines = ["xxx" + " vec" * columns + " xxx"]
    lines += [("mag" if row < ports else "xxx") + " mat" * columns + " xxx" for row in range(rows)]
    return " / ".join([*lines, "xxx" + " xxx" * (columns + 1)])


def draw_wild_layout(rng: random.Random) -> str:
    """Ports and vector cores anywhere on the border, and some of each kind of unit inside."""
    columns, rows = rng.randint(1, 8), rng.randint(1, 8)

    def cell(x: int, y: int) -> str:
        borders = (x in (0, columns + 1)) + (y in (0, rows + 1))
        if borders == 2:
            return "xxx"
        fixed = {(0, 1): "mag", (1, 0): "vec", (1, 1): "mat"}
        kinds = ["mag", "vec", "xxx", "xxx"] if borders else ["vec", "nul"] + ["mat"] * 8
        return fixed.get((x, y)) or rng.choice(kinds)

    return " / ".join(" ".join(cell(x, y) for x in range(columns + 2)) for y in range(rows + 2))


def draw_machine(rng: random.Random, device: str, keys: Any, wild: bool) -> tuple[str, ...]:
    space = SPACES[device]
    values = {"gmem.model": rng.choice(["ideal", "ideal", "banked"])}
    for key, factors in (space.factors | (space.wild_factors if wild else {})).items():
        scaled = max(1, round(keys[key]["value"] * rng.choice(factors)))
        values[key] = f"{scaled}{keys[key]['unit']}"
    if wild:
        values |= {key: rng.choice(choices) for key, choices in space.wild_choices.items()}
    if keys.get("mesh.layout"):
        values["mesh.layout"] = draw_wild_layout(rng) if wild else draw_layout(rng)
    sets = [word for key, value in values.items() for word in ("--set", f"{key}={value}")]
    return "--config", device, *sets


def draw_cases(
    tpusim: Path, device: str, seed: int, kernels: int, machines: int, wild: bool = False
) -> Iterator[list[Case]]:
    """For each of `kernels` kernels, its cases on `machines` machines."""
    rng = random.Random(f"{device} {seed} {wild}")
    keys = ask(tpusim, "config", "--config", device)["keys"]
    for _ in range(kernels):
        kernel = draw_kernel(rng, SPACES[device], wild)
        if wild and SPACES[device].pins and kernel[0] == "gemm" and rng.random() < 0.5:
            kernel += rng.choice(SPACES[device].pins)
        yield [Case(draw_machine(rng, device, keys, wild), kernel) for _ in range(machines)]
