"""The examples, and the Python that the README and the manual show."""

import re
from collections.abc import Callable
from pathlib import Path

import pytest


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/language.md"])
def test_a_pages_python_runs(page: str, root: Path) -> None:
    blocks = re.findall(r"^```python\n(.*?)^```", (root / page).read_text(), re.M | re.S)
    assert blocks
    exec(compile("\n".join(blocks), page, "exec"), {})


def test_the_autotuner_finds_a_good_tiling(root: Path, run_python: Callable[..., str]) -> None:
    printed = run_python(root / "docs/examples/python/autotune.py").replace(",", "")
    pairs = re.findall(r"predicted (\d+) simulated (\d+)", printed)
    assert len(pairs) == 4
    for predicted, simulated in pairs:
        assert int(predicted) == pytest.approx(int(simulated), rel=0.15)
    slowest, best, error = re.findall(r"([\d.]+)(?: cycles|% off)", printed)
    assert int(best) == min(int(simulated) for _, simulated in pairs) < int(slowest) / 2
    assert float(error) < 1


def test_the_best_chip_is_within_the_budget(root: Path, run_python: Callable[..., str]) -> None:
    printed = run_python(root / "docs/examples/python/area_budget.py", "plot.png")
    best = re.search(r"best: ([\d.]+) us on (\d+) mm2", printed)
    assert best and float(best[1]) > 0 and int(best[2]) <= 500
    assert Path("plot.png").read_bytes().startswith(b"\x89PNG")
