"""Seeded random kernels of the tile language, and NumPy's answer to each."""

import itertools
import random
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

import tpusim.language as tl

SHAPES = {
    "x": "m, n", "xt": "n, m", "a": "m, k", "at": "k, m", "b": "k, n", "bt": "n, k",
    "down": "m", "along": "n", "y": "m, n",
}


class _Writer:
    """Writes a function's body. Its values stay near 1, and no rounding flips a comparison."""

    def __init__(self, rng: random.Random, multiplies: bool, feeds: bool) -> None:
        self.rng, self.multiplies, self.feeds = rng, multiplies, feeds
        self.lines: list[str] = []
        self.indices = ["i", "j"]
        self.variables: dict[str, str] = {}
        self.names = itertools.count()

    def block(self, size: str) -> str:
        own = {"bm": "i", "bn": "j", "bk": "0"}[size]
        return f"tl.block({self.rng.choice([own, own, *self.indices[2:] * 2])}, {size})"

    def load(self, plain: str, turned: str, rows: str, columns: str) -> str:
        down, along = self.block(rows), self.block(columns)
        if self.rng.random() < 0.7:
            return f"{plain}[{down}, {along}]"
        return f"{turned}[{along}, {down}].T"

    def product(self) -> str:
        left, right = self.load("a", "at", "bm", "bk"), self.load("b", "bt", "bk", "bn")
        choice = self.rng.randrange(8) if self.feeds else 0
        if choice == 4:
            right = f"tl.tanh(bt[{self.block('bn')}, {self.block('bk')}]).T"
        elif choice == 5:
            right = f"tl.tanh({right} + 0.125)"
        elif choice >= 6:
            weights = self.load("bt", "b", "bn", "bk")
            left = f"(tl.tanh({self.value('tile', 1)}) @ {weights})"
        return f"({left} @ {right})"

    def leaf(self, kind: str) -> str:
        known = [name for name, shape in self.variables.items() if shape == kind]
        if known and self.rng.random() < 0.6:
            return self.rng.choice(known)
        if kind == "column":
            return f"down[{self.block('bm')}][:, None]"
        if kind == "row":
            return f"along[{self.block('bn')}]"
        if self.multiplies and self.rng.random() < 0.5:
            return self.product()
        return self.load("x", "xt", "bm", "bn")

    def condition(self, kind: str) -> str:
        rows, columns = f"tl.rows({self.block('bm')})", f"tl.columns({self.block('bn')})"
        sides = {"tile": [rows, columns], "column": [rows], "row": [columns]}[kind]
        left = self.rng.choice([*sides, " - ".join(sides), self.rng.choice(self.indices) + " * 20"])
        sign = self.rng.choice(["<", "<=", ">", ">=", "==", "!="])
        return f"({left} {sign} {self.rng.choice([0, 1, 20, 37, 'n', 'm - 1'])})"

    def value(self, kind: str, depth: int) -> str:
        choice = self.rng.randrange(8) if depth > 0 else 0
        if choice == 0:
            return self.leaf(kind)
        if choice <= 2 and kind == "column":
            fold = self.rng.choice(["tl.max({})", "tl.min({})", "tl.mean({})", "(tl.sum({}) / 8)"])
            return fold.format(self.value("tile", depth - 1))
        first = self.value(kind, depth - 1)
        if choice == 3:
            forms = ["tl.tanh({})", "tl.sigmoid({})", "abs({})", "(-{})", "tl.leaky_relu({}, 0.5)",
                     "(1 - {})", "({} * 0.5)", "tl.exp(-abs({}))", "({} + I * 0.25)"]
            return self.rng.choice(forms).replace("I", self.rng.choice(self.indices)).format(first)
        other = self.rng.choice(["tile", "column", "row"]) if kind == "tile" else kind
        pair = [first, self.value(other, depth - 1)]
        self.rng.shuffle(pair)
        if choice == 4:
            test = self.condition(kind)
            if self.rng.random() < 0.3:
                test += f" {self.rng.choice('&|')} ~{self.condition(kind)}"
            return f"tl.where({test}, {pair[0]}, {pair[1]})"
        forms = ["({} + {})", "({} - {})", "({} * tl.tanh({}))", "tl.maximum({}, {})",
                 "tl.minimum({}, {})", "({} / (1 + abs({})))"]
        return self.rng.choice(forms).format(*pair)

    def add(self, line: str) -> None:
        self.lines.append("    " * (len(self.indices) - 1) + line)

    def define(self, kind: str) -> None:
        zeros = {"tile": "bm, bn", "column": "bm, 1", "row": "1, bn"}[kind]
        value = f"tl.zeros({zeros})" if self.rng.random() < 0.3 else self.value(kind, 2)
        name = f"v{next(self.names)}"
        self.add(f"{name} = {value}")
        self.variables[name] = kind

    def statement(self) -> None:
        choice = self.rng.randrange(7)
        name, kind = self.rng.choice(list(self.variables.items()))
        if choice == 0:
            self.define(self.rng.choice(["tile", "tile", "column", "row"]))
        elif choice <= 2 and len(self.indices) < 4:
            before = dict(self.variables)
            length = self.rng.choice(["2", "3", "tl.cdiv(k, bk)", *(
                self.rng.choice(self.indices) + more for more in ("", " + 1"))])
            index = f"s{next(self.names)}"
            self.add(f"for {index} in tl.range({length}):")
            self.indices.append(index)
            for _ in range(self.rng.randint(1, 3)):
                self.statement()
            self.indices.pop()
            self.variables = before
        elif choice <= 4 and kind == "tile" and self.multiplies:
            self.add(f"{name} = {name} + {self.product()}")
        else:
            self.add(f"{name} = {name} * 0.5 + {self.value(kind, 2)}")

    def function(self) -> str:
        self.add("m, k = a.shape")
        self.add("n = x.shape[1]")
        self.add("i, j = tl.grid(tl.cdiv(m, bm), tl.cdiv(n, bn))")
        self.define("tile")
        self.define(self.rng.choice(["tile", "column"]))
        for _ in range(self.rng.randint(1, 4)):
            self.statement()
        self.add(f"y[tl.block(i, bm), tl.block(j, bn)] = {' + '.join(self.variables)}")
        return "\n".join([f"def body({', '.join(SHAPES)}, bm, bn, bk):", *self.lines, ""])


