"""Programs, and the compiler."""

from __future__ import annotations

import os
import pathlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Protocol

from . import _core
from .errors import InputError
from .files import Sources, guarded, version_of, write
from .flags import Choices, flags_of, text_of
from .machine import Machine, as_machine
from .report import Path, Report, StoredForms

Shape = tuple[int, ...]
#: By name: a shape, and the bytes of that many doubles.
PackedArrays = dict[str, tuple[Shape, bytes]]


class WorkloadSource(Protocol):
    """What compile() takes beside a name or a file."""

    def _workload(
        self, machine: Machine, dims: dict[str, int], options: dict[str, str],
        shapes: dict[str, Shape]
    ) -> _core.Workload: ...


def packed_arrays(inputs: Mapping[str, Any] | None) -> PackedArrays:
    """Takes what NumPy can make an array of, and PyTorch's tensors."""
    if inputs is None:
        return {}
    if not isinstance(inputs, Mapping):
        raise TypeError("inputs are a dict of arrays by name; Program.inputs has the names")
    import numpy

    packed = {}
    for name, given in inputs.items():
        if getattr(given, "is_meta", False):
            raise InputError(f"input {name}: it is on the meta device; give a tensor with values")
        array = numpy.asarray(given.detach().cpu().double() if hasattr(given, "detach") else given)
        if not numpy.can_cast(array.dtype, numpy.float64, "same_kind"):
            raise InputError(f"input {name}: it holds {array.dtype}; give real numbers")
        packed[name] = (array.shape, array.astype(numpy.float64).tobytes())
    return packed


@dataclass(frozen=True)
class Recipe:
    """How a program was compiled, so that it can be compiled again around other values."""

    machine: Machine
    what: Path | WorkloadSource
    choices: Choices
    #: Those of the inputs that compile() was given, which bind dims.
    shapes: dict[str, Shape]
    arrays: PackedArrays
    #: The user's kernels, by the operators that they stand for.
    replacements: dict[str, _core.Kernel]

    def flags(self) -> list[str]:
        embeds = self.arrays and "--data" not in self.choices.flags
        return self.choices.flags + ["--data"] if embeds else self.choices.flags

    def workload(self) -> _core.Workload:
        workload = self._as_written()
        for calls, kernel in self.replacements.items():
            workload = _core.replace_calls(workload, calls, kernel)
        return workload

    def _as_written(self) -> _core.Workload:
        choices = self.choices
        if not isinstance(self.what, (str, os.PathLike)):
            return self.what._workload(self.machine, choices.dims, choices.options, self.shapes)
        name = os.fspath(self.what)
        options = dict(choices.options)
        declared = _core.kernel_declarations(name)
        for operand, shape in self.shapes.items():
            if declared and operand in declared["inputs"]:
                optional = operand in declared["options"]
                options.setdefault(operand, "yes" if optional else text_of(shape or 1))
        words = Choices(choices.dims, options, self.flags()).words()
        return _core.load_workload([*words, "--", name], self.arrays)

    def compile(self) -> Program:
        loaded, read = guarded(
            lambda: _core.compile(self.machine._loaded, self.workload(), self.flags(), self.arrays)
        )
        program = Program(loaded, self.machine._sources | read, self)
        program._versions = {path: version_of(path) for path in read}
        return program


class Program(Report):
    """What compile() and load() give. It never changes, and runs on any machine that can take it.

    Its fields are those of `tpusim compile --json`, such as `macs`, `stages`, `memory` and
    `gemms`. One that was read from a file has only `stages`, `file_bytes` and `notes`.
    `bytes(program)` is its prog.bin.
    """

    _main_table = "calls"

    def __init__(
        self, loaded: _core.Program, sources: Sources, recipe: Recipe | None = None
    ) -> None:
        super().__init__(loaded, sources)
        self._loaded = loaded
        self._recipe = recipe
        #: Of the files that the recipe reads.
        self._versions: dict[Path, object] = {}

    @classmethod
    def parse(cls, content: str | bytes, machine: Machine | Path | None = None) -> Program:
        """From assembly text, or the bytes of a prog.bin. A KohakuTPU bundle needs `machine`."""
        data = content.encode() if isinstance(content, str) else bytes(content)
        loaded = None if machine is None else as_machine(machine)._loaded
        return cls(_core.parse_program(data, "<program>", loaded), frozenset())

    @property
    def name(self) -> str:
        """What reports call it."""
        return self._loaded.name()

    @property
    def inputs(self) -> dict[str, Shape]:
        """The shapes of the tensors that the host supplies, weights included."""
        return {name: tuple(shape) for name, shape in self._loaded.inputs()}

    def candidates(self, gemm: int = 0) -> list[Program]:
        """One GEMM alone, in each tiling that `compile(candidates=N)` kept. The best is first."""
        gemms = self._loaded.candidates()
        if not 0 <= gemm < len(gemms):
            raise InputError(f"there is no GEMM {gemm}, as {self.name} has {len(gemms)}")
        return [Program(loaded, self._sources) for loaded in gemms[gemm]]

    def assembly(self) -> str:
        """Its text, as `tpusim disasm` prints it."""
        return self._loaded.assembly()

    def save(self, path: Path) -> None:
        """Writes a prog.bin."""
        write(path, bytes(self), self._sources)

    def __bytes__(self) -> bytes:
        return self._loaded.encode()

    def __reduce__(self) -> tuple[Any, ...]:
        forms = StoredForms(self._forms.json(), self._forms.text(), None)
        return Program.parse, (bytes(self),), {"_forms": forms, "_sources": self._sources}

    def _with_inputs(self, inputs: Mapping[str, Any]) -> Program:
        if self._recipe is None:
            raise InputError(
                f"{self.name or 'this program'} was not compiled in this process, so the layout of "
                "its inputs is not known; pass them to compile()"
            )
        for path, version in self._versions.items():
            if version_of(path) != version:
                raise InputError(f"{path} has changed since it was compiled; compile it again")
        arrays = {**self._recipe.arrays, **packed_arrays(inputs)}
        program = replace(self._recipe, arrays=arrays).compile()
        program._sources |= self._sources
        return program


