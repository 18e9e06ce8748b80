"""Tiles and tensors, as symbols."""

from __future__ import annotations

import itertools
import math
import numbers
from collections.abc import Callable
from typing import Any, NoReturn, Union

from .trace import Trace, Trip, active_trace, fail

Operand = Union["Tile", int, float]


def _operator(sign: str, reflected: bool = False) -> Callable[[Tile, Operand], Tile]:
    form = f"({{}} {sign} {{}})"

    def method(self: Tile, other: Operand) -> Tile:
        return record(form, other, self) if reflected else record(form, self, other)

    return method


class Tile:
    """A matrix of rows and columns, or one number such as an index or a dim.

    Operators work element by element, and a side of 1 is broadcast. `a @ b` is dot().
    """

    __slots__ = ("_text", "_trace", "_trip", "_is_number")
    # NumPy's scalars then leave the operator to this class.
    __array_ufunc__ = None

    def __init__(self, text: str, trace: Trace, trip: Trip, is_number: bool) -> None:
        self._text = text
        self._trace = trace
        self._trip = trip
        #: It follows from dims and indices, and is written out wherever it is used.
        self._is_number = is_number

    __add__, __radd__ = _operator("+"), _operator("+", True)
    __sub__, __rsub__ = _operator("-"), _operator("-", True)
    __mul__, __rmul__ = _operator("*"), _operator("*", True)
    __truediv__, __rtruediv__ = _operator("/"), _operator("/", True)
    __floordiv__, __rfloordiv__ = _operator("//"), _operator("//", True)
    __mod__, __rmod__ = _operator("%"), _operator("%", True)
    __pow__, __rpow__ = _operator("**"), _operator("**", True)
    __and__, __rand__ = _operator("&"), _operator("&", True)
    __or__, __ror__ = _operator("|"), _operator("|", True)
    __lt__, __le__ = _operator("<"), _operator("<=")
    __gt__, __ge__ = _operator(">"), _operator(">=")

    def __eq__(self, other: Operand) -> Tile:  # type: ignore[override]
        return record("({} == {})", self, other)

    def __ne__(self, other: Operand) -> Tile:  # type: ignore[override]
        return record("({} != {})", self, other)

    def __neg__(self) -> Tile:
        return record("(-{})", self)

    def __invert__(self) -> Tile:
        return record("(~{})", self)

    def __abs__(self) -> Tile:
        return record("abs({})", self)

    def __matmul__(self, other: Tile) -> Tile:
        return record("dot({}, {})", self, other, is_tile=True)

    @property
    def T(self) -> Tile:
        """Transposed. A computed tile can be so only for dot() or a store."""
        return record("transpose({})", self)

    def __getitem__(self, index: tuple[slice | None, slice | None]) -> Tile:
        """`tile[:, None]` is one row or column as a column, and `tile[None, :]` as a row."""
        if isinstance(index, tuple) and len(index) == 2:
            whole = [isinstance(side, slice) and side.start is side.stop is None for side in index]
            if whole[0] and index[1] is None:
                return record("column({})", self)
            if whole[1] and index[0] is None:
                return record("transpose(column({}))", self)
        fail("a tile takes only [:, None] and [None, :]; slice the tensor that it comes from")

    def __setitem__(self, index: object, value: object) -> NoReturn:
        fail("a tile never changes; make a new one with where()")

    def __bool__(self) -> NoReturn:
        fail("this has no value yet, so Python cannot test it; use where(), maximum(), & and |")

    def __index__(self) -> NoReturn:
        fail("this has no value yet; use the language's range() and functions, and not Python's")

    __float__ = __iter__ = __index__

    def __repr__(self) -> str:
        return f"<Tile {self._text}>"


def _text_of(operand: object, trace: Trace) -> str:
    if isinstance(operand, Tile):
        if operand._trace is not trace:
            fail("this tile belongs to another kernel")
        if not operand._trip.ended:
            return operand._text
        if operand._text not in trace.results:
            fail(
                "this value is from a loop that has ended; a loop leaves behind only variables "
                "that are set before it, and that it reads"
            )
        return trace.results[operand._text]
    if isinstance(operand, (int, numbers.Integral)):
        text = str(int(operand))
    elif isinstance(operand, numbers.Real) and not math.isnan(operand):
        text = repr(float(operand))
    elif isinstance(operand, Tensor):
        operand._need_slice()
    else:
        fail(f"expected a tile or a number, and found {operand!r:.60}")
    return f"({text})" if text.startswith("-") else text


