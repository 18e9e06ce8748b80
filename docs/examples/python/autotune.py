"""Ranks the tilings of a kernel by the cost model, and checks the best by simulation.

Usage: python autotune.py [MACHINE]
"""

import itertools
import sys

import numpy as np
from fused_kernels import swiglu

import tpusim

machine = tpusim.Machine(sys.argv[1] if len(sys.argv) > 1 else "h200")
DIMS = {"m": 512, "n": 1024, "k": 512}
SIDES = (32, 64, 128, 256)

ranked = []
for bm, bn, bk in itertools.product(SIDES, repeat=3):
    variant = swiglu.using(bm=bm, bn=bn, bk=bk)
    try:
        program = tpusim.compile(machine, variant, dims=DIMS)
    except tpusim.InputError:
        continue  # Its tiles do not fit this machine.
    ranked.append((tpusim.predict(machine, program).cycles, variant, program))
ranked.sort(key=lambda entry: entry[0])
if not ranked:
    sys.exit(f"no tiling fits {machine.name}")
print(f"{len(ranked)} of {len(SIDES) ** 3} tilings fit; the slowest takes {ranked[-1][0]:,} cycles")

finalists = []
for predicted, variant, program in ranked[:4]:
    finalists.append((tpusim.simulate(machine, program).cycles, variant))
    print(f"{variant}: predicted {predicted:,}, simulated {finalists[-1][0]:,}")
cycles, best = min(finalists, key=lambda entry: entry[0])
print(f"best: {best} in {cycles:,} cycles")

# The winner's values, at a size that its tiles do not divide.
x, gate, up = np.random.default_rng(0).standard_normal((3, 70, 100)) / 3
small = tpusim.compile(machine, best, inputs={"x": x, "gate": gate, "up": up})
expected = (x @ gate.T) / (1 + np.exp(-x @ gate.T)) * (x @ up.T)
error = np.linalg.norm(tpusim.simulate(machine, small).output - expected) / np.linalg.norm(expected)
print(f"{error:.2%} off NumPy")
