"""Kernels of tpusim.language: their values, their cycles, and their place in a workload."""

import inspect
import pickle
import runpy
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from random_kernels import random_kernel

import tpusim
import tpusim.language as tl

EXAMPLES = runpy.run_path(str(Path(__file__).parents[2] / "docs/examples/python/fused_kernels.py"))
swiglu, flash_attention = EXAMPLES["swiglu"], EXAMPLES["flash_attention"]
MACHINES = ["h200", "tpuv4", "wormhole"]
#: A config, what is changed in it, and sides of tiles that it can take.
OTHER_MACHINES = [
    ("h200", {"cluster.subtile": 32, "cluster.entry_depth": 32}, [32, 64]),
    ("h200", {"vector.max_length": 256, "crossbar.clusters": 1, "crossbar.groups": 1}, [16, 48]),
    ("tpuv6e", {"vector.l1_words": 2048, "cluster.l1_size": "48KiB"}, [16, 32]),
    ("blackhole", {"vector.issue": "serial"}, [32, 64]),
    ("kohakutpu", {"vector.imem_words": 8192, "vector.l1_words": 4096}, [32]),
]


def normal(*shape: int) -> Any:
    return np.random.default_rng(shape).standard_normal(shape)


def output(machine: Any, kernel: tl.Kernel, inputs: dict[str, Any], **keywords: Any) -> Any:
    program = tpusim.compile(machine, kernel, inputs=inputs, **keywords)
    return tpusim.simulate(machine, program).output


def assert_close(found: Any, expected: Any, share: float = 0.02) -> None:
    """Each element, within a share of the largest."""
    assert found.shape == expected.shape
    assert np.abs(found - expected).max() <= share * np.abs(expected).max()


def numpy_swiglu(x: Any, gate: Any, up: Any) -> Any:
    return (x @ gate.T) / (1 + np.exp(-x @ gate.T)) * (x @ up.T)


@pytest.mark.parametrize("machine", MACHINES)
def test_swiglu_matches_numpy(machine: str) -> None:
    inputs = {"x": normal(70, 100), "gate": normal(50, 100) / 10, "up": normal(100, 50).T / 10}
    assert_close(output(machine, swiglu, inputs, bm=32, bn=32, bk=32), numpy_swiglu(**inputs))


@pytest.mark.parametrize("machine", MACHINES)
def test_flash_attention_matches_numpy(machine: str) -> None:
    q, (k, v) = normal(2, 90, 2, 2, 24), normal(2, 2, 90, 2, 24)
    scores = np.einsum("bqhgd,bkhd->bhgqk", q, k) / np.sqrt(24)
    weights = np.tril(np.exp(scores))
    expected = np.einsum("bhgqk,bkhd->bqhgd", weights / weights.sum(-1, keepdims=True), v)
    found = output(machine, flash_attention, {"q": q, "k": k, "v": v}, bm=64, bn=32)
    assert_close(found, expected, 0.01)


@pytest.mark.parametrize("machine", MACHINES)
def test_the_examples_are_short_and_as_fast_as_the_built_in_kernels(machine: str) -> None:
    for name, (own, built_in) in EXAMPLES["simulated_cycles"](machine, 1024, 1024).items():
        assert len(inspect.getsourcelines(EXAMPLES[name].function)[0]) < 50
        assert 0.5 * built_in < own <= 1.1 * built_in


@pytest.mark.parametrize("seed", range(25))
def test_random_kernels_match_numpy(seed: int) -> None:
    config, settings, sides = OTHER_MACHINES[seed % len(OTHER_MACHINES)]
    case = random_kernel(seed, sides, feeds=config != "kohakutpu")
    assert np.allclose(case.kernel.reference(case.inputs), case.expected), case.source
    assert_close(output(tpusim.Machine(config, settings), case.kernel, case.inputs), case.expected)


@tl.kernel(x="m, n", weight="n", bias="n", y="m, n")
def layernorm(x: tl.Tensor, weight: tl.Tensor, bias: tl.Tensor, y: tl.Tensor) -> None:
    rows = tl.block(tl.grid(tl.cdiv(x.shape[0], 8)), 8)
    centred = x[rows] - tl.mean(x[rows])
    y[rows] = centred * tl.rsqrt(tl.mean(centred ** 2) + 1e-5) * weight[:] + bias[:]


@tl.kernel(x="m, n", y="n")
def column_sums(x: tl.Tensor, y: tl.Tensor) -> None:
    columns = tl.block(tl.grid(tl.cdiv(x.shape[1], 32)), 32)
    total = tl.zeros(32, 1)
    for start in tl.range(0, x.shape[0], 16):
        total += tl.sum(x[start:start + 16, columns].T)
    y[columns] = total


