"""Runs the exporter on a stand-in for KohakuTPU's runtime. Usage: test_export_bundle.py TPUSIM"""

import base64
import json
import pathlib
import struct
import subprocess
import sys
import tempfile
import types
import unittest
from unittest import mock

ROOT = pathlib.Path(__file__).resolve().parents[2]
sys.dont_write_bytecode = True
sys.path.insert(0, str(ROOT / "scripts"))

from export_bundle import mesh_of, record  # noqa: E402

TPUSIM = sys.argv.pop(1)
MACHINE = str(ROOT / "tests/data/rtl/machines/1c1v.yaml")
MEASURED = json.loads((ROOT / "tests/data/rtl/programs/1c1v/gemm-32x32x128.json").read_text())


def blocks(kind):
    return [(step[kind], base64.b64decode(step["base64"]))
            for step in MEASURED["steps"] if kind in step]


DRIVER = types.ModuleType("kohakuaccel.runtime")
DRIVER.execute = lambda artifact, control: control.run()
sys.modules[DRIVER.__name__] = DRIVER


class StandIn:
    """A device whose one kernel is a GEMM measured on the RTL, with results times `scale`."""

    def __init__(self, scale=1.0):
        self.scale = scale
        self.transport = self.ctrl = self
        spans = blocks("write") + blocks("expect")
        base = min(address for address, _ in spans)
        self.arena = types.SimpleNamespace(base=base, peak=0)
        self.memory = bytearray(max(address + len(data) for address, data in spans) - base)

    def read_block(self, address, size):
        return bytes(self.memory[address - self.arena.base:][:size])

    def write_block(self, address, data):
        start = address - self.arena.base
        self.memory[start:start + len(data)] = data
        self.arena.peak = max(self.arena.peak, start + len(data))

    def read(self, address, size):
        return self.read_block(address, size)

    def write(self, address, data):
        self.write_block(address, data)

    def run(self):
        for address, data in blocks("expect"):
            layout = f"<{len(data) // 2}e"
            values = [value * self.scale for value in struct.unpack(layout, data)]
            self.write_block(address, struct.pack(layout, *values))

    def upload(self):
        for address, data in blocks("write"):
            self.write(address, data)

    def gemm(self):
        for step in MEASURED["steps"]:
            if "round" in step:
                DRIVER.execute(step["round"], self.ctrl)
        for address, data in blocks("expect"):
            self.read(address, len(data))


class Exporter(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.path = pathlib.Path(folder.name) / "bundle.json"

    def export(self, device, **options):
        with record(device, self.path, **options):
            device.upload()
            device.gemm()

    def simulate(self):
        done = subprocess.run([TPUSIM, "--config", MACHINE, self.path, "--json", "-"],
                              capture_output=True, text=True)
        self.assertIn(done.returncode, (0, 1), done.stderr)
        return json.loads(done.stdout).get("check")

    def rounds(self, bundle):
        return [step for step in bundle["steps"] if "round" in step]

    def test_a_recorded_call_runs_and_matches(self):
        self.export(StandIn())
        check = self.simulate()
        self.assertEqual((check["values"], check["mismatches"]), (32 * 32, 0))
        self.assertEqual(self.rounds(json.loads(self.path.read_text())), self.rounds(MEASURED))

    def test_tolerance_is_a_share_of_the_largest_value(self):
        self.export(StandIn(scale=1.02), tolerance=0.022)
        self.assertEqual(self.simulate()["mismatches"], 0)
        self.export(StandIn(scale=1.02), tolerance=0.018)
        self.assertGreater(self.simulate()["mismatches"], 0)
        self.export(StandIn(scale=1.02), tolerance=None)
        self.assertIsNone(self.simulate())

    def test_data_uploaded_before_the_recording_is_kept(self):
        device = StandIn()
        device.upload()
        with record(device, self.path):
            device.gemm()
        self.assertEqual(self.simulate()["mismatches"], 0)

    def test_arguments_may_be_given_by_name(self):
        class ByName(StandIn):
            def upload(self):
                for address, data in uploads.items():
                    self.write(data=data, address=address)

        uploads = {}
        with mock.patch.object(StandIn, "write", lambda _, *pair: uploads.update([pair])):
            StandIn().upload()
        self.export(ByName())
        self.assertEqual(self.simulate()["mismatches"], 0)

    def test_another_device_is_not_recorded(self):
        with self.assertRaisesRegex(ValueError, "no kernel ran"):
            with record(StandIn(), self.path):
                StandIn().gemm()

    def test_a_failed_call_leaves_the_file_and_the_runtime_as_they_were(self):
        device, execute = StandIn(), DRIVER.execute
        self.path.write_text("earlier")
        with self.assertRaises(KeyError), record(device, self.path):
            device.gemm()
            raise KeyError
        self.assertEqual(self.path.read_text(), "earlier")
        self.assertIs(DRIVER.execute, execute)
        self.assertNotIn("write", vars(device))

    def test_the_mesh_of_a_config(self):
        self.assertEqual(mesh_of("kohakutpu", TPUSIM), {
            "mg": ((1, 0), (1, 1), (2, 1), (1, 2), (2, 2), (1, 3)),
            "vc": ((2, 0), (2, 3)),
            "agent": (0, 1)})
        with self.assertRaisesRegex(ValueError, "no mesh"):
            mesh_of("h200", TPUSIM)


if __name__ == "__main__":
    unittest.main()
