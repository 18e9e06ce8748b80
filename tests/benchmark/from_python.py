"""What loops in Python get out of the package. `scripts/benchmark python` runs this."""

import itertools
import runpy
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import tpusim

KERNELS = runpy.run_path(str(Path(__file__).parents[2] / "docs/examples/python/fused_kernels.py"))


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
    cases = {
        "swiglu": {"m": 4096, "n": 4096, "k": 4096},
        "flash_attention": {"tokens": 4096, "kv_heads": 8, "group": 4, "size": 128},
    }
    for name, best in KERNELS["TILES"].items():
        machine = tpusim.Machine(name)
        for (kernel, dims), tiles in zip(cases.items(), best):
            sides = itertools.product(*((side, side // 2) for side in tiles.values()))
            tilings = itertools.cycle(
                [dict(zip(tiles, each)) for each in sides if each[0] >= each[1]]
            )

            def price() -> int:
                variant = KERNELS[kernel].using(**next(tilings))
                program = tpusim.compile(machine, variant, dims=dims)
                return tpusim.predict(machine, program).cycles

            print(f"{kernel} on {name}: {rate(price):,.0f} variants lowered and priced a second")


def errors() -> None:
    """The prediction against the simulation, on each bundled machine, at the tilings that fit."""
    cases = {
        "swiglu": {"m": 512, "n": 1024, "k": 512},
        "flash_attention": {"tokens": 512, "kv_heads": 2, "group": 4, "size": 64},
    }
    for kernel, dims in cases.items():
        found = []
        for name, side in itertools.product(tpusim.machines(), (32, 64, 128)):
            variant = KERNELS[kernel].using(**dict.fromkeys(KERNELS[kernel].parameters, side))
            try:
                program = tpusim.compile(name, variant, dims=dims)
            except tpusim.InputError:
                continue
            ratio = tpusim.predict(name, program).cycles / tpusim.simulate(name, program).cycles
            found.append((abs(ratio - 1), f"{ratio - 1:+.1%} on {name} with tiles of {side}"))
        mean = statistics.mean(error for error, _ in found)
        print(f"{kernel}: {len(found)} predictions, {mean:.1%} off; the worst {max(found)[1]}")


if __name__ == "__main__":
    predictions()
    variants()
    errors()
