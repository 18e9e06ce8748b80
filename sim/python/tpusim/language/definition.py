"""A kernel: a function, and the shapes of its tensors."""

from __future__ import annotations

import functools
import importlib
import inspect
import re
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, NoReturn

from .. import _core
from ..files import files_at, write
from ..flags import text_of
from ..machine import Machine
from ..program import Shape, packed_arrays
from ..report import Path
from .trace import ACTIVE, Line, Place, Trace, fail, text_of_lines, users_place
from .values import Tensor, Tile

_FACTOR = re.compile(r"[a-z_][a-z0-9_]*|[0-9]+")


@dataclass(frozen=True, eq=False)
class Kernel:
    """What @kernel makes of a function. tpusim.compile() takes it in place of a kernel's name.

    There a keyword that is one of the function's other parameters goes to the function.
    """

    function: Callable[..., object]
    #: For each tensor parameter: its axes, each a list of factors.
    tensors: dict[str, list[list[str]]]
    defaults: dict[str, int]
    parameters: tuple[str, ...]
    place: Place
    arguments: dict[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """The function's."""
        return re.sub(r"\W|^(?=\d)", "_", self.function.__name__, flags=re.ASCII)

    def using(self, **arguments: Any) -> Kernel:
        """The same kernel, with these values for its other parameters, such as its tiles' sizes."""
        for name in arguments:
            if name not in self.parameters:
                fail(f"{self.name} has no parameter {name}; it has {', '.join(self.parameters)}")
        return replace(self, arguments={**self.arguments, **arguments})

    def text(self) -> str:
        """What tracing it gives. It holds for any dims."""
        return self._text

    def save(self, path: Path) -> None:
        """Writes its text, for a workload file or the command line. Name it NAME.tile."""
        write(path, self._text.encode(), files_at(self.place[0]))

    def reference(self, inputs: Mapping[str, Any], /, **dims: int) -> Any:
        """Its output as a NumPy array, worked out on the host in double precision."""
        import numpy

        arrays = {name.lower(): array for name, array in packed_arrays(inputs).items()}
        dims = {name.lower(): size for name, size in dims.items()}
        shape, values = _core.exact_output(self._text, dims, arrays)
        return numpy.frombuffer(values).reshape(shape).copy()

    def __call__(self, *operands: object, **keywords: object) -> NoReturn:
        fail(
            f"{self.name} is a kernel, so pass it to tpusim.compile(); reference() works out its "
            "output on the host, and kernels share code through plain functions"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """By name, as a function is. Its module has the kernel under that name."""
        module, name = self.function.__module__, self.function.__qualname__
        if getattr(getattr(sys.modules.get(module), name, None), "function", None) is self.function:
            return _imported, (module, name, self.arguments)
        return Kernel, tuple(getattr(self, each.name) for each in fields(self))

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self.arguments.items())
        return f"<Kernel {self.name}({arguments})>"

    @property
    def _title(self) -> str:
        """For a file that holds it."""
        words = [f"{name}={getattr(to, '__name__', to)}" for name, to in self.arguments.items()]
        return " ".join([self.name, *words])

    @functools.cached_property
    def _text(self) -> str:
        trace = Trace()

        def size_of(factor: str) -> int | Tile:
            return int(factor) if factor.isdigit() else Tile(factor, trace, trace.trips[0], True)

        tensors = {
            name: Tensor(name.lower(), tuple(size_of(factor) for axis in axes for factor in axis))
            for name, axes in self.tensors.items()
        }
        token = ACTIVE.set(trace)
        try:
            self.function(**tensors, **self.arguments)
        finally:
            ACTIVE.reset(token)
        if trace.loop_places:
            fail("this loop is left early; it must run to its end", trace.loop_places[-1])
        if not trace.outputs:
            fail(f"{self.name} stores nothing; assign to a slice of its output", self.place)
        output, *others = trace.outputs
        if others:
            fail(f"a kernel has one output, and stores to {output} too", trace.outputs[others[0]])
        head = [f"kernel {self.name}"]
        head += [f"dim {dim} = {size}" for dim, size in self.defaults.items()]
        for name, axes in self.tensors.items():
            kind = "output" if name.lower() == output else "input"
            head.append(f"{kind} {name.lower()} [{', '.join(' * '.join(axis) for axis in axes)}]")
        return text_of_lines([Line("", line, (), self.place) for line in head] + trace.lines)

    @functools.cached_property
    def _loaded(self) -> _core.Kernel:
        return _core.parse_kernel(self._text)

    def _taking(self, keywords: dict[str, Any]) -> Kernel:
        """Takes its own parameters out of compile()'s keywords, and claims its dims among them."""
        own = {name: keywords.pop(name) for name in self.parameters if name in keywords}
        dims = {factor for axes in self.tensors.values() for axis in axes for factor in axis}
        given = {name.lower(): keywords.pop(name) for name in [*keywords] if name.lower() in dims}
        keywords["dims"] = {**given, **(keywords.get("dims") or {})}
        return self.using(**own) if own else self

    def _workload(
        self, machine: Machine, dims: dict[str, int], options: dict[str, str],
        shapes: dict[str, Shape]
    ) -> _core.Workload:
        given = {name.lower(): text_of(shape or 1) for name, shape in shapes.items()}
        return _core.lone_workload(self._loaded, dims, {**options, **given})


def _imported(module: str, name: str, arguments: dict[str, Any]) -> Kernel:
    found: Kernel = getattr(importlib.import_module(module), name)
    return found.using(**arguments)


def _require_distinct(tensors: list[str], dims: list[str], place: Place) -> None:
    """Names are read in any letter case, so those that differ only in it would be merged."""
    seen: dict[str, str] = {}
    names = [("tensor", name) for name in tensors] + [("dim", name) for name in dims]
    for kind, name in names:
        other = seen.setdefault(name.lower(), f"{kind} {name}")
        if other != f"{kind} {name}":
            fail(f"{other} and {kind} {name} have one name, as case is ignored; rename one", place)


def kernel(
    *, defaults: Mapping[str, int] | None = None, **shapes: str
) -> Callable[[Callable[..., object]], Kernel]:
    """Makes a kernel of a function. Each keyword gives the shape of one of its parameters.

        @kernel(q="batch * tokens, heads * size", o="batch * tokens, heads * size")

    An axis is a product of dims and numbers, and the tensor has an index for each factor. The one
    that is stored to is the output. `defaults` are the values of dims that nothing else binds.
    """
    place = users_place()

    def define(function: Callable[..., object]) -> Kernel:
        names = list(inspect.signature(function).parameters)
        for name, shape in shapes.items():
            if name not in names:
                fail(f"{function.__name__} has no parameter {name}", place)
            if not isinstance(shape, str):
                fail(f'the shape of {name} is a text, such as "m, 2 * n"', place)
        tensors = {
            name: [
                [factor.strip() for factor in axis.split("*")]
                for axis in shapes[name].lower().split(",")
            ]
            for name in names if name in shapes
        }
        for name, axes in tensors.items():
            if not all(_FACTOR.fullmatch(factor) for axis in axes for factor in axis):
                fail(f'each axis of {name} is a product of dims and numbers: "m, 2 * n"', place)
        dims = [dim for shape in shapes.values() for dim in re.findall(r"[A-Za-z_]\w*", shape)]
        _require_distinct(list(tensors), dims, place)
        presets = {dim.lower(): int(size) for dim, size in (defaults or {}).items()}
        others = tuple(name for name in names if name not in shapes)
        return Kernel(function, tensors, presets, others, place)

    return define
