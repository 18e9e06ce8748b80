"""Sweeps, with their budgets and workloads."""

import os
import signal
import threading
from collections.abc import Callable
from typing import Any

import pytest

import tpusim
import tpusim.language as tl
from tpusim import Machine, Program

Cli = Callable[[str], Any]


def test_sweep_gives_the_commands_points(h200: Machine, cli: Cli) -> None:
    result = tpusim.sweep(
        h200.replace({"gmem.latency": "500ns"}),
        "gemm",
        {("dim.m", "dim.n"): range(64, 129, 64), "compile.tile": [(32, 32), (64, 32)]},
        k=64, dtype="fp8", simulate=1,
    )
    assert result.to_dict() == cli(
        "sweep -c h200 --set gmem.latency=500ns gemm --vary dim.m+dim.n=64,128 "
        "--vary compile.tile=32x32,64x32 --dim k=64 --dtype fp8 --simulate 1"
    )
    frame = result.to_frame()
    assert frame["dim.m+dim.n"].tolist() == [64, 64, 128, 128]
    assert frame["simulated.cycles"].count() == 1 and "srcdoc=" in result._repr_html_()


def test_a_programs_sweep_resumes(h200: Machine, gemm: Program, capsys: Any) -> None:
    axes = {"gmem.latency": "200,400ns"}
    result = tpusim.sweep(h200, gemm, axes, simulate=0)
    for _ in range(2):
        assert tpusim.sweep(h200, gemm, axes, simulate=0, folder="to").points == result.points
    assert "resuming with results for 2 points" in capsys.readouterr().err
    slow = h200.replace({"gmem.latency": "400ns"})
    assert result.points[1]["analytic"]["cycles"] == tpusim.predict(slow, gemm).cycles
    other = tpusim.compile(h200, "gemm", m=96, n=128, k=256, dtype="fp8")
    with pytest.raises(tpusim.InputError, match="holds another sweep"):
        tpusim.sweep(h200, other, axes, simulate=0, folder="to")
    more = tpusim.sweep(None, resume="to", simulate=1)
    assert more.to_frame()["status"].tolist() == ["simulated", "predicted"]


def test_a_budget_decides_the_best(h200: Machine) -> None:
    def under(area: float, **more: Any) -> tpusim.Sweep:
        return tpusim.sweep(
            h200, "gemm", {"crossbar.clusters": [16, 32, 64]}, m=1024, n=1024, k=256, simulate=0,
            derived={"cost": "area_mm2 * 2"}, constraints=[f"cost <= {2 * area}"], **more,
        )

    middle = h200.replace({"crossbar.clusters": 32}).area_mm2
    result = under(middle + 1)
    frame = result.to_frame()
    assert result.best == 1 and frame["meets_constraints"].tolist() == [True, True, False]
    assert frame["analytic.derived.cost"][1] == pytest.approx(2 * middle)
    with pytest.raises(tpusim.CheckFailed, match="meets the constraints"):
        under(1)
    assert under(1, check=False).best is None


def test_workloads_score_a_design(h200: Machine, cli: Cli) -> None:
    result = tpusim.sweep(
        h200, "gemm", {"crossbar.clusters": [8, 64]}, n=512, simulate=0,
        workloads={
            "wide": dict(m=512, k=64, tile=(64, 64), weight=3),
            "rows": dict(program="softmax", m=256),
        },
    )
    assert result.to_dict() == cli(
        "sweep -c h200 gemm --vary crossbar.clusters=8,64 --dim n=512 --simulate 0 "
        "--workload wide=gemm,dim.m=512,dim.k=64,compile.tile=64x64,weight=3 "
        "--workload rows=softmax,dim.m=256"
    )
    assert result.to_frame("designs").loc[result.best, "crossbar.clusters"] == 64


def test_machines_and_programs_are_axes(h200: Machine, gemm: Program) -> None:
    machines = [h200, h200.replace({"gmem.latency": "900ns"})]
    programs = [gemm, tpusim.compile(h200, "softmax", m=8, n=64)]
    result = tpusim.sweep(None, vary={"config": machines, "program": programs}, simulate=0)
    assert result.to_frame()["analytic.cycles"].tolist() == [
        tpusim.predict(machine, program).cycles for machine in machines for program in programs
    ]
    with pytest.raises(TypeError, match="found a Machine"):
        tpusim.sweep(h200, gemm, {"l2.size": machines})


def test_a_kernel_of_the_users_is_swept(h200: Machine) -> None:
    @tl.kernel(x="m, n", y="m, n")
    def double(x: tl.Tensor, y: tl.Tensor, bm: int = 8) -> None:
        rows = tl.block(tl.grid(tl.cdiv(x.shape[0], bm)), bm)
        y[rows, :] = x[rows, :] * 2

    def cycles(bm: int) -> int:
        return tpusim.predict(h200, tpusim.compile(h200, double, m=256, n=64, bm=bm)).cycles

    result = tpusim.sweep(h200, double, {"dim.m": [256]}, n=64, bm=64, simulate=0)
    assert result.points[0]["analytic"]["cycles"] == cycles(64) != cycles(8)
    variants = [double.using(bm=bm) for bm in (8, 64)]
    frame = tpusim.sweep(h200, vary={"program": variants}, m=256, n=64, simulate=0).to_frame()
    assert frame["analytic.cycles"].tolist() == [cycles(8), cycles(64)]


def test_ctrl_c_stops_a_sweep(h200: Machine) -> None:
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
            tpusim.sweep(h200, "gemm", {"dim.m": [1 << 16]}, n=1 << 16, k=1 << 16, simulate=1)
    finally:
        signal.signal(signal.SIGINT, usual)
    with pytest.raises(ChildProcessError):
        os.waitpid(-1, os.WNOHANG)
