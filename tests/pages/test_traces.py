"""The binary trace, read with Perfetto's own schema."""

import json
import subprocess
import unittest
from collections import Counter
from typing import Any

from google.protobuf.unknown_fields import UnknownFieldSet
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TrackEvent

from pages import FOLDER, TPUSIM

# A slice's group, track, name, start and length in cycles, and its details.
Slice = tuple[str, str, str, int, int, str]


def traced(name: str, *words: str) -> bytes:
    subprocess.run([str(TPUSIM), "run", *words, "--advice", "none", "--trace", name],
                   cwd=FOLDER, capture_output=True, check=True)
    return (FOLDER / name).read_bytes()


def json_events(data: bytes) -> tuple[Counter[Slice], dict[tuple[str, str, int], float]]:
    events = json.loads(data)["traceEvents"]
    names = {(each["pid"], each.get("tid")): each["args"]["name"] for each in events
             if each["ph"] == "M" and "name" in each["args"]}
    slices = Counter((names[each["pid"], None], names[each["pid"], each["tid"]], each["name"],
                      each["ts"], each["dur"], json.dumps(each["args"]))
                     for each in events if each["ph"] == "X")
    return slices, {(names[each["pid"], None], each["name"], each["ts"]): each["args"]["B/cycle"]
                    for each in events if each["ph"] == "C"}


def unknown_fields(message: Any) -> int:
    count = len(UnknownFieldSet(message))
    for field, value in message.ListFields():
        if field.message_type:
            count += sum(map(unknown_fields, [value] if hasattr(value, "ListFields") else value))
    return count


def binary_events(trace: Any) -> tuple[Counter[Slice], dict[tuple[str, str, int], float]]:
    interned = trace.packet[0].interned_data
    names = {each.iid: each.name for each in interned.event_names}
    keys = {each.iid: each.name for each in interned.debug_annotation_names}
    texts = {each.iid: each.str.decode() for each in interned.debug_annotation_string_values}
    tracks, begun = {}, {}
    slices: Counter[Slice] = Counter()
    samples = {}
    for packet in trace.packet[1:]:
        if packet.HasField("track_descriptor"):
            tracks[packet.track_descriptor.uuid] = packet.track_descriptor
            continue
        event, cycle = packet.track_event, packet.timestamp // 1000
        track = tracks[event.track_uuid]
        place = (tracks[track.parent_uuid].name, track.name)
        if event.type == TrackEvent.TYPE_COUNTER and track.HasField("counter"):
            samples[(*place, cycle)] = event.double_counter_value
        elif event.type == TrackEvent.TYPE_SLICE_BEGIN:
            begun[track.uuid] = (cycle, event)
        elif event.type == TrackEvent.TYPE_SLICE_END:
            start, first = begun.pop(track.uuid)
            details = {keys[each.name_iid]: texts.get(each.string_value_iid, each.int_value)
                       for each in first.debug_annotations}
            slices[(*place, names[first.name_iid], start, cycle - start, json.dumps(details))] += 1
    return slices, samples


class BinaryTrace(unittest.TestCase):
    def check(self, group: str, *words: str) -> None:
        trace = Trace.FromString(traced("schema.pftrace", *words))
        self.assertEqual(unknown_fields(trace), 0)
        slices, samples = binary_events(trace)
        expected_slices, expected_samples = json_events(traced("schema.json", *words))
        self.assertEqual(slices, expected_slices)
        self.assertEqual(samples.keys(), expected_samples.keys())
        for place, value in samples.items():
            self.assertAlmostEqual(value, expected_samples[place], delta=1e-5 * value)
        self.assertIn(group, {place[0] for place in samples})

    def test_of_linked_meshes(self) -> None:
        self.check("Between meshes", "-c", "kohakutpu-4", "gemm", "--dim", "m=32,n=32,k=256",
                   "--shard", "k")

    def test_of_linked_chips(self) -> None:
        self.check("Between chips", "-c", "tpuv4", "--set", "chips.count=8", "all_reduce",
                   "--dim", "bytes=65536")
