"""What can be done to tiles, beside their operators."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .trace import fail
from .values import Operand, Tile, record


def cdiv(a: Operand, b: Operand) -> Any:
    """`a / b`, rounded up. Of two Python numbers it is a Python number."""
    if isinstance(a, int) and isinstance(b, int):
        return -(-a // b)
    return record("cdiv({}, {})", a, b)


def block(index: Operand, size: Operand) -> slice:
    """The slice of `size` elements from `index * size` on."""
    start = index * size
    return slice(start, start + size)


def zeros(rows: Operand, columns: Operand) -> Tile:
    """A tile of zeros."""
    return record("zeros({}, {})", rows, columns, is_tile=True)


def full(rows: Operand, columns: Operand, value: Operand) -> Tile:
    """`value`, broadcast to this shape."""
    return record("full({}, {}, {})", rows, columns, value, is_tile=True)


def arange(start: Operand, stop: Operand) -> Tile:
    """One row of the whole numbers from `start` on, and below `stop`."""
    return record("arange({}, {})", start, stop, is_tile=True)


def columns(span: slice) -> Tile:
    """The indices of a slice, as one row."""
    return arange(0 if span.start is None else span.start, span.stop)


def rows(span: slice) -> Tile:
    """The indices of a slice, as one column."""
    return columns(span).T


def dot(a: Tile, b: Tile) -> Tile:
    """The matrix product of [m, k] and [k, n], summed in fp32."""
    return record("dot({}, {})", a, b, is_tile=True)


def where(condition: Operand, x: Operand, y: Operand) -> Tile:
    """`x` where the condition is not 0, and else `y`."""
    return record("where({}, {}, {})", condition, x, y)


def maximum(x: Operand, y: Operand) -> Tile:
    """The greater of each pair of elements."""
    return record("maximum({}, {})", x, y)


def minimum(x: Operand, y: Operand) -> Tile:
    """The lesser of each pair of elements."""
    return record("minimum({}, {})", x, y)


def _reduce(name: str, x: Tile, axis: int) -> Tile:
    if axis not in (1, -1):
        fail(f"{name}() works along rows; for columns, load the tile transposed or use dot()")
    return record(name + "({})", x, is_tile=True)


def sum(x: Tile, axis: int = 1) -> Tile:
    """The sum of each row, as one column."""
    return _reduce("sum", x, axis)


def mean(x: Tile, axis: int = 1) -> Tile:
    """The mean of each row, as one column."""
    return _reduce("mean", x, axis)


def max(x: Tile, axis: int = 1) -> Tile:
    """The greatest of each row, as one column."""
    return _reduce("max", x, axis)


def min(x: Tile, axis: int = 1) -> Tile:
    """The least of each row, as one column."""
    return _reduce("min", x, axis)


def leaky_relu(x: Operand, alpha: float = 0.01) -> Tile:
    """`x` above 0, and `alpha x` below."""
    return record("leaky_relu({}, {})", x, alpha)


def elu(x: Operand, alpha: float = 1.0) -> Tile:
    """`x` above 0, and `alpha (e^x - 1)` below."""
    return record("elu({}, {})", x, alpha)


def hard_sigmoid(x: Operand, alpha: float = 0.2, beta: float = 0.5) -> Tile:
    """`alpha x + beta`, held within 0 and 1."""
    return record("hard_sigmoid({}, {}, {})", x, alpha, beta)


def clip(x: Operand, low: Operand, high: Operand) -> Tile:
    """`x`, held within `low` and `high`."""
    return minimum(maximum(x, low), high)


def _of_each(name: str) -> Callable[[Operand], Tile]:
    def function(x: Operand) -> Tile:
        return record(name + "({})", x)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"{name} of each element."
    return function


abs = _of_each("abs")
cos = _of_each("cos")
erf = _of_each("erf")
exp = _of_each("exp")
exp2 = _of_each("exp2")
floor = _of_each("floor")
gelu = _of_each("gelu")
gelu_tanh = _of_each("gelu_tanh")
hard_swish = _of_each("hard_swish")
log = _of_each("log")
log2 = _of_each("log2")
mish = _of_each("mish")
reciprocal = _of_each("reciprocal")
relu = _of_each("relu")
relu6 = _of_each("relu6")
rsqrt = _of_each("rsqrt")
sigmoid = _of_each("sigmoid")
silu = _of_each("silu")
sin = _of_each("sin")
softplus = _of_each("softplus")
sqrt = _of_each("sqrt")
square = _of_each("square")
tanh = _of_each("tanh")