def replacements_of(given: Any) -> Mapping[str, Any]:
    """What a `replace` keyword holds."""
    if given is not None and not isinstance(given, Mapping):
        raise TypeError(f'replace is a dict, such as {{"attention": my_kernel}}, not {given!r}')
    return given or {}


def _loaded_kernel(kernel: Any) -> _core.Kernel:
    if isinstance(kernel, (str, os.PathLike)):
        return _core.load_kernel(os.fspath(kernel))
    if not isinstance(getattr(kernel, "_loaded", None), _core.Kernel):
        raise TypeError(f"replace takes kernels of tpusim.language or their files, not {kernel!r}")
    loaded: _core.Kernel = kernel._loaded
    return loaded


def compile(
    machine: Machine | Path,
    what: Path | WorkloadSource,
    /,
    *,
    inputs: Mapping[str, Any] | None = None,
    replace: Mapping[str, Any] | None = None,
    **keywords: Any,
) -> Program:
    """Compiles a kernel, a workload file, a config.json, an ONNX file or a model of from_torch().

        compile(machine, "linear", m=512, n=4096, k=4096, activation="gelu", dtype="fp8")

    A keyword is a dim, an option, or a flag of `tpusim compile` such as `dtype`, `tile=(128, 256)`,
    `split_k`, `place={"a": "chip"}` or `data=True`. Where a name would be taken for something else,
    put it in `dims={...}` or `options={...}`.

    `inputs` holds arrays by name. The program then carries their values, and their shapes bind the
    dims of a kernel or of an ONNX model.

    A kernel of tpusim.language may be compiled alone, or stand for an operator of a model:
    `replace={"attention": my_kernel}`.
    """
    if isinstance(what, Program):
        raise InputError(f"{what.name} is compiled already; name a kernel or a workload")
    if not isinstance(what, (str, os.PathLike)) and not hasattr(what, "_workload"):
        raise TypeError(
            f"cannot compile a {type(what).__name__}; name a kernel or a file, or pass a PyTorch "
            "module through from_torch()"
        )
    if keywords.get("simulate"):
        raise TypeError("compile() does not simulate; pass Program.candidates() to simulate()")
    if isinstance(what, (str, pathlib.Path)) and os.path.isfile(what):
        # It is read again for other inputs, perhaps from another working directory.
        what = what if _core.kernel_declarations(str(what)) else os.path.abspath(what)
    arrays = packed_arrays(inputs)
    shapes = {name: shape for name, (shape, _) in arrays.items()}
    if hasattr(what, "_taking"):
        what = what._taking(keywords)
    choices = Choices.of(what, flags_of("compile"), keywords)
    replacements, read = guarded(
        lambda: {calls: _loaded_kernel(by) for calls, by in replacements_of(replace).items()}
    )
    program = Recipe(as_machine(machine), what, choices, shapes, arrays, replacements).compile()
    program._sources |= read
    return program


def load(path: Path, machine: Machine | Path | None = None) -> Program:
    """Reads a prog.bin or assembly text. A KohakuTPU bundle needs `machine`."""
    if machine is None:
        return Program(*guarded(lambda: _core.load_program(os.fspath(path), None)))
    on = as_machine(machine)
    return Program(*guarded(lambda: _core.load_program(os.fspath(path), on._loaded), on._sources))


def kernels() -> dict[str, dict[str, list[str]]]:
    """The built-in kernels, each with the names of its "dims", "options" and "inputs"."""
    return {name: _core.kernel_declarations(name) or {} for name in _core.kernel_names()}
