"""PyTorch modules. Skipped without torch and onnxscript; scripts/test-pytorch has them."""

import pickle
import runpy
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import tpusim
from tpusim import Machine

torch = pytest.importorskip("torch")
pytest.importorskip("onnxscript")


def counted_macs(module: Any, *args: Any, **kwargs: Any) -> int:
    from torch._subclasses import FakeTensorMode
    from torch.utils.flop_counter import FlopCounterMode

    with FakeTensorMode(allow_non_fake_inputs=True), FlopCounterMode(display=False) as counter:
        module(*args, **kwargs)
    return int(counter.get_total_flops()) // 2


def llama(**sizes: int) -> Any:
    transformers = pytest.importorskip("transformers")
    return transformers.LlamaForCausalLM(transformers.LlamaConfig(**sizes))


def error(found: Any, expected: Any) -> float:
    assert found.shape == expected.shape
    return float(np.linalg.norm(found - expected.detach().numpy()) / expected.norm().item())


def test_resnet_50_has_pytorchs_multiply_adds(h200: Machine) -> None:
    torchvision = pytest.importorskip("torchvision")
    with torch.device("meta"):
        module, image = torchvision.models.resnet50(), torch.empty(1, 3, 224, 224)
        program = tpusim.compile(h200, tpusim.from_torch(module, image))
    assert module.training
    assert program.macs == counted_macs(module.eval(), image) == 4_089_184_256
    assert "layer1.0.conv2" in [call["name"] for call in program.calls]


def test_llama_3_8b_has_pytorchs_multiply_adds(h200: Machine) -> None:
    with torch.device("meta"):
        module = llama(num_key_value_heads=8, intermediate_size=14336, vocab_size=128256)
        ids = torch.zeros(1, 512, dtype=torch.long)
    program = tpusim.compile(h200, tpusim.from_torch(module, ids))
    assert program.macs == counted_macs(module, ids) == 3_911_104_593_920
    kernels = [call["kernel"] for call in program.calls]
    assert [kernels.count(each) for each in ("attention_prefill", "rotary")] == [32, 64]


def test_berts_buffers_need_no_values(h200: Machine) -> None:
    transformers = pytest.importorskip("transformers")
    with torch.device("meta"):
        module = transformers.BertModel(transformers.BertConfig(num_hidden_layers=1))
        ids = torch.zeros(2, 48, dtype=torch.long)
    program = tpusim.compile(h200, tpusim.from_torch(module, ids))
    assert program.macs == counted_macs(module.eval(), ids)


def test_a_small_llama_gives_pytorchs_logits(h200: Machine) -> None:
    torch.manual_seed(1)
    module = llama(hidden_size=64, intermediate_size=96, num_hidden_layers=2, vocab_size=80,
                   num_attention_heads=4, num_key_value_heads=2)
    ids = torch.randint(80, (1, 12))
    model = tpusim.from_torch(module, ids, {"use_cache": False})
    outputs = tpusim.simulate(h200, tpusim.compile(h200, model), model.inputs).outputs
    assert error(outputs["logits"], module(ids).logits) < 0.02


def test_a_dynamic_axis_is_a_dim(h200: Machine) -> None:
    torch.manual_seed(1)
    module = torch.nn.Sequential(torch.nn.Linear(32, 48), torch.nn.GELU(), torch.nn.Dropout())
    model = tpusim.from_torch(module, torch.randn(4, 32), dynamic_shapes=[{0: "batch"}])
    points = tpusim.sweep(h200, model, {"dim.batch": [2, 7]}, simulate=0).points
    assert [point["analytic"]["useful_macs"] for point in points] == [2 * 32 * 48, 7 * 32 * 48]
    model.save("mlp.onnx")
    x = torch.randn(5, 32)
    program = tpusim.compile(h200, Path("mlp.onnx"), inputs={"input": x})
    assert error(tpusim.simulate(h200, program).output, module.eval()(x)) < 0.01


def test_splits_and_stacks_are_read(h200: Machine) -> None:
    class Gate(torch.nn.Module):
        def forward(self, x: Any) -> Any:
            a, b, c = x.split(16, -1)
            _, d = x.split([32, 16], 1)
            return torch.stack([a * b.sigmoid(), c + d.tanh()], 1), torch.cat(x.chunk(2), 1)

    x = torch.randn(6, 48)
    model = tpusim.from_torch(Gate(), x)
    outputs = tpusim.simulate(h200, tpusim.compile(h200, model), model.inputs).outputs
    assert all(error(outputs[f"output.{i}"], each) < 0.01 for i, each in enumerate(Gate()(x)))


def test_an_exported_program_is_taken_too(h200: Machine) -> None:
    exported = torch.export.export(torch.nn.Linear(8, 16), (torch.randn(3, 8),))
    assert tpusim.compile(h200, tpusim.from_torch(exported)).macs == 3 * 8 * 16


def test_a_copy_outlives_its_model(h200: Machine) -> None:
    with torch.device("meta"):
        stored = pickle.dumps(tpusim.from_torch(torch.nn.Linear(8, 16), torch.empty(3, 8)))
    model = pickle.loads(stored)
    program = tpusim.compile(h200, model)
    assert program.macs == 3 * 8 * 16
    with pytest.raises(tpusim.InputError, match="meta device"):
        tpusim.simulate(h200, program, model.inputs)


def test_a_kernel_stands_for_a_modules_attention(h200: Machine, root: Path) -> None:
    examples = runpy.run_path(str(root / "docs/examples/python/fused_kernels.py"))
    torch.manual_seed(1)
    module = llama(hidden_size=64, intermediate_size=96, num_hidden_layers=1, vocab_size=80,
                   num_attention_heads=4, num_key_value_heads=2)
    ids = torch.randint(80, (1, 12))
    model = tpusim.from_torch(module, ids)
    replace = {"attention_prefill": examples["flash_attention"]}
    run = tpusim.simulate(h200, tpusim.compile(h200, model, replace=replace), model.inputs)
    assert "flash_attention" in [operator["name"] for operator in run.operators]
    assert error(run.outputs["logits"], module(ids).logits) < 0.02


def test_a_failed_export_says_why() -> None:
    with pytest.raises(tpusim.InputError, match="cannot export Linear"):
        tpusim.from_torch(torch.nn.Linear(8, 16), torch.randn(3, 9))
