"""Machines, programs and results, held against the command line."""

import ast
import copy
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import tpusim
from tpusim import Machine, Program, _core

Cli = Callable[[str], Any]


def test_the_four_calls_give_the_commands_reports(cli: Cli) -> None:
    machine = Machine("h200", {"l2.size": "40MiB"})
    program = tpusim.compile(machine, "gemm", m=256, n=192, k=128)
    flags = "-c h200 --set l2.size=40MiB gemm --dim m=256,n=192,k=128"
    assert program.to_dict() == cli(f"compile {flags}")
    predicted, simulated = tpusim.predict(machine, program), tpusim.simulate(machine, program)
    assert predicted.to_dict() == cli(f"analyze {flags}")
    assert simulated.to_dict() == cli(f"run {flags}")
    for result, model in ((predicted, "analytic"), (simulated, "simulated")):
        for figure in ("cycles", "time_ns", "energy_pj"):
            assert getattr(result, figure) == result.to_dict()[model][figure]
    assert predicted.cycles != simulated.cycles == dict(simulated)["cycles"]
    assert dict(machine)["l2.size"] == 40 << 20


@pytest.mark.parametrize(
    "what, keywords, flags",
    [
        ("gemm", dict(m=np.int64(64), n=256.0, k=64, tile=(64, 128), dtype="fp8", split_k=None),
         "--dim m=64,n=256,k=64 --tile 64x128 --dtype fp8"),
        ("linear", dict(m=8, n=64, k=64, bias=True, activation="clip", high=6, fuse=False),
         "--dim m=8,n=64,k=64 --option bias=yes,activation=clip,high=6 --fuse no"),
        ("transpose", dict(x=(4, 16, 32), perm=[1, 0, 2]), "--option x=4:16:32,perm=1:0:2"),
        ("gemm", dict(m=8, n=8, k=8, dtype=np.float16), "--dim m=8,n=8,k=8 --dtype fp16"),
        ("softmax", dict(dims={"m": 4, "n": 64}, seed=0), "--dim m=4,n=64 --seed 0"),
    ],
)
def test_keywords_are_dims_options_and_flags(
    what: str, keywords: dict[str, Any], flags: str, h200: Machine, cli: Cli
) -> None:
    cli(f"compile -c h200 {what} {flags} -o prog.bin")
    assert bytes(tpusim.compile(h200, what, **keywords)) == Path("prog.bin").read_bytes()


def test_a_model_has_its_serving_figures(h200: Machine, tiny_llama: Path) -> None:
    program = tpusim.compile(h200, tiny_llama, length=16 / 2, output=2)
    predicted = tpusim.predict(h200, program)
    assert 0 < predicted.tpot_ns < predicted.time_ns
    assert predicted.to_frame("operators")["time_ns"].sum() == pytest.approx(predicted.time_ns)


def test_bad_input_has_the_commands_message(h200: Machine, gemm: Program, cli: Cli) -> None:
    cases: list[tuple[Callable[[], object], str]] = [
        (lambda: Machine("h2000"), "config -c h2000"),
        (lambda: Machine("h200", {"l2.sise": "1MiB"}), "config -c h200 --set l2.sise=1MiB"),
        (lambda: h200.replace({"gmem.latency": 5}), "config -c h200 --set gmem.latency=5"),
        (lambda: tpusim.compile(h200, "gem"), "compile -c h200 gem"),
        (lambda: tpusim.compile(h200, "gemm", m=8, n=8), "compile -c h200 gemm --dim m=8,n=8"),
        (lambda: tpusim.compile(h200, "gemm", m=0.5), "compile -c h200 gemm --dim m=0.5"),
        (lambda: tpusim.load("none.bin"), "run -c h200 none.bin"),
        (lambda: tpusim.simulate(h200, gemm, max_cycles=0), "run -c h200 x --max-cycles 0"),
        (lambda: tpusim.sweep(h200, "gemm"), "sweep -c h200 gemm"),
        (lambda: tpusim.map("none.yaml"), "map none.yaml"),
    ]
    for call, line in cases:
        with pytest.raises(tpusim.InputError) as raised:
            call()
        assert str(raised.value) == cli(line)


