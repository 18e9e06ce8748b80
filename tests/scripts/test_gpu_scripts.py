"""Runs the GPU scripts on a stand-in for PyTorch. Usage: test_gpu_scripts.py TPUSIM"""

import contextlib
import csv
import json
import pathlib
import subprocess
import sys
import tempfile
import unittest
import xml.dom.minidom
from unittest import mock

ROOT = pathlib.Path(__file__).resolve().parents[2]
sys.dont_write_bytecode = True
sys.path.insert(0, str(ROOT / "scripts"))

import time_gpu_kernels  # noqa: E402

TPUSIM = sys.argv.pop(1)


def stand_in_torch():
    """A GPU of 1 GB on which a GEMM takes 2 us and 1 us for each million multiply-adds."""
    torch, clock, captured = mock.MagicMock(__version__="0.0"), [0.0], []

    def randn(rows, columns, **_):
        if rows * columns > 1e9:
            raise MemoryError
        return rows, columns

    def event(**_):
        mark = mock.Mock()
        mark.record = lambda: setattr(mark, "at", clock[0])
        mark.elapsed_time = lambda later: (later.at - mark.at) / 1000
        return mark

    torch.randn, torch.cuda.Event, torch.cuda.OutOfMemoryError = randn, event, MemoryError
    torch.nn.functional.linear = lambda a, w: captured.append(2 + a[0] * a[1] * w[0] / 1e6)
    torch.cuda.graph = lambda _: contextlib.nullcontext(captured.clear())
    torch.cuda.CUDAGraph().replay = lambda: clock.insert(0, clock[0] + sum(captured))
    torch.cuda.mem_get_info.return_value = 10 ** 9, 10 ** 9
    torch.cuda.get_device_properties().L2_cache_size = 10 ** 6
    torch.cuda.get_device_name.return_value = "H200"
    return torch


class GpuScripts(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = pathlib.Path(scratch.name)
        self.table = self.folder / "gemm_h200.csv"

    def time(self, torch, *words):
        with mock.patch.dict(sys.modules, torch=torch), \
                mock.patch.object(sys, "argv", ["time", "-o", str(self.table), *words]):
            time_gpu_kernels.main()

    def validate(self, *words):
        return subprocess.run([sys.executable, ROOT / "scripts/validate_gpu.py", self.folder,
                               "--tpusim", TPUSIM, *words], capture_output=True, text=True)

    def test_times_are_of_one_call_and_what_does_not_fit_is_left_out(self):
        self.time(stand_in_torch(), "100x100x100", "99999x1x99999", "200X100X100")
        rows = csv.DictReader(self.table.read_text().splitlines())
        self.assertEqual([(row["m"], row["time_us"]) for row in rows],
                         [("100", "3.000"), ("200", "4.000")])

    def test_operands_outgrow_the_l2(self):
        torch = stand_in_torch()
        torch.randn = mock.Mock(wraps=torch.randn)
        self.time(torch, "100x100x100")
        self.assertEqual(torch.randn.call_count, 2 * 34)  # Sets of 60,000 B, over twice 1 MB

    def test_a_run_that_fails_keeps_its_rows_and_the_earlier_table(self):
        self.table.write_text("earlier")
        torch = stand_in_torch()
        torch.cuda.empty_cache.side_effect = [None, RuntimeError]
        self.assertRaises(RuntimeError, self.time, torch, "100x100x100", "200x100x100")
        self.assertEqual(self.table.read_text(), "earlier")
        self.assertIn("100,100,100,3.000", (self.folder / "gemm_h200.csv.partial").read_text())

    def test_without_a_gpu_an_earlier_table_stays(self):
        self.table.write_text("earlier")
        torch = stand_in_torch()
        torch.cuda.is_available.return_value = False
        self.assertRaisesRegex(SystemExit, "sees no GPU", self.time, torch)
        self.assertEqual(self.table.read_text(), "earlier")

    def test_calibrate_and_the_validation_agree_on_the_table(self):
        self.time(stand_in_torch(), "64x64x64", "128x128x128", "256x256x256")
        report = json.loads(subprocess.check_output(
            [TPUSIM, "calibrate", "--config", "h200", "--measurements", self.table,
             "--simulate-cycles", "0", "--json", "-"]))
        done = self.validate("--images", self.folder)
        self.assertIn(f"| 3 | {report['fitted_on']['after']['mean_pct']:.1f}% |", done.stdout)
        picture = xml.dom.minidom.parse(str(self.folder / "gpu-gemm.svg"))
        self.assertEqual(picture.toxml().count("h0"), 3)

    def test_a_layers_fixed_cost_is_fitted_on_every_other_row(self):
        def validate(*times):
            (self.folder / "moe_h200.csv").write_text(
                "device,dtype,tokens,hidden,ffn,experts,topk,tp,ep,routing,source,experts_hit,rows,"
                "time_us\n" + "".join(f"h200,fp8_block,2,64,64,8,2,2,2,balanced,x,2,2,{time}\n"
                                      for time in times))
            output = subprocess.check_output(
                [sys.executable, "-B", ROOT / "scripts/validate_layers.py", self.folder, "--tpusim",
                 TPUSIM], text=True)
            return [cell.strip() for cell in output.splitlines()[2].split("|")]

        self.assertEqual(validate(100, 200)[6:8], ["25.0%", "50.0%"])

    def test_a_servers_time_is_a_step_and_its_share_of_prefills(self):
        def validate(*rows):
            (self.folder / "model_serving.csv").write_text(
                "device,model,dtype,kv_dtype,tp,ep,batch,prompt,output,time_us,source,framework\n"
                + "".join(f"h200,tiny,bf16,bf16,2,1,3,16,8,{time},x,{name}\n"
                          for time, name in rows))
            return subprocess.check_output(
                [sys.executable, "-B", ROOT / "scripts/validate_models.py", self.folder, "--tpusim",
                 TPUSIM, "--set", "dispatch.host_turnaround=300us"], text=True)

        def microseconds(*words):
            report = subprocess.check_output(
                [TPUSIM, "analyze", "--config", "h200", "--set", "chips.count=2", config, *words,
                 "--set", "dispatch.host_turnaround=0", "--json", "-"])
            return json.loads(report)["analytic"]["time_ns"] / 1e3

        (self.folder / "models.csv").write_text(
            "model,model_type,layers,hidden,heads,kv_heads,head_dim,ffn,vocab,experts,topk\n"
            "tiny,llama,1,64,2,2,32,128,64,0,0\n")
        config = self.folder / "config.json"
        config.write_text(json.dumps({
            "model_type": "llama", "num_hidden_layers": 1, "hidden_size": 64, "vocab_size": 64,
            "num_attention_heads": 2, "intermediate_size": 128}))
        time = (microseconds("--dim", "batch=3,length=20", "--option", "phase=decode")
                + microseconds("--dim", "length=16") * 2 / 8)
        output = validate((time / 1.25, "trtllm-1.1"), ((time + 300) / 1.25, "vllm-0.10"))
        self.assertIn("| all | 2 | 25.0% | +25.0% |", output)
        self.assertIn("in 1 cases: a median of 240 us", output)

    def test_an_empty_folder_is_refused(self):
        done = self.validate()
        self.assertEqual(done.returncode, 2)
        self.assertIn("has no such rows", done.stderr)


if __name__ == "__main__":
    unittest.main()