def texts_of(trace: Trace, operands: tuple[object, ...]) -> tuple[str, ...]:
    return tuple([_text_of(operand, trace) for operand in operands])


def record(form: str, *operands: object, is_tile: bool = False) -> Tile:
    """The result of an operation."""
    trace = active_trace()
    texts = texts_of(trace, operands)
    trip = trace.trips[0]
    for operand in operands:
        if isinstance(operand, Tile):
            is_tile = is_tile or not operand._is_number
            trip = operand._trip if operand._trip.depth > trip.depth else trip
    if not is_tile:
        return Tile(form.format(*texts), trace, trip, True)
    name = trace.new_name("T")
    trace.add(name, form, texts)
    return Tile(name, trace, trace.trips[-1], False)


def _from_the_start(index: Any, size: Operand) -> Any:
    """`-3:5` stays, to be refused: it is more likely a halo than NumPy's empty slice."""
    if not isinstance(index, slice):
        return size + index if isinstance(index, int) and index < 0 else index
    stop = index.stop
    if stop is None or (isinstance(stop, int) and stop < 0):
        return slice(_from_the_start(index.start, size), _from_the_start(stop, size), index.step)
    return index


class Tensor:
    """An operand in memory. It has an index for each factor of its declared shape.

    Slicing it loads a tile, and assigning to a slice stores one. Up to two indices are slices, for
    the tile's rows and columns. Past the tensor's end a load gives zeros, and a store does nothing.
    """

    def __init__(self, name: str, shape: tuple[Any, ...]) -> None:
        self.name = name
        #: The size of each factor: a number, or the Tile that stands for a dim.
        self.shape = shape

    def _spelled_out(self, index: tuple[Any, ...]) -> list[Any]:
        """Without `...`, and without numbers that count from the end."""
        sizes = iter(self.shape)
        given: list[Any] = []
        for one in index:
            if one is ...:
                written = sum(each is not None and each is not ... for each in index)
                left_out = itertools.islice(sizes, max(len(self.shape) - written, 0))
                given += [slice(None) for _ in left_out]
            else:
                given.append(one if one is None else _from_the_start(one, next(sizes, 0)))
        return given

    def _subscript(self, index: object) -> tuple[str, list[object], bool]:
        """Its form and operands, and whether a None makes a column of it."""
        given = self._spelled_out(index if isinstance(index, tuple) else (index,))
        sides = [one for one in given if one is None or isinstance(one, slice)]
        forms = []
        operands: list[object] = []
        for one in given:
            if isinstance(one, slice):
                if one.step is not None:
                    fail("a slice takes no step; declare the axis as a product, such as n * 2")
                ends = (one.start, one.stop)
                forms.append(":".join("" if end is None else "{}" for end in ends))
                operands += [end for end in ends if end is not None]
            elif one is not None:
                forms.append("{}")
                operands.append(one)
        forms += [":"] * (len(self.shape) - len(forms))
        is_column = len(sides) == 2 and sides[1] is None
        return f"{self.name}[{', '.join(forms)}]", operands, is_column

    def __getitem__(self, index: object) -> Tile:
        form, operands, is_column = self._subscript(index)
        return record(f"column({form})" if is_column else form, *operands, is_tile=True)

    def __setitem__(self, index: object, value: Operand) -> None:
        form, operands, _ = self._subscript(index)
        trace = active_trace()
        trace.add("", form + " = {}", texts_of(trace, (*operands, value)))
        trace.outputs.setdefault(self.name, trace.lines[-1].place)

    def _need_slice(self, *operands: object) -> NoReturn:
        fail(f"{self.name} is a tensor; take a slice of it, as in {self.name}[0:64, :]")

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = _need_slice
    __truediv__ = __rtruediv__ = __matmul__ = __pow__ = __neg__ = _need_slice
    T = property(_need_slice)

    def __iter__(self) -> NoReturn:
        fail(f"{self.name} is a tensor; loop over its tiles with the language's range()")

    def __repr__(self) -> str:
        return f"<Tensor {self.name}>"
