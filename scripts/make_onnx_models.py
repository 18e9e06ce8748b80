"""Write the small ONNX models of tests/data/onnx, with inputs and ONNX Runtime's outputs.

It needs `pip install onnx onnxruntime`. The models spell their layers as PyTorch's exporter does.
"""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

FOLDER = Path(__file__).resolve().parent.parent / "tests/data/onnx"
LOWEST = float(np.finfo(np.float32).min)


class Builder:
    def __init__(self, name: str, opset: int, weightless: bool = False) -> None:
        self.name, self.opset, self.weightless = name, opset, weightless
        self.random = np.random.default_rng(len(name))
        self.nodes: list[Any] = []
        self.tensors: list[Any] = []
        self.inputs: list[Any] = []
        self.feed: dict[str, Any] = {}

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """An input that is no name becomes a constant."""
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        output = f"{kind.lower()}{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def constant(self, value: Any) -> str:
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        self.tensors.append(numpy_helper.from_array(array, f"w{len(self.tensors)}"))
        return str(self.tensors[-1].name)

    def weight(self, *shape: int, spread: float = 0.2, centre: float = 0) -> str:
        if not self.weightless:
            return self.constant(centre + spread * self.random.standard_normal(shape))
        name = f"w{len(self.tensors)}"
        self.tensors.append(TensorProto(name=name, dims=shape, data_type=TensorProto.FLOAT))
        return name

    def input(self, name: str, shape: Sequence[int | str], values: Any = None) -> str:
        whole = values is not None and values.dtype == np.int64
        kind = TensorProto.INT64 if whole else TensorProto.FLOAT
        self.inputs.append(helper.make_tensor_value_info(name, kind, shape))
        if values is not None:
            self.feed[name] = values if whole else values.astype(np.float32)
        return name

    def conv(self, x: str, c: int, filters: int, side: int, stride: int = 1, group: int = 1) -> str:
        """With a batch norm."""
        taps = c // group * side * side
        weights = self.weight(filters, c // group, side, side, spread=math.sqrt(2 / taps))
        x = self.op("Conv", x, weights, strides=[stride] * 2, pads=[side // 2] * 4, group=group)
        return self.batch_norm(x, filters)

    def batch_norm(self, x: str, c: int) -> str:
        return self.op("BatchNormalization", x, *(self.weight(c, centre=n) for n in (1, 0, 0, 1.5)))

    def linear(self, x: str, k: int, n: int, bias: bool = True) -> str:
        x = self.op("MatMul", x, self.op("Transpose", self.weight(n, k, spread=k**-0.5)))
        return self.op("Add", self.weight(n), x) if bias else x

    def save(self, external: bool = False, **outputs: str) -> None:
        for name, x in outputs.items():
            self.nodes.append(helper.make_node("Identity", [x], [name]))
        results = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
        graph = helper.make_graph(self.nodes, self.name, self.inputs, results, self.tensors)
        sets = [helper.make_opsetid("", self.opset)]
        path = FOLDER / f"{self.name}.onnx"
        data = f"{self.name}.data"
        (FOLDER / data).unlink(missing_ok=True)
        model = helper.make_model(graph, opset_imports=sets, ir_version=8)
        onnx.save_model(model, path, save_as_external_data=external, location=data)
        if not self.feed:
            return
        found = onnxruntime.InferenceSession(path).run(list(outputs), self.feed)
        for name, values in {**self.feed, **dict(zip(outputs, found))}.items():
            np.save(FOLDER / f"{self.name}.{name}.npy", values)


def cnn() -> None:
    b = Builder("cnn", 14)
    x = b.input("image", ["batch", 3, 17, 16], b.random.standard_normal((2, 3, 17, 16)))
    x = b.op("Div", b.op("Sub", x, b.weight(3, 1, 1)), b.weight(3, 1, 1, centre=1))
    x = b.op("Relu", b.conv(x, 3, 16, 3))
    x = b.op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], ceil_mode=1)
    x = b.op("Relu", b.op("Add", b.conv(b.op("Relu", b.conv(x, 16, 8, 1)), 8, 16, 3), x))
    y = b.op("Clip", b.conv(x, 16, 16, 3, group=16), 0.0, 6.0)
    gate = b.op("HardSigmoid", b.conv(b.op("GlobalAveragePool", y), 16, 16, 1))
    x = b.batch_norm(b.op("Concat", b.op("Mul", y, gate), x, axis=1), 32)
    x = b.conv(b.op("Mul", x, b.op("Sigmoid", x)), 32, 8, 3, stride=2)
    wide = b.op("ConvTranspose", x, b.weight(8, 4, 2, 2), strides=[2, 2], group=2)
    wide = b.op("Add", b.batch_norm(wide, 8), b.op("Resize", x, "", [1.0, 1.0, 2.0, 2.0]))
    x = b.op("Flatten", b.op("AveragePool", wide, kernel_shape=[2, 2], strides=[2, 2]))
    x = b.op("Gemm", x, b.weight(10, 128, spread=0.09), b.weight(10), transB=1)
    b.save(external=True, features=wide, logits=x)


def layer_norm(b: Builder, x: str, width: int) -> str:
    x = b.op("Sub", x, b.op("ReduceMean", x, axes=[-1]))
    variance = b.op("ReduceMean", b.op("Pow", x, 2.0), axes=[-1])
    x = b.op("Div", x, b.op("Sqrt", b.op("Add", variance, 1e-12)))
    return b.op("Add", b.op("Mul", x, b.weight(width, centre=1)), b.weight(width))


def encoder() -> None:
    """As BERT, with a symbolic shape and a mask for padding."""
    b, width = Builder("encoder", 13), 32
    ids = b.input("ids", ["batch", "sequence"], b.random.integers(0, 50, (2, 12)))
    mask = b.input("mask", ["batch", "sequence"], (np.arange(12) < [[12], [7]]).astype(np.int64))
    leading = b.op("Shape", ids)
    places = b.op("Range", 0, b.op("Gather", leading, 1), 1)
    x = b.op("Gather", b.weight(50, width, spread=1), ids)
    x = layer_norm(b, b.op("Add", x, b.op("Gather", b.weight(64, width), places)), width)
    mask = b.op("Cast", b.op("Unsqueeze", mask, [1, 2]), to=TensorProto.FLOAT)
    mask = b.op("Mul", b.op("Sub", 1.0, mask), LOWEST)
    heads = b.op("Concat", leading, [-1, 16], axis=0)
    for _ in range(2):
        q, k, v = (
            b.op("Transpose", b.op("Reshape", b.linear(x, width, width), heads), perm=perm)
            for perm in ([0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3])
        )
        scores = b.op("Add", b.op("Div", b.op("MatMul", q, k), 4.0), mask)
        y = b.op("Transpose", b.op("MatMul", b.op("Softmax", scores), v), perm=[0, 2, 1, 3])
        y = b.linear(b.op("Reshape", y, [0, 0, -1]), width, width)
        x = layer_norm(b, b.op("Add", y, x), width)
        y = b.linear(x, width, 48)
        y = b.op("Mul", y, b.op("Add", b.op("Erf", b.op("Div", y, math.sqrt(2))), 1.0))
        x = layer_norm(b, b.op("Add", b.linear(b.op("Mul", y, 0.5), 48, width), x), width)
    b.save(hidden=x, pooled=b.op("Tanh", b.linear(b.op("Gather", x, 0, axis=1), width, width)))


def rms_norm(b: Builder, x: str, width: int) -> str:
    root = b.op("Sqrt", b.op("Add", b.op("ReduceMean", b.op("Pow", x, 2.0), [-1]), 1e-6))
    return b.op("Mul", b.weight(width, centre=1), b.op("Mul", x, b.op("Div", 1.0, root)))


def decoder() -> None:
    """As Llama: rotary positions, and a causal mask over heads that share their keys."""
    b, width, tokens, size = Builder("decoder", 18), 32, 20, 16
    ids = b.input("ids", [1, tokens], b.random.integers(0, 40, (1, tokens)))
    rates = 5e4 ** (-np.arange(size // 2)[None] / (size // 2))
    angles = b.op("MatMul", 3.0 + np.arange(tokens)[:, None], rates)
    angles = b.op("Concat", angles, angles, axis=-1)

    def project(x: str, heads: int, turns: bool) -> str:
        x = b.op("Reshape", b.linear(x, width, heads * size, False), [1, tokens, heads, size])
        x = b.op("Transpose", x, perm=[0, 2, 1, 3])
        if turns:
            low, high = (b.op("Slice", x, [i], [i + size // 2], [3]) for i in (0, size // 2))
            swapped = b.op("Concat", b.op("Neg", high), low, axis=-1)
            straight = b.op("Mul", x, b.op("Cos", angles))
            x = b.op("Add", straight, b.op("Mul", swapped, b.op("Sin", angles)))
        x = b.op("Expand", b.op("Unsqueeze", x, [2]), [1, heads, 4 // heads, tokens, size])
        return b.op("Reshape", x, [1, 4, tokens, size])

    x = b.op("Gather", b.weight(40, width, spread=1), ids)
    y = rms_norm(b, x, width)
    keys = b.op("Transpose", project(y, 2, True), perm=[0, 1, 3, 2])
    scores = b.op("Mul", b.op("MatMul", project(y, 4, True), keys), size**-0.5)
    mask = b.op("Trilu", b.op("Expand", LOWEST, [tokens, tokens]), 1)
    y = b.op("MatMul", b.op("Softmax", b.op("Add", scores, mask)), project(y, 2, False))
    y = b.op("Reshape", b.op("Transpose", y, perm=[0, 2, 1, 3]), [1, tokens, -1])
    x = b.op("Add", x, b.linear(y, 4 * size, width, False))
    y = rms_norm(b, x, width)
    gate = b.linear(y, width, 48, False)
    y = b.op("Mul", b.op("Mul", gate, b.op("Sigmoid", gate)), b.linear(y, width, 48, False))
    x = rms_norm(b, b.op("Add", x, b.linear(y, 48, width, False)), width)
    b.save(logits=b.linear(x, width, 40, False))


def resnet50() -> None:
    b = Builder("resnet50", 13, weightless=True)
    x = b.op("Relu", b.conv(b.input("image", ["batch", 3, 224, 224]), 3, 64, 7, stride=2))
    x, c = b.op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4), 64
    for narrow, blocks in ((64, 3), (128, 4), (256, 6), (512, 3)):
        for block in range(blocks):
            stride = 2 if block == 0 and narrow > 64 else 1
            y = b.op("Relu", b.conv(x, c, narrow, 1))
            y = b.conv(b.op("Relu", b.conv(y, narrow, narrow, 3, stride)), narrow, 4 * narrow, 1)
            x = b.conv(x, c, 4 * narrow, 1, stride) if block == 0 else x
            x, c = b.op("Relu", b.op("Add", y, x)), 4 * narrow
    x = b.op("Flatten", b.op("GlobalAveragePool", x))
    b.save(logits=b.op("Gemm", x, b.weight(1000, c), b.weight(1000), transB=1))


def unsupported() -> None:
    b = Builder("unsupported", 13, weightless=True)
    x = b.op("Hardmax", b.linear(b.input("x", [8, 32]), 32, 32))
    x = b.op("Round", b.op("Atan", b.op("Atan", x)))
    b.save(y=b.linear(x, 32, 16), z=b.op("Flatten", b.op("Round", "x"), axis=0))


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for write in (cnn, encoder, decoder, resnet50, unsupported):
        write()
