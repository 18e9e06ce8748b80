import re
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "scripts"))
import fit_doubts  # noqa: E402

MODEL = fit_doubts.MODELS["interlocked"]


def planted_runs(seed):
    """Runs that are far off where cores drift and the DRAM is busy."""
    names = [*MODEL.regimes, "dram", "waiting"]
    measures = np.random.default_rng(seed).random((3000, len(names))) ** 2
    product = measures[:, names.index("drift")] * measures[:, names.index("dram")]
    return fit_doubts.Runs(names, measures, np.where(product > 0.5, 30.0, 1.0))


def warned_by_table(source, runs):
    """As analytic/doubt.hpp reads the table."""
    column = dict(zip(runs.names, runs.measures.T))
    total = 0
    for row in source.split("Regime::")[1:]:
        (cause, power), *conditions = re.findall(r"\{(\w+), ([\d.]+)\}", row)
        size = (column[cause] / float(row.split(",")[1])) ** float(power)
        for name, power in conditions:
            size = size * (column[name] + MODEL.least_condition) ** float(power)
        total = total + size
    return total >= 1


def test_the_written_table_finds_a_planted_regime_in_other_runs():
    source = fit_doubts.source_of(fit_doubts.fit(MODEL, planted_runs(1), false_alarms=0.05, seed=1))
    others = planted_runs(2)
    warned = warned_by_table(source, others)
    assert warned[others.errors > 15].mean() > 0.95
    assert 0.02 < warned[others.errors < 5].mean() < 0.08
    assert all(f"Regime::{regime}," in source for regime in MODEL.causes)
