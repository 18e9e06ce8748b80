"""PyTorch modules as workloads, through torch.export and ONNX."""

from __future__ import annotations

import contextlib
import inspect
import os
import re
import shutil
import tempfile
import warnings
import weakref
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .errors import InputError
from .files import Path, files_at, write

#: The first with operators for attention and RMS norms.
_OPSET = 23
#: A program carries no more values than this, so a larger model's weights could never be used.
_MOST_WEIGHTS = 1 << 27
#: Tables of positions and masks decide which kernels run, so small tensors are always kept.
_SMALL_TENSOR = 1 << 12
#: Protobuf's limit.
_MOST_FILE_BYTES = 1 << 31
#: ONNX's way to give a tensor a shape and no values is to name a file that is not there.
_NO_FILE = "weights-left-out"


class TorchModel(os.PathLike[str]):
    """An exported module, for compile() or sweep(). It is a temporary ONNX file."""

    def __init__(self, name: str, inputs: dict[str, Any]) -> None:
        #: The example inputs by name, as simulate() takes them.
        self.inputs = inputs
        folder = tempfile.mkdtemp(prefix="tpusim-")
        weakref.finalize(self, _remove, folder, os.getpid())
        self._path = os.path.join(folder, re.sub(r"[^\w.-]", "_", name) + ".onnx")

    def __fspath__(self) -> str:
        return self._path

    def __repr__(self) -> str:
        return f"<TorchModel {os.path.basename(self._path)} of {', '.join(self.inputs)}>"

    def save(self, path: Path) -> None:
        """Writes the ONNX file, which the `tpusim` command reads too."""
        write(path, bytes(self), files_at(self))

    def __bytes__(self) -> bytes:
        with open(self._path, "rb") as file:
            return file.read()

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy has a file of its own, since this one's goes with it."""
        name = os.path.basename(self._path).removesuffix(".onnx")
        return TorchModel, (name, self.inputs), bytes(self)

    def __setstate__(self, content: bytes) -> None:
        write(self._path, content, frozenset())


def _remove(folder: str, owner: int) -> None:
    # A forked worker has a copy of the model, but the file is not its own.
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)


@contextlib.contextmanager
def _in_inference(module: Any) -> Iterator[None]:
    modes = [(part, part.training) for part in getattr(module, "modules", list)()]
    try:
        if modes:
            module.eval()
        yield
    finally:
        for part, training in modes:
            part.training = training


def _leave_out_weights(graph: Any, keep: bool | None) -> None:
    import onnx_ir
    from torch._subclasses import FakeTensor

    weights = list(graph.initializers.values())
    if keep is None:
        keep = sum(weight.const_value.size for weight in weights) <= _MOST_WEIGHTS
    held = 0
    for weight in weights:
        tensor = weight.const_value
        raw = getattr(tensor, "raw", None)
        absent = getattr(raw, "is_meta", False) or isinstance(raw, FakeTensor)
        if absent or not (keep or tensor.size <= _SMALL_TENSOR):
            weight.const_value = onnx_ir.ExternalTensor(
                _NO_FILE, None, None, tensor.dtype, shape=tensor.shape, name=weight.name
            )
        else:
            held += tensor.nbytes
    if held > _MOST_FILE_BYTES:
        raise InputError(f"an ONNX file cannot hold {held:,} bytes of weights; pass weights=False")


def _name_after_modules(graph: Any) -> None:
    """Reports then say `layer1.0.conv2`, where the exporter says `node_conv2d_2`."""
    # By module and by PyTorch's operator: of the nodes that it became, its product or the last.
    chief: dict[str, dict[str, Any]] = {}
    for node in graph:
        # As "model: LlamaModel/model.norm: LlamaRMSNorm/mul_3: aten.mul.Tensor".
        scopes = re.findall(r"(?:^|/)([^/:]*): ", node.metadata_props.get("namespace", ""))
        if len(scopes) < 2:
            continue
        nodes = chief.setdefault(scopes[-2], {})
        if nodes.get(scopes[-1], node).op_type != "MatMul" or node.op_type == "MatMul":
            nodes[scopes[-1]] = node
    for module, nodes in chief.items():
        for operator, node in nodes.items():
            alone = module and len(nodes) == 1
            node.name = module if alone else f"{module}/{operator}".lstrip("/")