@tl.kernel(x="n", z="n", y="n")
def axpy(x: tl.Tensor, z: tl.Tensor, y: tl.Tensor, size: int = 4800) -> None:
    i = tl.grid(tl.cdiv(x.shape[0], size))
    y[tl.block(i, size)] = (i + 1) * tl.relu(x[tl.block(i, size)]) + z[tl.block(i, size)]


@pytest.mark.parametrize("machine", [*MACHINES, "kohakutpu", "edge-npu"])
def test_kernels_without_a_dot(machine: str) -> None:
    x, (weight, bias), (a, b) = normal(21, 70) + 3, normal(2, 70), normal(2, 10001)
    expected = (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True) * weight + bias
    assert_close(output(machine, layernorm, {"x": x, "weight": weight, "bias": bias}), expected)
    assert_close(output(machine, column_sums, {"x": x}), x.sum(0), 0.01)
    expected = (np.arange(10001) // 4800 + 1) * np.maximum(a, 0) + b
    assert_close(output(machine, axpy, {"x": a, "z": b}), expected, 0.01)


def test_one_long_row_keeps_the_lanes_busy() -> None:
    own = tpusim.compile("tpuv4", axpy, n=1 << 20, size=1 << 17)
    built_in = tpusim.compile("tpuv4", "add", m=1024, n=1024)
    assert tpusim.predict("tpuv4", own).cycles < 2 * tpusim.predict("tpuv4", built_in).cycles
    assert "lanes busy" in tpusim.compile("tpuv4", layernorm, m=64, n=64).notes[0]


def test_the_tolerance_follows_the_error_of_a_padded_product() -> None:
    inputs = {"x": normal(2, 64), "gate": normal(3, 64) / 8, "up": normal(64, 3).T / 8}
    found = output("kohakutpu", swiglu, inputs, bm=64, bn=16, bk=32)
    assert_close(found, numpy_swiglu(**inputs), 0.05)


@pytest.mark.parametrize("machine", ["h200", "wormhole", "kohakutpu"])
def test_a_kernel_is_a_stage_of_a_workload_file(machine: str) -> None:
    Path("model").mkdir()
    swiglu.using(bm=32, bn=32, bk=32).save("model/swiglu.tile")
    Path("model/net.yaml").write_text("""
        tensors: {x: [37, 50], gate: [44, 50], up: [44, 50], down: [20, 44]}
        stages:
          - {name: squashed, kernel: sigmoid, inputs: {x: x}}
          - {name: hidden, kernel: swiglu.tile, inputs: {x: squashed, gate: gate, up: up}}
          - {name: y, kernel: gemm, inputs: {a: hidden, w: down}}
    """)
    x, (gate, up), down = normal(37, 50), normal(2, 44, 50) / 4, normal(20, 44)
    program = tpusim.compile(machine, "model/net.yaml")
    run = tpusim.simulate(machine, program, {"x": x, "gate": gate, "up": up, "down": down})
    expected = numpy_swiglu(1 / (1 + np.exp(-x)), gate, up) @ down.T
    # KohakuTPU multiplies operands of 7 bits.
    assert_close(run.output, expected, 0.06 if machine == "kohakutpu" else 0.02)


def test_a_kernel_stands_for_a_models_operator(root: Path, tiny_llama: Path) -> None:
    def run(**replace: Any) -> tpusim.Simulation:
        program = tpusim.compile("h200", tiny_llama, batch=2, length=32, data=True, replace=replace)
        return tpusim.simulate("h200", program)

    def stages(report: tpusim.Simulation) -> list[str]:
        return [stage["name"] for stage in report.stages]

    plain, own = run(), run(attention=flash_attention.using(bm=32, bn=32))
    assert "flash_attention" in [operator["name"] for operator in own.operators]
    assert own.check["values"] == plain.check["values"]
    # The cache is still written.
    assert stages(own) == stages(plain)
    fused = run(**{"gate_up+silu_mul": root / "tests/data/language/gate_up.tile"})
    assert len(stages(fused)) == len(stages(plain)) - 1
    with pytest.raises(tpusim.InputError, match="did you mean attention"):
        run(atention=flash_attention)
    with pytest.raises(tpusim.InputError, match="it reads x .* has 3 inputs"):
        run(rmsnorm=layernorm)


def test_a_kernel_stands_in_each_chips_share(tiny_llama: Path) -> None:
    machine = tpusim.Machine("h200", {"chips.count": 2})
    replace = {"attention": flash_attention.using(bm=32, bn=32)}
    run = tpusim.simulate(
        machine, tpusim.compile(machine, tiny_llama, length=20, data=True, replace=replace)
    )
    assert run.check["values"] > 0
    assert "flash_attention" in [operator["name"] for operator in run.operators]


def test_a_kernel_is_swept(tiny_llama: Path) -> None:
    swept = tpusim.sweep("h200", swiglu, {"dim.m": [64, 640]}, n=64, k=64, bm=32, simulate=0)
    alone = tpusim.compile("h200", swiglu, m=640, n=64, k=64, bm=32)
    assert swept.points[1]["analytic"]["cycles"] == tpusim.predict("h200", alone).cycles
    replace = {"attention": flash_attention}
    swept = tpusim.sweep("h200", tiny_llama, {"dim.length": [16]}, replace=replace, simulate=0)
    alone = tpusim.compile("h200", tiny_llama, length=16, replace=replace)
    assert swept.points[0]["analytic"]["cycles"] == tpusim.predict("h200", alone).cycles


def test_a_kernels_parameters_are_axes() -> None:
    dims = {"m": 256, "n": 128, "k": 64}
    axes = {("bm", "bn"): [32, 64], "bk": np.array([16, 64]), "l2.size": ["4MiB"]}
    swept = tpusim.sweep("h200", swiglu, axes, dims=dims, simulate=0)
    rows = swept.to_frame()[["bm", "bn", "bk", "analytic.cycles"]].values.tolist()
    assert [row[:3] for row in rows] == [[32, 32, 16], [32, 32, 64], [64, 64, 16], [64, 64, 64]]
    machine = tpusim.Machine("h200", {"l2.size": "4MiB"})
    for bm, bn, bk, cycles in rows:
        alone = tpusim.compile(machine, swiglu, dims=dims, bm=bm, bn=bn, bk=bk)
        assert cycles == tpusim.predict(machine, alone).cycles
    head, row = [line for line in repr(swept).splitlines() if "program" in line or "=" in line][:2]
    assert head.index("program") + len("program") == row.index(".tile") + len(".tile")


def test_a_sweep_varies_what_is_replaced(root: Path, tiny_llama: Path) -> None:
    both = {
        "attention": flash_attention.using(bm=32, bn=32),
        "gate_up+silu_mul": root / "tests/data/language/gate_up.tile",
    }
    choices = [None, {"attention": flash_attention}, both]
    programs = [tpusim.compile("h200", tiny_llama, length=32, replace=each) for each in choices]
    expected = [tpusim.predict("h200", program).cycles for program in programs]
    assert len(set(expected)) == 3

    def cycles(**keywords: Any) -> Any:
        swept = tpusim.sweep("h200", tiny_llama, simulate=0, **keywords)
        return swept.to_frame()["analytic.cycles"].tolist()

    assert cycles(vary={"compile.replace": choices}, length=32) == expected
    assert cycles(vary={"dim.length": [32]}, replace=both) == expected[2:]
    assert cycles(workloads={"own": {"replace": both}, "plain": {}}, length=32) == expected[::-2]


def test_a_sweep_does_not_resume_over_a_changed_kernel(tiny_llama: Path) -> None:
    def sweep(bm: int) -> None:
        flash_attention.using(bm=bm, bn=32).save("flash.tile")
        replace = {"attention": "flash.tile"}
        tpusim.sweep("h200", tiny_llama, {"dim.length": 8}, replace=replace, folder="to")

    sweep(32)
    with pytest.raises(tpusim.InputError, match="flash.tile has changed"):
        sweep(64)


@pytest.mark.parametrize("machine", ["h200", "kohakutpu"])
def test_indices_read_as_numpys(machine: str) -> None:
    @tl.kernel(x="2, m, n", y="m, 32")
    def tail(x: tl.Tensor, y: tl.Tensor) -> None:
        y[...] = x[-1, ..., -32:] * x[0, -2, -48:-16] + x[0, ..., :-32]

    x = normal(2, 9, 64)
    expected = x[-1, ..., -32:] * x[0, -2, -48:-16] + x[0, ..., :-32]
    assert_close(output(machine, tail, {"x": x}), expected)


def test_a_kernel_crosses_processes() -> None:
    variant = axpy.using(size=64)
    text = variant.text()
    assert pickle.loads(pickle.dumps(variant)).text() == text != axpy.text()


def test_a_shared_fill_that_never_runs_costs_nothing() -> None:
    def cycles(loops: str) -> int:
        text = f"grid g (a=2) {{\n{loops}\nfill side=a from=0 entries=1 format=bf16\n}}"
        return tpusim.predict("h200", tpusim.Program.parse(text)).cycles

    never = "for i < 2 { for j < i - 1 { fill side=a from=0 entries=1 format=bf16 share=2 } }"
    assert cycles(never) == cycles("")
