"""Measure tpusim's speed and the model's accuracy. scripts/benchmark builds and then runs this."""

import argparse
import csv
import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
#: The mesh of `tpusim noc` at a load of 0.22, in BookSim 2's terms.
BOOKSIM_CONFIG = """
topology = mesh; k = 8; n = 2; routing_function = dor; traffic = uniform; injection_rate = 0.22;
packet_size = 1; num_vcs = 1; vc_buf_size = 8; wait_for_tail_credit = 0; speculative = 1;
vc_allocator = islip; sw_allocator = islip; alloc_iters = 1; routing_delay = 0; credit_delay = 0;
vc_alloc_delay = 1; sw_alloc_delay = 1; st_prepare_delay = 0; st_final_delay = 1;
sim_type = latency; warmup_periods = 1; sample_period = 5000; max_samples = 4;
"""


@dataclass
class Timed:
    cpu_s: float
    wall_s: float
    memory_mib: float
    output: str


@dataclass
class Bench:
    build: Path
    rtl: Path
    scratch: Path
    booksim: Path | None
    baseline: Path | None

    def once(self, *words: object, program: Path | None = None, check: bool = True) -> Timed:
        start = time.perf_counter()
        with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
            command = [str(word) for word in (program or self.build / "tpusim", *words)]
            child = subprocess.Popen(command, stdout=output, stderr=errors)
            _, status, used = os.wait4(child.pid, 0)
            wall = time.perf_counter() - start
            output.seek(0)
            errors.seek(0)
            if status and check:
                raise SystemExit(f"{' '.join(command)} failed: {errors.read()}")
            return Timed(used.ru_utime + used.ru_stime, wall, used.ru_maxrss / 1024, output.read())

    def median(self, *words: object, runs: int = 9) -> Timed:
        return sorted((self.once(*words) for _ in range(runs)), key=lambda t: t.cpu_s)[runs // 2]

    def compile(self, config: str, what: object, *flags: object, **dims: int) -> tuple[Path, Timed]:
        program = self.scratch / "prog.bin"
        bound = [word for name, size in dims.items() for word in ("--dim", f"{name}={size}")]
        built = self.once("compile", "--config", config, what, *bound, *flags, "-o", program)
        return program, built

    def in_process(self, *words: object) -> None:
        subprocess.run([self.build / "tests/tpusim_benchmark", *map(str, words)], check=True)


def rtl(bench: Bench) -> None:
    with (bench.rtl / "runs.csv").open() as table:
        rows = [row for row in csv.DictReader(table) if float(row["rtl_cpu_s"]) >= 5]
    ratios = []
    for row in rows:
        run = bench.median(
            *("--config", bench.rtl / "machines" / f"{row['machine']}.yaml"),
            *("--set", f"gmem.latency={row['latency']}cycles", "--timing-only", "--json", "-"),
            bench.rtl / "programs" / row["machine"] / f"{row['program']}.json",
        )
        ratios.append(float(row["rtl_cpu_s"]) / run.cpu_s)
    print(
        f"{statistics.geometric_mean(ratios):.0f} times the RTL's recorded speed, from "
        f"{min(ratios):.0f} to {max(ratios):.0f}, on the {len(rows)} runs that took it 5 s or more"
    )
    print(f"start-up alone: {bench.median('--version').cpu_s * 1e3:.1f} ms")


def values(bench: Bench) -> None:
    for config, name in (("kohakutpu", "MXFP7"), ("h200", "bf16")):
        program, _ = bench.compile(config, "gemm", "--data", m=1024, n=1024, k=1024)
        run = bench.median("--config", config, program, runs=3)
        print(f"with {name} values, 1024 cubed: {1024**3 / run.cpu_s / 1e9:.1f} G MAC/s")


def noc(bench: Bench) -> None:
    cycles = 200_000
    config = bench.scratch / "booksim.cfg"
    config.write_text(BOOKSIM_CONFIG)
    rates, ratios = [], []
    for _ in range(5):
        run = bench.once("noc", "--rate", 0.22, "--cycles", cycles, "--json", "-")
        rates.append(json.loads(run.output)["flit_hops"] / run.cpu_s)
        if bench.booksim:
            # Its status is not 0 when it succeeds.
            peer = bench.once(config, program=bench.booksim, check=False)
            if not (taken := re.search(r"Time taken is (\d+) cycles", peer.output)):
                raise SystemExit(f"{bench.booksim} did not finish a run; name BookSim 2's program")
            ratios.append(cycles / run.cpu_s / (int(taken[1]) / peer.cpu_s))
    print(f"8x8 mesh: {statistics.median(rates) / 1e6:.1f} M flit-hops/s")
    if ratios:
        print(f"{statistics.median(ratios):.0f} times BookSim, from {min(ratios):.0f} to "
              f"{max(ratios):.0f} in five pairs of runs")


def baseline(bench: Bench) -> None:
    if not bench.baseline:
        print("skipped; --baseline names another tpusim to time side by side")
        return
    for name, what in (
        ("8192 cubed", ["gemm", "--dim", "m=8192", "--dim", "n=8192", "--dim", "k=8192"]),
        ("Llama-3-8B, prefill of 2,048",
         [str(ROOT / "tests/data/workloads/llama-3-8b.json"), "--dim", "length=2048"]),
    ):
        sides = {bench.scratch / "old.bin": bench.baseline, bench.scratch / "new.bin": None}
        for path, program in sides.items():
            bench.once("compile", "--config", "h200", *what, "-o", path, program=program)
        pairs = [[bench.once("--config", "h200", path, program=program).cpu_s
                  for path, program in sides.items()] for _ in range(5)]
        old, new = (statistics.median(pair[side] for pair in pairs) for side in (0, 1))
        print(f"{name} on h200: {new:.2f} s against {old:.2f} s, {old / new:.2f} times as fast")


def gemm(bench: Bench) -> None:
    for k in (8192, 81920):
        program, _ = bench.compile("h200", "gemm", m=8192, n=8192, k=k)
        run = bench.once("--config", "h200", program, "--json", "-")
        report = json.loads(run.output)
        print(
            f"8192 x 8192 x {k} on h200: {program.stat().st_size} B, {run.cpu_s:.2f} s, "
            f"{run.memory_mib:.0f} MiB; simulated {report['simulated']['time_ns'] / 1e3:.0f} us, "
            f"predicted {report['analytic']['time_ns'] / 1e3:.0f} us"
        )


def chips(bench: Bench) -> None:
    array = str(ROOT / "docs/examples/array.yaml")
    for config, title, side in (
        (array, "a 32x32 array", 1024), ("tpuv4", "tpuv4", 4096), ("wormhole", "wormhole", 4096)
    ):
        program, _ = bench.compile(config, "gemm", m=side, n=side, k=side)
        run = bench.median("--config", config, program, runs=3)
        print(f"{side} cubed on {title}: {run.cpu_s:.2f} s, {run.memory_mib:.0f} MiB")


def models(bench: Bench) -> None:
    data = ROOT / "tests/data/workloads"
    cases: list[tuple[str, Path, list[str], dict[str, int]]] = [
        ("Llama-3-8B, prefill of 2,048", data / "llama-3-8b.json", [], {"length": 2048}),
        ("Llama-3-8B, decode at batch 32", data / "llama-3-8b.json", ["--option", "phase=decode"],
         {"length": 2048, "batch": 32}),
        ("DeepSeek-V3, decode at batch 32", data / "deepseek-v3.json",
         ["--option", "phase=decode", "--ignore-fit"], {"length": 2048, "batch": 32}),
        ("ResNet-50", data / "resnet50.csv", [], {}),
        ("ResNet-50 from ONNX", ROOT / "tests/data/onnx/resnet50.onnx", [], {"batch": 1}),
    ]
    for name, path, flags, dims in cases:
        program, built = bench.compile("h200", path, *flags, **dims)
        predicted = bench.once("analyze", "--config", "h200", program)
        run = bench.once("--config", "h200", program)
        print(
            f"{name} on h200: compiled and predicted in {built.cpu_s + predicted.cpu_s:.2f} s, "
            f"simulated in {run.cpu_s:.2f} s"
        )


def splits(bench: Bench) -> None:
    data = ROOT / "tests/data/workloads"
    run = bench.once("--config", "h200", "--set", "chips.count=8", data / "llama-3-70b.json",
                     "--dim", "length=2048")
    print(f"Llama-3-70B on 8 h200, prefill of 2,048: compiled and simulated in {run.cpu_s:.2f} s")
    deepseek = ("--config", "h200", "--set", "chips.count=256", data / "deepseek-v3.json")
    for name, dims in (
        ("decode at batch 8,192", ["--dim", "batch=8192,length=4096", "--option", "phase=decode"]),
        ("prefill and decode at batch 1,024", ["--dim", "batch=1024,length=2048,output=256"]),
    ):
        predicted = bench.once("analyze", *deepseek, *dims, "--dim", "dp=256,ep=256",
                               "--advice", "none")
        ranked = bench.once("split", *deepseek, *dims, "--json", "-")
        print(
            f"DeepSeek-V3 on 256 h200, {name}: compiled and predicted in {predicted.cpu_s:.2f} s, "
            f"{len(json.loads(ranked.output)['splits'])} splits ranked in {ranked.cpu_s:.1f} s "
            f"({ranked.wall_s:.1f} s of wall time)"
        )


def sweeps(bench: Bench) -> None:
    program, _ = bench.compile("h200", "gemm", m=1024, n=1024, k=1024)
    common = ("sweep", "--config", "h200", program, "--simulate", "0", "--vary")
    run = bench.once(*common, "gmem.latency=101..200cycles", "--vary", "l2.latency=101..200cycles")
    print(f"10,000 analytic points: {run.wall_s:.2f} s")
    program, _ = bench.compile("kohakutpu", "gemm", m=512, n=512, k=512)
    simulated = ["sweep", "--config", "kohakutpu", program, "--simulate", "all"]
    simulated += ["--vary", "gmem.latency=1..120cycles", "--jobs"]
    # Turn about, and the best of five, since other load on a shared host comes and goes.
    walls = [[bench.once(*simulated, jobs).wall_s for jobs in (1, 2)] for _ in range(5)]
    one, two = (min(column) for column in zip(*walls))
    print(f"120 simulated points: {one:.2f} s on one core, {one / two:.2f} times as fast on two")


def mapping(bench: Bench) -> None:
    cases = (ROOT / "tests/data/mapping/timeloop").glob("*.yaml")
    bench.in_process("mapping", *(p for p in cases if not p.name.startswith(("invalid", "corner"))))


def growth(bench: Bench) -> None:
    def write(name: str, text: str) -> Path:
        (bench.scratch / name).write_text(text)
        return bench.scratch / name

    def fill(i: int) -> str:
        return f"fill side=a from=window({4096 * i}) entries=1\n"

    def stages(n: int) -> Timed:
        text = "".join(f"grid s{i} (i=1) {{ {fill(i)} }}\n" for i in range(n))
        return bench.once("--config", "h200", write("stages.s", text))

    def statements(n: int) -> Timed:
        text = "grid s (i=1) {\n" + "".join(map(fill, range(n))) + "}\n"
        return bench.once("--config", "h200", write("statements.s", text))

    def rows(n: int) -> Timed:
        text = "Layer,M,N,K,\n" + "".join(f"l{i},64,64,64,\n" for i in range(n))
        return bench.compile("h200", write("rows.csv", text))[1]

    def idle_units(n: int) -> Timed:
        return bench.once("--config", "h200", "--set", f"crossbar.clusters={n}", "softmax",
                          "--dim", "m=9,n=300", "--data")

    def mesh_units(n: int) -> Timed:
        side = round(n**0.5)
        edge, inner = f"xxx {'vec ' * side}xxx", f"mag {'mat ' * side}mag"
        layout = json.dumps([edge, *[inner] * side, edge])
        config = write("mesh.yaml", f"extends: kohakutpu\nmesh: {{layout: {layout}}}\n")
        return bench.compile(str(config), "gemm", m=1024, n=1024, k=1024)[1]

    for case, size in ((stages, 1000), (statements, 1000), (rows, 4000), (idle_units, 400),
                       (mesh_units, 49)):
        one, ten = case(size), case(10 * size)
        print(f"{case.__name__}, {size:,} and ten times that: {one.cpu_s:.2f} and "
              f"{ten.cpu_s:.2f} s, {one.memory_mib:.0f} and {ten.memory_mib:.0f} MiB")


def python(bench: Bench) -> None:
    script = ROOT / "tests/benchmark/from_python.py"
    subprocess.run([bench.build / "venv/bin/python", script], check=True)


PARTS: dict[str, Callable[[Bench], None]] = {
    "rtl": rtl,
    "values": values,
    "noc": noc,
    "gemm": gemm,
    "chips": chips,
    "predict": lambda bench: bench.in_process("predict"),
    "python": python,
    "mapping": mapping,
    "models": models,
    "baseline": baseline,
    "splits": splits,
    "sweeps": sweeps,
    "growth": growth,
    "random": lambda bench: bench.in_process("random"),
    "ranking": lambda bench: bench.in_process("ranking"),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}")
    parser.add_argument("--rtl", type=Path, default=ROOT / "tests/data/rtl", help="RTL runs")
    parser.add_argument("--booksim", type=Path, help="BookSim 2's program, to run side by side")
    parser.add_argument("--baseline", type=Path, help="another tpusim, to run side by side")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"no part is called {', '.join(unknown)}; use {', '.join(PARTS)}")
    build = ROOT / os.environ.get("TPUSIM_BUILD_DIR", "build")
    with tempfile.TemporaryDirectory() as scratch:
        for part in args.parts or PARTS:
            print(f"== {part}", flush=True)
            PARTS[part](Bench(build, args.rtl, Path(scratch), args.booksim, args.baseline))


if __name__ == "__main__":
    main()
