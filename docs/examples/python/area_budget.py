"""Which chip of at most 500 mm2 runs a transformer's MLP soonest?

Usage: python area_budget.py [PLOT.png]. It needs pandas and matplotlib.
"""

import sys

from matplotlib.figure import Figure

import tpusim

BUDGET_MM2 = 500

result = tpusim.sweep(
    "h200",
    "gated_mlp",
    {
        "crossbar.clusters": [48, 64, 96, 128],
        "cluster.macs_per_cycle": [1024, 2048, 4096],
        "l2.size": ["16MiB", "48MiB"],
    },
    m=1024,
    width=1024,
    hidden=2048,
    constraints=[f"area <= {BUDGET_MM2}mm2"],
    simulate=3,
)
print(result)

points = result.to_frame().query("status != 'failed'")
points = points.assign(area=points["analytic.area_mm2"], us=points["analytic.time_ns"] / 1e3)
simulated = points.query("status == 'simulated'")
best = points.loc[result.best]
print(f"best: {best['simulated.time_ns'] / 1e3:.1f} us on {best['area']:.0f} mm2")

figure = Figure(figsize=(7, 4.5), layout="constrained")
axes = figure.subplots()
for rate, group in points.groupby("cluster.macs_per_cycle"):
    axes.scatter(group["area"], group["us"], label=f"predicted, {rate} MACs a cluster")
axes.scatter(
    simulated["area"], simulated["simulated.time_ns"] / 1e3, marker="x", c="k", label="simulated"
)
axes.axvline(BUDGET_MM2, color="grey", linestyle="--", label="budget")
axes.set(xlabel="area (mm²)", ylabel="time (µs)", ylim=(0, None), title="A gated MLP")
axes.legend()
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "area_budget.png")