def _name_outputs(graph: Any, exported: Any) -> None:
    """As the module's own keys and positions, such as `logits` or `output.1`."""
    from torch.utils import _pytree

    layout = exported.call_spec.out_spec
    result = _pytree.tree_unflatten(list(range(layout.num_leaves)), layout)
    paths = [path for path, _ in _pytree.tree_flatten_with_path(result)[0]]
    if len(paths) != len(graph.outputs):
        return
    taken = {value.name for value in (*graph.inputs, *graph.initializers.values())}
    taken |= {value.name for node in graph for value in node.outputs}
    for value, path in zip(graph.outputs, paths):
        steps = re.findall(r"\w+", _pytree.keystr(path))
        name = ".".join(steps if steps and not steps[0].isdigit() else ["output", *steps])
        if name not in taken and value.producer() is not None:
            value.name = name


def _without_cache(module: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    """A `transformers` model returns its cache by default, as an object that cannot be exported."""
    if not getattr(getattr(module, "config", None), "use_cache", False):
        return kwargs
    unbound = list(inspect.signature(module.forward).parameters)[len(args):]
    return {"use_cache": False, **kwargs} if "use_cache" in unbound else kwargs


def from_torch(
    module: Any,
    args: Any = (),
    kwargs: Mapping[str, Any] | None = None,
    *,
    dynamic_shapes: Mapping[str, Any] | Sequence[Any] | None = None,
    weights: bool | None = None,
) -> TorchModel:
    """Exports a torch.nn.Module at example inputs, or takes a program of torch.export.

        with torch.device("meta"):
            model = from_torch(torchvision.models.resnet50(), torch.empty(1, 3, 224, 224))
        predict(machine, compile(machine, model))

    The module is exported for inference. On the meta device it needs no memory for its weights.
    `dynamic_shapes={"x": {0: "batch"}}` leaves a dim for compile() or sweep() to bind. `weights`
    says whether to keep their values, which only a simulation with values reads. By default they
    are kept for up to 2**27 elements.
    """
    try:
        import onnx_ir
        import onnxscript  # noqa: F401
        import torch
        from torch.utils import _pytree
    except ImportError as error:
        raise ImportError("from_torch() needs more; run: pip install torch onnxscript") from error
    args = tuple(args) if isinstance(args, (tuple, list)) else (args,)
    is_program = isinstance(module, torch.export.ExportedProgram)
    if not is_program and not isinstance(module, torch.nn.Module):
        raise TypeError(f"expected a torch.nn.Module, found a {type(module).__name__}")
    if is_program and not args and not kwargs:
        args, kwargs = module.example_inputs or ((), None)
    kwargs = _without_cache(module, args, dict(kwargs or {}))
    name = "model" if is_program else type(module).__name__
    try:
        # The exporter makes tensors of its own, which a caller's `with torch.device` must not move.
        with _in_inference(module), torch.device("cpu"), warnings.catch_warnings():
            warnings.simplefilter("ignore", FutureWarning)
            # Its optimiser reads the weights, and tpusim's reader does the same work without them.
            exported = torch.onnx.export(
                module, args, kwargs=kwargs, dynamic_shapes=dynamic_shapes,
                dynamo=True, optimize=False, opset_version=_OPSET, verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        if "Cache" in cause:
            cause = "it takes or returns a cache; pass use_cache=False to the model"
        raise InputError(f"PyTorch cannot export {name}: {cause}") from error
    graph = exported.model.graph
    _leave_out_weights(graph, weights)
    _name_after_modules(graph)
    _name_outputs(graph, exported.exported_program)
    examples = _pytree.tree_leaves(exported.exported_program.example_inputs or (args, kwargs))
    tensors = [example for example in examples if isinstance(example, torch.Tensor)]
    model = TorchModel(name, dict(zip((value.name for value in graph.inputs), tensors)))
    onnx_ir.save(exported.model, os.fspath(model))
    return model
