"""What loops in Python get out of the package. `scripts/benchmark python` runs this."""

import itertools
import runpy
import time
from collections.abc import Callable
from pathlib import Path

import tpusim


def rate(work: Callable[[], object], seconds: float = 1) -> float:
    """Calls in a second of this process's CPU time."""
    start, calls = time.process_time(), 0
    while (spent := time.process_time() - start) < seconds:
        work()
        calls += 1
    return calls / spent


def predictions() -> None:
    for name in ("h200", "tpuv4", "wormhole", "kohakutpu"):
        machine = tpusim.Machine(name)
        program = tpusim.compile(machine, "gemm", m=4096, n=4096, k=4096)
        cycles = rate(lambda: tpusim.predict(machine, program).cycles)
        energies = rate(lambda: tpusim.predict(machine, program).energy_pj, 0.3)
        reports = rate(lambda: tpusim.predict(machine, program).to_dict(), 0.3)
        print(
            f"a GEMM of 4096 cubed on {name}: {cycles:,.0f} predictions a second, "
            f"{energies:,.0f} with all the figures, and {reports:,.0f} with the advice too"
        )


def variants() -> None:
    """Each is traced, lowered and priced anew, at the next of a few tilings that all fit."""
    examples = Path(__file__).parents[2] / "docs/examples/python"
    kernels = runpy.run_path(str(examples / "fused_kernels.py"))
    cases = {
        "swiglu": {"m": 4096, "n": 4096, "k": 4096},
        "flash_attention": {"tokens": 4096, "kv_heads": 8, "group": 4, "size": 128},
    }
    for name, best in kernels["TILES"].items():
        machine = tpusim.Machine(name)
        for (kernel, dims), tiles in zip(cases.items(), best):
            sides = itertools.product(*((side, side // 2) for side in tiles.values()))
            tilings = itertools.cycle(
                [dict(zip(tiles, each)) for each in sides if each[0] >= each[1]]
            )

            def price() -> int:
                variant = kernels[kernel].using(**next(tilings))
                program = tpusim.compile(machine, variant, dims=dims)
                return tpusim.predict(machine, program).cycles

            print(f"{kernel} on {name}: {rate(price):,.0f} variants lowered and priced a second")


if __name__ == "__main__":
    predictions()
    variants()
