"""A kernel language at the level of tiles. docs/language.md describes it.

    @tl.kernel(x="m, n", y="m, n")
    def softmax(x, y, bm=16):
        i = tl.grid(tl.cdiv(x.shape[0], bm))
        tile = x[tl.block(i, bm), :]
        weights = tl.exp(tile - tl.max(tile))
        y[tl.block(i, bm), :] = weights / tl.sum(weights)

    program = tpusim.compile("h200", softmax, m=4096, n=1024, bm=32)

The function runs once, on symbols, and what it does to them is recorded.
"""

from .control import grid, range
from .definition import Kernel, kernel
from .functions import (
    abs, arange, block, cdiv, clip, columns, cos, dot, elu, erf, exp, exp2, floor, full, gelu,
    gelu_tanh, hard_sigmoid, hard_swish, leaky_relu, log, log2, max, maximum, mean, min, minimum,
    mish, reciprocal, relu, relu6, rows, rsqrt, sigmoid, silu, sin, softplus, sqrt, square, sum,
    tanh, where, zeros,
)
from .values import Operand, Tensor, Tile

__all__ = [
    "Kernel", "Operand", "Tensor", "Tile", "abs", "arange", "block", "cdiv", "clip", "columns",
    "cos", "dot", "elu", "erf", "exp", "exp2", "floor", "full", "gelu", "gelu_tanh", "grid",
    "hard_sigmoid", "hard_swish", "kernel", "leaky_relu", "log", "log2", "max", "maximum", "mean",
    "min", "minimum", "mish", "range", "reciprocal", "relu", "relu6", "rows", "rsqrt", "sigmoid",
    "silu", "sin", "softplus", "sqrt", "square", "sum", "tanh", "where", "zeros",
]
