"""Values, failures, threads and Ctrl-C."""

import os
import re
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import tpusim
from tpusim import Machine, Program


def normal(*shape: int) -> Any:
    return np.random.default_rng(shape).standard_normal(shape)


def error(found: Any, expected: Any) -> float:
    assert found.shape == expected.shape
    return float(np.linalg.norm(found - expected) / np.linalg.norm(expected))


@pytest.fixture(scope="module")
def endless(h200: Machine) -> Program:
    """Minutes of simulation."""
    return tpusim.compile(h200, "gemm", m=1 << 16, n=1 << 16, k=1 << 16, tile=(128, 128, 64))


@pytest.mark.parametrize("name, bound", [("h200", 0.01), ("wormhole", 0.01), ("kohakutpu", 0.05)])
def test_a_gemm_matches_numpy(name: str, bound: float) -> None:
    program = tpusim.compile(name, "gemm", m=33, n=40, k=70)
    assert program.inputs == {"a": (33, 70), "w": (40, 70)}
    a, w = normal(33, 70), normal(70, 40).astype(np.float32).T
    result = tpusim.simulate(name, program, {"a": a, "w": w})
    assert error(result.output, a @ w.T) < bound
    assert result.cycles == tpusim.simulate(name, program).cycles


def test_arrays_bind_dims_and_can_be_swapped(h200: Machine) -> None:
    x, w, bias = normal(2, 5, 48), normal(24, 48), normal(24)
    program = tpusim.compile(h200, "linear", inputs=dict(x=x, w=w, bias=bias), activation="relu")
    assert error(tpusim.simulate(h200, program).output, np.maximum(x @ w.T + bias, 0)) < 0.01
    swapped = tpusim.simulate(h200, program, {"x": -x})
    assert error(swapped.outputs["y"], np.maximum(bias - x @ w.T, 0)) < 0.01
    assert tpusim.simulate(h200, program, timing_only=True).outputs == {}


def test_a_chain_gives_each_unread_result(h200: Machine) -> None:
    Path("net.yaml").write_text(
        "tensors: {x: [8, 32]}\nstages:\n"
        "  - {name: up, kernel: gemm, inputs: {a: x}, dims: {n: 64}}\n"
        "  - {name: soft, kernel: softmax, inputs: {x: up}}\n"
        "  - {name: rect, kernel: relu, inputs: {x: up}}\n"
    )
    program = tpusim.compile(h200, "net.yaml")
    x, w = normal(8, 32), normal(64, 32) / 8
    outputs = tpusim.simulate(h200, program, {"x": x, "up.w": w}).outputs
    up = x @ w.T
    assert list(outputs) == ["soft", "rect"]
    assert error(outputs["soft"], np.exp(up) / np.exp(up).sum(1, keepdims=True)) < 0.02
    assert error(outputs["rect"], np.maximum(up, 0)) < 0.01
    assert any("up.w" in note for note in tpusim.simulate(h200, program, {"x": x}).notes)


def test_an_onnx_model_gives_what_the_command_saves(h200: Machine, root: Path, cli: Any) -> None:
    model, image = root / "tests/data/onnx/cnn.onnx", root / "tests/data/onnx/cnn.image.npy"
    cli(f"run -c h200 {model} --input image={image} --save logits=logits.npy")
    program = tpusim.compile(h200, model, inputs={"image": np.load(image)})
    assert np.array_equal(tpusim.simulate(h200, program).outputs["logits"], np.load("logits.npy"))


@pytest.mark.parametrize(
    "inputs, message",
    [
        ({"a": np.zeros((256, 96))}, "input a: the array is"),
        ({"b": np.zeros((128, 256))}, "no such input"),
        ({"a": np.zeros((96, 256), complex)}, "real numbers"),
        ({"a": np.full((96, 256), np.nan)}, "cannot hold"),
    ],
)
def test_bad_arrays_are_refused(inputs: Any, message: str, h200: Machine, gemm: Program) -> None:
    with pytest.raises(tpusim.InputError, match=message):
        tpusim.simulate(h200, gemm, inputs)


def test_values_that_a_format_would_clip_are_refused(h200: Machine) -> None:
    program = tpusim.compile(h200, "gemm", m=4, n=4, k=32, dtype="fp8")
    ones = np.ones((4, 32))
    assert tpusim.simulate(h200, program, {"a": 448 * ones, "w": ones}).output[0, 0] == 448 * 32
    with pytest.raises(tpusim.InputError, match="fp8 cannot hold"):
        tpusim.simulate(h200, program, {"a": 900 * ones, "w": ones})


def test_inputs_are_not_dropped_by_a_split(h200: Machine) -> None:
    Path("net.yaml").write_text(
        "tensors: {x: [batch, 32]}\nstages: [{kernel: relu, inputs: {x: x}}]\n"
    )
    with pytest.raises(tpusim.InputError, match="split over 2 chips"):
        pair = h200.replace({"chips.count": 2})
        tpusim.compile(pair, "net.yaml", batch=4, inputs={"x": normal(4, 32)})


def test_a_failed_check_raises_with_the_result(h200: Machine, gemm: Program) -> None:
    with pytest.raises(tpusim.CheckFailed, match="stopped the run") as raised:
        tpusim.simulate(h200, gemm, max_cycles=100)
    assert raised.value.result.complete is False
    text = tpusim.compile(h200, "softmax", m=7, n=300, data=True).assembly()
    wrong = Program.parse(re.sub(r"(?m)^\s*vbcast .*\n", "", text))
    result = tpusim.simulate(h200, wrong, check=False)
    assert result.check["mismatches"] > 0 and "outside their tolerance" in str(result.failure)


def test_the_process_goes_on_after_a_fault(h200: Machine, gemm: Program) -> None:
    before = tpusim.simulate(h200, gemm).cycles
    stuck = Program.parse("round wait {\n  await (1,1) 1\n}\n")
    with pytest.raises(tpusim.MachineFault, match="deadlock"):
        tpusim.simulate("kohakutpu", stuck)
    assert tpusim.simulate(h200, gemm).cycles == before


def test_threads_get_what_one_thread_gets() -> None:
    def figures(name: str) -> tuple[int, int]:
        program = tpusim.compile(name, "gemm", m=64, n=64, k=64, tile=(32, 32))
        return tpusim.predict(name, program).cycles, tpusim.simulate(name, program).cycles

    names = ["h200", "kohakutpu", "wormhole", "a100"]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(figures, names * 10)) == [figures(name) for name in names] * 10


def test_a_prediction_lets_other_threads_run(h200: Machine, gemm: Program) -> None:
    go, ran = threading.Event(), []
    other = threading.Thread(target=lambda: ran.append(go.wait()))
    usual = sys.getswitchinterval()
    # Now only a call that releases the GIL gives the other thread a turn.
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        assert any(tpusim.predict(h200, gemm) and ran for _ in range(20_000))
    finally:
        sys.setswitchinterval(usual)
        other.join()


def test_ctrl_c_stops_a_simulation(h200: Machine, gemm: Program, endless: Program) -> None:
    before = tpusim.simulate(h200, gemm).cycles
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
            tpusim.simulate(h200, endless)
    finally:
        signal.signal(signal.SIGINT, usual)
    assert tpusim.simulate(h200, gemm).cycles == before


def test_what_progress_raises_stops_the_run(h200: Machine, gemm: Program, endless: Program) -> None:
    with pytest.raises(tpusim.InputError, match="within another"):
        tpusim.simulate(h200, endless, progress=lambda stages, cycles: tpusim.simulate(h200, gemm))