class _Array:
    """A tensor, run eagerly. It is zero past its ends."""

    def __init__(self, values: Any) -> None:
        self.shape = values.shape
        self.padded = np.pad(values, [(0, 400)] * values.ndim)

    def __getitem__(self, index: Any) -> Any:
        return self.padded[index]

    def __setitem__(self, index: Any, tile: Any) -> None:
        self.padded[index] = tile


def _eager_language(instance: tuple[int, int]) -> SimpleNamespace:
    def along_rows(fold: Any) -> Any:
        return lambda tile: fold(tile, axis=1, keepdims=True)

    return SimpleNamespace(
        grid=lambda *sizes: np.array(instance), range=np.arange, cdiv=tl.cdiv, block=tl.block,
        zeros=lambda *shape: np.zeros(shape), where=np.where, tanh=np.tanh, exp=np.exp,
        maximum=np.maximum, minimum=np.minimum, sigmoid=lambda x: 1 / (1 + np.exp(-x)),
        leaky_relu=lambda x, alpha: np.where(x > 0, x, alpha * x),
        columns=lambda span: np.arange(span.start, span.stop),
        rows=lambda span: np.arange(span.start, span.stop)[:, None],
        **{name: along_rows(getattr(np, name)) for name in ("max", "min", "sum", "mean")},
    )


def _function(source: str, language: object) -> Any:
    names = {"tl": language}
    exec(compile(source, "random_kernel.py", "exec"), names)
    return names["body"]


@dataclass
class RandomKernel:
    source: str
    kernel: tl.Kernel
    inputs: dict[str, Any]
    expected: Any


def random_kernel(seed: int, sides: list[int], feeds: bool = True) -> RandomKernel:
    """Its tiles have those `sides`. With `feeds`, a dot may take a computed tile."""
    rng = random.Random(seed)
    source = _Writer(rng, rng.random() < 0.75, feeds).function()
    tiles = {name: rng.choice(sides) for name in ("bm", "bn", "bk")}
    dims = {
        name[1]: rng.choice([2 * side, rng.randint(2, 3 * side)]) for name, side in tiles.items()
    }
    numbers = np.random.default_rng(seed)
    # Every format of 16 bits holds these exactly.
    inputs = {
        name: numbers.integers(-16, 17, [dims[dim] for dim in shape.split(", ")])
        / (64 if name[0] == "b" else 16)
        for name, shape in SHAPES.items()
    }
    arrays = {name: _Array(values) for name, values in inputs.items()}
    for i in range(tl.cdiv(dims["m"], tiles["bm"])):
        for j in range(tl.cdiv(dims["n"], tiles["bn"])):
            _function(source, _eager_language((i, j)))(**arrays, **tiles)
    del inputs["y"]
    kernel = tl.kernel(**SHAPES)(_function(source, tl)).using(**tiles)
    return RandomKernel(source, kernel, inputs, arrays["y"][:dims["m"], :dims["n"]])
