"""Nothing that is written replaces a file that it was made from."""

import os
import pickle
import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pytest

import tpusim
from tpusim import Machine, Program

NET = "tensors: {x: [8, 32]}\nstages: [{name: out, kernel: relu, inputs: {x: x}}]\n"


@pytest.fixture
def mine() -> Machine:
    Path("base.yaml").write_text("extends: h200\n")
    Path("mine.yaml").write_text("extends: base.yaml\n")
    return Machine("mine.yaml").replace({"l2.size": "8MiB"})


@pytest.fixture
def net(mine: Machine) -> Program:
    Path("net.yaml").write_text(NET)
    return tpusim.compile(mine, "net.yaml")


def assert_refused(write: Callable[[str], object], *paths: str) -> None:
    for path in paths:
        before = Path(path).read_bytes()
        with pytest.raises(tpusim.InputError, match="an input"):
            write(path)
        assert Path(path).read_bytes() == before
    for _ in range(2):
        write("other")
    assert os.path.getsize("other") > 0
    os.remove("other")


def test_a_machine_and_a_program_keep_their_files(mine: Machine, net: Program) -> None:
    os.symlink("net.yaml", "link")
    assert_refused(mine.save, "mine.yaml", "base.yaml")
    for program in (net, pickle.loads(pickle.dumps(net))):
        assert_refused(program.save, "net.yaml", "link", "base.yaml")
    net.save("net.bin")
    assert_refused(tpusim.load("net.bin").save, "net.bin")
    os.mkdir("inner")
    os.chdir("inner")
    assert_refused(net.save, "../net.yaml")
    net.save("net.yaml")


def test_a_run_keeps_its_files(mine: Machine, net: Program) -> None:
    assert_refused(lambda to: tpusim.simulate(mine, net, trace=to), "net.yaml", "base.yaml")
    assert_refused(tpusim.predict(mine, net).save_html, "net.yaml", "base.yaml")
    assert_refused(tpusim.simulate(mine, net, {"x": np.ones((8, 32))}).save_html, "net.yaml")
    net.save("net.bin")
    assert_refused(lambda to: tpusim.simulate(mine, "net.bin", vcd=to), "net.bin")


def test_a_job_keeps_its_files(mine: Machine, net: Program, root: Path) -> None:
    assert_refused(lambda to: tpusim.command("disasm", net, to=to), "net.yaml", "base.yaml")
    assert_refused(lambda to: tpusim.command("run", net, machine=mine, trace=to), "net.yaml")
    swept = tpusim.sweep(mine, "net.yaml", {"gmem.latency": "200,400ns"}, simulate=0)
    assert_refused(swept.save_html, "net.yaml", "base.yaml")
    shutil.copy(root / "docs/examples/mapping/conv1d.yaml", "conv1d.yaml")
    assert_refused(tpusim.map("conv1d.yaml").save_html, "conv1d.yaml")


def test_inputs_do_not_go_to_a_changed_workload(mine: Machine, net: Program) -> None:
    Path("net.yaml").write_text(NET.replace("relu", "softmax"))
    with pytest.raises(tpusim.InputError, match="net.yaml has changed"):
        tpusim.simulate(mine, net, {"x": np.ones((8, 32))})
