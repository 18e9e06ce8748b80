"""Comparing, calibrating, splitting and mapping."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas
import pytest

import tpusim
from tpusim import Machine, Program

Cli = Callable[[str], Any]


def test_compare_names_its_programs(h200: Machine, gemm: Program) -> None:
    machine = h200.replace({"gmem.latency": "900ns"})
    result = tpusim.compare(machine, [gemm, gemm], jobs=1)
    frame = result.to_frame()
    assert frame["program"].tolist() == [gemm.name, f"{gemm.name} 2"]
    assert frame["simulated"][0] == tpusim.simulate(machine, gemm).cycles
    with pytest.raises(tpusim.CheckFailed, match="over --max-divergence") as raised:
        tpusim.compare(machine, gemm, max_divergence=0)
    assert raised.value.result.worst_error_percent == result.worst_error_percent


def test_diff_keeps_each_machines_settings(h200: Machine, gemm: Program) -> None:
    slow = h200.replace({"gmem.latency": "900ns"})
    cycles = {machine: tpusim.predict(machine, gemm).cycles for machine in (h200, slow)}
    for first, second in ((h200, slow), (slow, h200)):
        result = tpusim.diff((first, gemm), (second, gemm), predict_only=True)
        assert [change["what"] for change in result.changes] == ["gmem.latency"]
        assert result.speedup == pytest.approx(cycles[first] / cycles[second])


def test_calibrate_finds_a_key_from_a_frame(h200: Machine) -> None:
    real = h200.replace({"dispatch.launch": "5000cycles"})
    programs = [tpusim.compile(h200, "gemm", m=32 * i, n=64, k=64) for i in range(1, 7)]
    cycles = [tpusim.simulate(real, program).cycles for program in programs]
    frame = pandas.DataFrame({"program": programs, "cycles": cycles})
    start = h200.replace({"l2.size": "32MiB"})
    fitted = tpusim.calibrate(start, measurements=frame, fit="dispatch.launch", jobs=1).fitted
    assert fitted["dispatch.launch"] == pytest.approx(5000, rel=0.01)
    assert (fitted.name, fitted["l2.size"]) == ("h200", 32 << 20)


def test_the_best_split_compiles_to_its_time(h200: Machine, tiny_llama: Path) -> None:
    pair = h200.replace({"chips.count": 2})
    dims: dict[str, Any] = dict(batch=2, length=8, phase="decode")
    ranked = tpusim.split(pair, tiny_llama, **dims)
    assert len(ranked.to_frame()) > 1
    program = tpusim.compile(pair, tiny_llama, **dims, **ranked.best_dims)
    assert tpusim.predict(pair, program).time_ns == pytest.approx(ranked.splits[0]["time_ns"])


def test_map_takes_files_text_and_dicts(root: Path, cli: Cli) -> None:
    path = root / "docs/examples/mapping/conv1d.yaml"
    assert tpusim.map(path).to_dict() == cli(f"map {path}")
    loops = [
        {"target": "DRAM", "type": "temporal", "factors": "P=16"},
        {"target": "DRAM", "type": "spatial", "factors": "K=4"},
        {"target": "RF", "type": "temporal", "factors": "R=3"},
    ]
    result = tpusim.map(path.read_text().partition("mapping:")[0], {"mapping": loops})
    assert result.to_frame().to_dict() == tpusim.map(path).to_frame().to_dict()


def test_a_mapping_compiles_for_a_machine(root: Path, h200: Machine) -> None:
    result = tpusim.map(root / "docs/examples/mapping/h200_gemm.yaml", machine=h200)
    assert result.compiled is not None
    assert tpusim.predict(h200, result.compiled).macs == result.computes == 2048 * 4096 * 1024


def test_any_command_runs(cli: Cli) -> None:
    result = tpusim.command("noc", mesh=(2, 3), rate=0.2, cycles=200, warm_up=10)
    assert result.to_dict() == cli("noc --mesh 2x3 --rate 0.2 --cycles 200 --warm-up 10")
    assert result.to_frame()["latency"][0] == result.latency
    with pytest.raises(tpusim.InputError, match="did you mean noc"):
        tpusim.command("nocs")