def test_misuse_is_refused(h200: Machine, gemm: Program) -> None:
    with pytest.raises(tpusim.InputError, match="gemm m=96"):
        tpusim.predict("kohakutpu", gemm)
    with pytest.raises(TypeError, match="did you mean max_cycles"):
        tpusim.simulate(h200, gemm, max_cycle=5)
    with pytest.raises(TypeError, match="no keyword 'dtype'"):
        tpusim.predict(h200, gemm, dtype="fp8")
    with pytest.raises(TypeError, match="Machine or its name first"):
        tpusim.predict(gemm, h200)
    with pytest.raises(TypeError, match="compile"):
        tpusim.predict(h200, "gemm")
    with pytest.raises(TypeError, match="keys go second"):
        Machine({"extends": "h200"})
    with pytest.raises(TypeError, match="replace is a dict"):
        tpusim.compile(h200, "gemm", m=8, n=8, k=8, replace="mine.tile")
    with pytest.raises(AttributeError, match="no field 'cycle'"):
        tpusim.predict(h200, gemm).cycle


def test_a_machine_has_values_and_variants(h200: Machine, cli: Cli) -> None:
    small = h200.replace({"l2": {"size": "8MiB", "warm": True}})
    assert (small["l2.size"], h200["l2.size"]) == (8 << 20, 60 << 20)
    assert small.area_mm2 < h200.area_mm2 == cli("config -c h200")["derived"]["area_mm2"]
    small.save("small.yaml")
    assert Machine("small.yaml") == small != h200
    assert small.to_frame().set_index("key")["from"]["l2.size"] == "--set"
    rows = ["xxx vec xxx", "mag mat nul", "xxx nul xxx"]
    assert Machine("kohakutpu", {"mesh.layout": rows}).clusters == 1
    assert "h200" in tpusim.machines() and "k" in tpusim.kernels()["gemm"]["dims"]


def test_a_job_does_not_take_a_changed_file_for_the_machine(gemm: Program) -> None:
    Path("mine.yaml").write_text("extends: h200\n")
    machine = Machine("mine.yaml")
    Path("mine.yaml").write_text("extends: h200\nclock: 1GHz\n")
    with pytest.raises(tpusim.InputError, match="has changed"):
        tpusim.compare(machine, gemm)


def test_programs_go_through_files_and_text(h200: Machine, gemm: Program) -> None:
    gemm.save("gemm.bin")
    assert bytes(tpusim.load("gemm.bin")) == bytes(Program.parse(gemm.assembly())) == bytes(gemm)
    assert tpusim.predict("h200", "gemm.bin").cycles == tpusim.predict(h200, gemm).cycles
    listing = tpusim.compile(h200, "gemm", m=96, n=128, k=256, candidates=3)
    assert [tpusim.predict(h200, each).cycles for each in listing.candidates()] == [
        each["predicted_cycles"] for each in listing.gemms[0]["candidates"]
    ]


def test_results_show_and_cross_processes(h200: Machine, gemm: Program) -> None:
    result = tpusim.simulate(h200, gemm, timeline=True, trace="trace.json")
    assert Path("trace.json").stat().st_size > 1000
    assert f"{result.cycles:,} cycles" in repr(result) and "energy_pj" in dir(result)
    assert result.to_frame()["cycles"].tolist() == [result.cycles]
    assert '"timeline"' in result.to_html() and "srcdoc=" in result._repr_html_()
    assert gemm._repr_html_().startswith("<pre>gemm m=96")
    for original in (result, gemm, h200.replace({"l2.size": "1MiB"})):
        for twin in (pickle.loads(pickle.dumps(original)), copy.deepcopy(original)):
            assert (twin.to_dict(), repr(twin)) == (original.to_dict(), repr(original))


def test_the_stub_declares_what_the_module_has() -> None:
    def declared(body: list[ast.stmt]) -> set[str]:
        names = {each.name for each in body if isinstance(each, (ast.FunctionDef, ast.ClassDef))}
        variables = [each.target for each in body if isinstance(each, ast.AnnAssign)]
        return names | {ast.unparse(each) for each in variables}

    def public(names: Any) -> set[str]:
        return {name for name in names if not name.startswith("_")}

    stub = ast.parse(Path(tpusim.__file__).with_name("_core.pyi").read_text())
    assert public(declared(stub.body)) == public(vars(_core))
    for each in stub.body:
        if isinstance(each, ast.ClassDef):
            assert public(declared(each.body)) == public(vars(getattr(_core, each.name)))
    assert all(getattr(tpusim, name).__doc__ for name in tpusim.__all__)


def test_the_command_comes_with_it(run_python: Callable[..., str]) -> None:
    assert run_python("-m", "tpusim", "--version").startswith(f"tpusim {tpusim.__version__}\n")
