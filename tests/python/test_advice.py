"""What would help, and several chips."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pytest

import tpusim
from tpusim import Machine, Program

Cli = Callable[[str], Any]


def test_advice_is_a_machines_settings(h200: Machine) -> None:
    program = tpusim.compile(h200, "gemm", m=1, n=8192, k=8192)
    predicted = tpusim.predict(h200, program)
    best = predicted.advice[0]
    assert best["resource"] == predicted.bottleneck == "gmem"
    assert tpusim.predict(h200.replace(best["set"]), program).cycles == best["cycles"]
    assert predicted.to_frame("advice")["speedup"][0] > 1.5
    assert "What would help" in repr(predicted)
    assert tpusim.predict(h200, program, advice=False).advice is None
    with pytest.raises(tpusim.InputError, match="did you mean recompile"):
        tpusim.predict(h200, program, advice="recompiled")


def test_advice_may_compile_anew(h200: Machine, cli: Cli) -> None:
    program = tpusim.compile("h200", "softmax", m=512, n=256, dtype="fp16")
    assert tpusim.predict(h200, program, advice="recompile").to_dict() == cli(
        "analyze -c h200 softmax --dim m=512,n=256 --dtype fp16 --advice recompile"
    )
    with pytest.raises(tpusim.InputError, match="another machine"):
        tpusim.predict("h100", program, advice="recompile")
    with pytest.raises(tpusim.InputError, match="not compiled in this process"):
        tpusim.predict(h200, Program.parse(bytes(program)), advice="recompile")


def test_a_figure_is_the_same_before_the_advice(h200: Machine, tiny_llama: Path) -> None:
    program = tpusim.compile(h200, tiny_llama, length=8)
    early = tpusim.predict(h200, program)
    assert early.energy_pj > 0
    for name, value in tpusim.predict(h200, program).to_dict()["analytic"].items():
        assert early[name] == value, name


def test_threads_may_ask_for_one_report(h200: Machine, gemm: Program) -> None:
    shared = tpusim.predict(h200, gemm)
    with ThreadPoolExecutor(4) as pool:
        texts = set(pool.map(repr, [shared] * 4))
    assert texts == {repr(tpusim.predict(h200, gemm))}


def test_a_page_names_the_changed_keys(h200: Machine, gemm: Program) -> None:
    changed = h200.replace({"l2.size": "4MiB"}).replace({"l2.size": "8MiB"})
    assert '"settings":["l2.size=8MiB"]' in tpusim.predict(changed, gemm).to_html()


def test_every_chip_is_simulated_where_asked(h200: Machine) -> None:
    pair = h200.replace({"chips.count": 2})
    program = tpusim.compile(pair, "all_reduce", bytes=4096)
    assert tpusim.simulate(pair, program).chips["simulated"] == 1
    assert tpusim.simulate(pair, program, all_chips=True).chips["simulated"] == 2
