#!/usr/bin/env python3
"""Times GEMMs on this machine's GPU with PyTorch, and writes the CSV that tpusim calibrate reads.

It has been run only against a stand-in for PyTorch, never on a GPU.
"""

import argparse
import csv
import importlib
import math
import os
import random
import re
import statistics
import sys
from pathlib import Path
from typing import Any, TextIO

Shape = tuple[int, int, int]
DTYPES = {"bf16": "bfloat16", "fp16": "float16"}
ELEMENT_BYTES = 2
LEAST_CALLS, MOST_CALLS = 6, 4096
#: Operands of this many times the L2 have left it before their next turn.
CACHEFULS = 2
WIDTHS = (32, 128, 512, 1024, 2048, 3072, 4096, 6144, 8192, 12288, 16384)


def shape_of(text: str) -> Shape:
    sides = re.fullmatch(r"([1-9][0-9]*)x([1-9][0-9]*)x([1-9][0-9]*)", text.strip().lower())
    if not sides:
        raise argparse.ArgumentTypeError(f"{text!r} is not MxNxK, such as 128x4096x4096")
    return int(sides[1]), int(sides[2]), int(sides[3])


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def random_shapes(count: int, seed: int) -> list[Shape]:
    """From one row to 16,384, so that launch, memory and compute each bound some of them."""
    dice = random.Random(seed)
    return [(round(2 ** dice.uniform(0, 14)), dice.choice(WIDTHS), dice.choice(WIDTHS))
            for _ in range(count)]


def time_gemm(torch: Any, shape: Shape, dtype: str, replays: int) -> float:
    """The median microseconds of one call in a CUDA graph whose calls take turns with operands."""
    m, n, k = shape
    set_bytes = (m * k + n * k + m * n) * ELEMENT_BYTES
    outgrown = CACHEFULS * torch.cuda.get_device_properties(0).L2_cache_size
    calls = min(max(LEAST_CALLS, math.ceil(outgrown / set_bytes)), MOST_CALLS)
    sets = max(1, min(calls, torch.cuda.mem_get_info()[0] // 2 // set_bytes))
    if sets * set_bytes < outgrown:
        print(f"{m}x{n}x{k}: its operands are so small that the L2 keeps them", file=sys.stderr)
    kind = getattr(torch, DTYPES[dtype])
    # Constant data would draw less power, and so run at a higher clock.
    operands = [[torch.randn(rows, k, dtype=kind, device="cuda") for rows in (m, n)]
                for _ in range(sets)]

    def run_calls() -> None:
        for call in range(calls):
            torch.nn.functional.linear(*operands[call % sets])

    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda.synchronize()
        run_calls()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        run_calls()
    marks = [torch.cuda.Event(enable_timing=True) for _ in range(replays + 1)]
    graph.replay()
    marks[0].record()
    for mark in marks[1:]:
        graph.replay()
        mark.record()
    torch.cuda.synchronize()
    milliseconds = statistics.median(a.elapsed_time(b) for a, b in zip(marks, marks[1:]))
    return float(milliseconds * 1000 / calls)


def load_torch() -> Any:
    try:
        torch = importlib.import_module("torch")
    except ImportError:
        sys.exit("PyTorch is not installed; see pytorch.org for a build with CUDA")
    if not torch.cuda.is_available():
        sys.exit("PyTorch sees no GPU; check the driver, and that this build has CUDA")
    return torch


def measure(torch: Any, shapes: list[Shape], dtype: str, replays: int, text: TextIO) -> int:
    """Writes each row as soon as it is timed, and returns how many there are."""
    table = csv.writer(text, lineterminator="\n")
    table.writerow(["device", "op", "dtype", "m", "n", "k", "time_us", "source"])
    timed = 0
    for shape in shapes:
        try:
            time_us = time_gemm(torch, shape, dtype, replays)
        except torch.cuda.OutOfMemoryError:
            time_us = math.nan
        torch.cuda.empty_cache()
        name = "x".join(map(str, shape))
        if math.isnan(time_us):
            print(f"{name}: left out, as it does not fit in memory", file=sys.stderr)
            continue
        print(f"{name}: {time_us:.2f} us", file=sys.stderr)
        table.writerow([torch.cuda.get_device_name(), "gemm", dtype, *shape, f"{time_us:.3f}",
                        f"torch-{torch.__version__}"])
        text.flush()
        timed += 1
    return timed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", type=shape_of, metavar="MxNxK",
                        help="C[m,n] = A[m,k] W[n,k]^T (default: random ones)")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the CSV to write")
    parser.add_argument("--dtype", choices=DTYPES, default="bf16")
    parser.add_argument("--count", type=positive, default=300, help="how many random shapes")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--replays", type=positive, default=9, help="timings of each shape")
    args = parser.parse_args()
    if args.output.is_dir() or not os.access(args.output.parent, os.W_OK):
        parser.error(f"{args.output} cannot be written; name a file in a folder that exists")
    shapes = args.shapes or random_shapes(args.count, args.seed)
    torch = load_torch()
    partial = args.output.with_name(args.output.name + ".partial")
    print(f"rows go to {partial} until all are timed", file=sys.stderr)
    with partial.open("w", encoding="utf-8") as text:
        timed = measure(torch, shapes, args.dtype, args.replays, text)
    if timed == 0:
        partial.unlink()
        sys.exit("no shape fits in the GPU's memory; give smaller ones")
    partial.replace(args.output)


if __name__ == "__main__":
    main()
