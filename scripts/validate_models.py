#!/usr/bin/env python3
"""Holds whole models on one to eight GPUs against measured steps and loaded servers.

The folder holds models.csv, and may hold model_step.csv and model_serving.csv; docs/accuracy.md
says where they come from. Nothing is fitted here, but the last line gives the figure that the GPUs'
dispatch.host_turnaround is taken from.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from validate_gpu import DEVICES, Row, mean_size, print_table, read_rows

QUANTISED = {"fp8": {"quant_method": "fp8"}, "fp8_block": {"quant_method": "fp8"},
             "nvfp4": {"quant_algo": "NVFP4"}}
#: These prepare a step while the GPU runs the one before, or have no scheduler at all.
WORK_AHEAD = ("trtllm-1", "sglang-0", "torch.compile", "nim")
#: A server's step is timed at the mean context. This source draws lengths from 80 to 100%.
MEAN_LENGTH = {"inferencemax": 0.9}
#: Up to this batch, a server's time holds little of other requests' prefills.
SMALL_BATCH = 8


def config_of(model: Row, dtype: str) -> dict[str, object]:
    keys = {"num_hidden_layers": "layers", "hidden_size": "hidden", "vocab_size": "vocab",
            "num_attention_heads": "heads"}
    if model["model_type"] != "deepseek_v3":
        keys |= {"num_key_value_heads": "kv_heads", "head_dim": "head_dim"}
    if model["model_type"] == "mixtral":
        keys |= {"num_local_experts": "experts", "intermediate_size": "expert_ffn"}
    elif model["model_type"] == "qwen3_moe":
        keys |= {"num_experts": "experts", "moe_intermediate_size": "expert_ffn"}
    else:
        keys["intermediate_size"] = "ffn"
    if model["topk"] != "0":
        keys["num_experts_per_tok"] = "topk"
    config: dict[str, object] = {key: int(model[column]) for key, column in keys.items()}
    if dtype in QUANTISED:
        config["quantization_config"] = QUANTISED[dtype]
    return config | {"model_type": model["model_type"]}


class Predictor:
    def __init__(self, args: argparse.Namespace, scratch: Path) -> None:
        self.args, self.config = args, scratch / "config.json"
        self.models = {row["model"]: row for row in read_rows(args.folder / "models.csv")}

    def microseconds(self, row: Row, phase: str, batch: str, length: float) -> float:
        self.config.write_text(json.dumps(config_of(self.models[row["model"]], row["dtype"])))
        keys = [f"chips.count={row['tp']}", *self.args.set]
        if row["framework"].startswith(WORK_AHEAD):
            keys.append("dispatch.host_turnaround=0")
        cache = "fp8" if row["kv_dtype"] == "fp8" else "16bit"
        done = subprocess.run(
            [self.args.tpusim, "analyze", "--config", row["device"], self.config, "--ignore-fit",
             *(word for key in keys for word in ("--set", key)), "--advice", "none",
             "--dim", f"batch={batch},length={round(length)},ep={row.get('ep', 1)}",
             "--option", f"phase={phase},cache={cache},routing={self.args.routing}", "--json", "-"],
            capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise SystemExit(done.stderr.strip())
        return float(json.loads(done.stdout)["analytic"]["time_ns"]) / 1e3

    def step(self, row: Row) -> float:
        return self.microseconds(row, row["phase"], row["batch"], int(row["length"]))

    def serving(self, row: Row) -> float:
        """A decode step, and a token's share of the prefills of the other requests."""
        scale = MEAN_LENGTH.get(row["source"], 1)
        prompt, output = scale * int(row["prompt"]), scale * int(row["output"])
        return (self.microseconds(row, "decode", row["batch"], prompt + output / 2)
                + (int(row["batch"]) - 1) / output * self.microseconds(row, "prefill", "1", prompt))


def report(args: argparse.Namespace, table: str, predict: Callable[[Row], float],
           lines_of: Callable[[Row], list[str]]) -> None:
    path = args.folder / f"{table}.csv"
    if not path.exists() or args.table not in (None, table):
        return
    errors: dict[str, list[float]] = defaultdict(list)
    for row in read_rows(path):
        if row["device"] not in DEVICES:
            continue
        error = 100 * (predict(row) / float(row["time_us"]) - 1)
        if args.rows:
            print(",".join(row.values()), f"{error:+.1f}%")
        for line in ("all", *lines_of(row)):
            errors[line].append(error)
    print_table([table, "Rows", "Mean error", "Bias"],
                [[line, str(len(values)), mean_size(values), f"{statistics.mean(values):+.1f}%"]
                 for line, values in sorted(errors.items())])


def print_host_turnaround(path: Path) -> None:
    """What vLLM adds to TensorRT-LLM's time in the same case. tpusim has no part in it."""
    times: dict[tuple[str, ...], dict[str, float]] = defaultdict(dict)
    for row in read_rows(path):
        if int(row["batch"]) <= SMALL_BATCH:
            case = tuple(cell for name, cell in row.items() if name not in ("time_us", "framework"))
            times[case][row["framework"].split("-")[0]] = float(row["time_us"])
    added = [both["vllm"] - both["trtllm"] for both in times.values()
             if {"vllm", "trtllm"} <= both.keys()]
    if added:
        print(f"vLLM less TensorRT-LLM in {len(added)} cases: a median of "
              f"{statistics.median(added):.0f} us, from {min(added):.0f} to {max(added):.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tpusim", default=Path(__file__).resolve().parent.parent / "build/tpusim")
    parser.add_argument("--table", choices=("model_step", "model_serving"))
    parser.add_argument("--routing", choices=("balanced", "skewed"), default="balanced")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--rows", action="store_true", help="print each row's error")
    args = parser.parse_args()
    if not (args.folder / "models.csv").exists():
        parser.error(f"{args.folder} has no models.csv")
    with tempfile.TemporaryDirectory() as scratch:
        predictor = Predictor(args, Path(scratch))

        def kind(row: Row) -> str:
            return "dense" if predictor.models[row["model"]]["experts"] == "0" else "experts"

        report(args, "model_step", predictor.step, lambda row: [
            f"{row['source']}, {row['phase']}, {kind(row)}, "
            + ("one GPU" if row["tp"] == "1" else "2 to 8")])
        report(args, "model_serving", predictor.serving, lambda row: [
            f"{row['source']}, {row['framework'].split('-')[0]}, {row['device']}, {kind(row)}"])
    if (args.folder / "model_serving.csv").exists():
        print_host_turnaround(args.folder / "model_serving.csv")


if __name__ == "__main__":
    main()
