"""What loops in Python get out of the package. `scripts/benchmark python` runs this."""

import time
from collections.abc import Callable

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


if __name__ == "__main__":
    predictions()
