"""Records what KohakuTPU's runtime does as a bundle that tpusim runs (docs/exporter.md).

    device = SimDevice(**mesh_of("kohakutpu"))
    with record(device, "mlp.json"):
        mlp(device.tensor(x), device.tensor(up), device.tensor(down)).numpy()
"""

import base64
import contextlib
import importlib
import inspect
import json
import math
import os
import struct
import subprocess
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

# KohakuTPU's functional model rounds a little differently from its RTL. An error is about as large
# in a sum that cancels as in any other, so it is judged against the buffer and not the element.
DEFAULT_TOLERANCE = 0.005
SNAPSHOT_BYTES = 1 << 16


def mesh_of(config: str, tpusim: str = "tpusim") -> dict[str, Any]:
    """The arguments that make KohakuTPU's SimDevice compile for the mesh of a tpusim config."""
    command = [tpusim, "config", f"--config={config}", "--json", "-"]
    report = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    layout = json.loads(report)["keys"].get("mesh.layout")
    if layout is None:
        raise ValueError(f"{config} is no mesh, and KohakuTPU's compiler needs one")
    picture: str = layout["text"].lower().replace("/", "\n")
    rows = [row.split() for row in picture.splitlines() if row.strip()]
    cells = [(cell, (x, y)) for y, row in enumerate(rows) for x, cell in enumerate(row)]

    def places(kind: str) -> tuple[tuple[int, int], ...]:
        return tuple(place for cell, place in cells if cell == kind)

    # The dispatcher answers at the first memory port.
    return {"mg": places("mat"), "vc": places("vec"), "agent": places("mag")[0]}


def largest_magnitude(data: bytes) -> float:
    values = struct.unpack_from(f"<{len(data) // 2}e", data)
    return float(max((abs(value) for value in values if math.isfinite(value)), default=0))


class Recording:
    """The steps of a bundle, in the order that they happened."""

    def __init__(self, tolerance: float | None) -> None:
        self.tolerance = tolerance
        self.steps: list[dict[str, Any]] = []

    def add_write(self, address: int, data: bytes) -> None:
        self.steps.append({"write": int(address), "base64": base64.b64encode(data).decode()})

    def add_read(self, address: int, data: bytes) -> None:
        if self.tolerance is not None:
            self.steps.append({"expect": int(address), "base64": base64.b64encode(data).decode(),
                               "dtype": "f16",
                               "absolute": self.tolerance * largest_magnitude(data)})

    def add_round(self, artifact: dict[str, Any]) -> None:
        self.steps.append({"round": artifact})

    def add_resident_data(self, device: Any) -> None:
        """Weights and constants that an earlier call uploaded are not uploaded again."""
        end = device.arena.base + device.arena.peak
        for address in range(device.arena.base, end, SNAPSHOT_BYTES):
            data = device.transport.read_block(address, min(SNAPSHOT_BYTES, end - address))
            if any(data):
                self.add_write(address, data)

    def save(self, path: str | os.PathLike[str]) -> None:
        if not any("round" in step for step in self.steps):
            raise ValueError("no kernel ran on this device; call one inside the 'with' block")
        # NumPy's integers may turn up among an artifact's numbers.
        text = json.dumps({"format": "kohakutpu-bundle", "steps": self.steps}, default=int)
        scratch = f"{os.fspath(path)}.{os.getpid()}.partial"
        try:
            with open(scratch, "w", encoding="ascii") as file:
                file.write(text + "\n")
            os.replace(scratch, path)
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.remove(scratch)


def watched(owner: Any, name: str,
            watch: Callable[..., None]) -> contextlib.AbstractContextManager[Any]:
    """While it is entered, `watch` sees the result and the arguments of each `owner.name()`."""
    original = getattr(owner, name)

    def wrapper(*args: Any, **options: Any) -> Any:
        result = original(*args, **options)
        # The watcher takes them by position, however the caller gave them.
        watch(result, *inspect.signature(original).bind(*args, **options).args)
        return result

    return mock.patch.object(owner, name, wrapper)


@contextlib.contextmanager
def record(device: Any, path: str | os.PathLike[str],
           tolerance: float | None = DEFAULT_TOLERANCE) -> Iterator[None]:
    """Writes to `path` a bundle of what runs on `device` inside the block, unless that raises.

    What the host reads back becomes the values to expect. Each may be off by `tolerance` times
    the largest of its buffer; None expects nothing.
    """
    if tolerance is not None and not 0 <= tolerance < math.inf:
        raise ValueError(f"tolerance is {tolerance}; give a share such as 0.01, or None")
    recording = Recording(tolerance)
    recording.add_resident_data(device)

    def on_round(_: Any, artifact: dict[str, Any], control: Any, *__: Any) -> None:
        if control is device.ctrl:
            recording.add_round(artifact)

    driver = importlib.import_module("kohakuaccel.runtime")
    with (watched(device, "write", lambda _, address, data: recording.add_write(address, data)),
          watched(device, "read", lambda data, address, _: recording.add_read(address, data)),
          watched(driver, "execute", on_round)):
        yield
    recording.save(path)
