"""Kernels in the tile language. Run it to compare them with the built-in ones."""

import tempfile
from pathlib import Path
from typing import Any

import tpusim
import tpusim.language as tl


@tl.kernel(x="m, k", gate="n, k", up="n, k", y="m, n")
def swiglu(
    x: tl.Tensor, gate: tl.Tensor, up: tl.Tensor, y: tl.Tensor,
    bm: int = 128, bn: int = 64, bk: int = 64,
) -> None:
    """y = silu(x gate^T) * (x up^T)"""
    m, k = x.shape
    i, j = tl.grid(tl.cdiv(m, bm), tl.cdiv(gate.shape[0], bn))
    rows, columns = tl.block(i, bm), tl.block(j, bn)
    g = u = tl.zeros(bm, bn)
    for step in tl.range(tl.cdiv(k, bk)):
        depth = tl.block(step, bk)
        a = x[rows, depth]
        g += a @ gate[columns, depth].T
        u += a @ up[columns, depth].T
    y[rows, columns] = tl.silu(g) * u


QUERIES = "batch * tokens, kv_heads * group * size"
KEYS = "batch * tokens, kv_heads * size"


@tl.kernel(q=QUERIES, k=KEYS, v=KEYS, o=QUERIES, defaults={"batch": 1})
def flash_attention(
    q: tl.Tensor, k: tl.Tensor, v: tl.Tensor, o: tl.Tensor, bm: int = 128, bn: int = 128
) -> None:
    """Causal attention, in which a group of heads shares each head of keys. bn divides bm."""
    batch, tokens, kv_heads, group, size = q.shape
    b, h, g, i = tl.grid(batch, kv_heads, group, tl.cdiv(tokens, bm))
    rows = tl.block(i, bm)
    queries = q[b, rows, h, g, :]
    scale = size ** -0.5
    top = tl.full(bm, 1, -1e30)
    total = tl.zeros(bm, 1)
    out = tl.zeros(bm, size)
    # From the diagonal down, so that the steps which need the mask come first.
    for start in tl.range(rows.stop - bn, -1, -bn):
        keys = slice(start, start + bn)
        scores = queries @ k[b, keys, h, :].T
        scores = tl.where(tl.rows(rows) >= tl.columns(keys), scores, float("-inf"))
        new_top = tl.maximum(top, tl.max(scores))
        weights = tl.exp((scores - new_top) * scale)
        fade = tl.exp((top - new_top) * scale)
        total = total * fade + tl.sum(weights)
        out = out * fade + weights @ v[b, keys, h, :]
        top = new_top
    o[b, rows, h, g, :] = out / total


#: For each machine: the tiles of swiglu, and those of flash_attention.
TILES: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "h200": ({"bm": 128, "bn": 64, "bk": 64}, {"bm": 128, "bn": 128}),
    "tpuv4": ({"bm": 512, "bn": 256, "bk": 512}, {"bm": 512, "bn": 512}),
    "wormhole": ({"bm": 256, "bn": 64, "bk": 64}, {"bm": 64, "bn": 64}),
}


def built_in_swiglu(folder: str) -> str:
    """A workload file that does the same with two GEMMs and an elementwise kernel."""
    path = Path(folder, "swiglu.yaml")
    path.write_text("""
        tensors: {x: [m, k]}
        stages:
          - {name: gate, kernel: gemm, inputs: {a: x}, dims: {n: n}}
          - {name: up, kernel: gemm, inputs: {a: x}, dims: {n: n}}
          - {name: y, kernel: silu_mul, inputs: {x: gate, z: up}}
    """)
    return str(path)


def simulated_cycles(machine: str, width: int, tokens: int) -> dict[str, tuple[int, int]]:
    """For each kernel: its own cycles, and those of the built-in one."""
    def cycles(what: Any, **keywords: Any) -> int:
        return tpusim.simulate(machine, tpusim.compile(machine, what, **keywords)).cycles

    mlp_tiles, attention_tiles = TILES[machine]
    mlp = {"m": tokens, "n": width, "k": width}
    heads = width // 128
    attention = {"tokens": tokens, "kv_heads": heads // 4}
    with tempfile.TemporaryDirectory() as folder:
        return {
            "swiglu": (cycles(swiglu, **mlp, **mlp_tiles), cycles(built_in_swiglu(folder), **mlp)),
            "flash_attention": (
                cycles(flash_attention, **attention, group=4, size=128, **attention_tiles),
                cycles("attention_prefill", **attention, heads=heads, head_size=128),
            ),
        }


if __name__ == "__main__":
    for name in TILES:
        for kernel, (own, built_in) in simulated_cycles(name, width=2048, tokens=2048).items():
            print(f"{kernel} on {name}: {own:,} cycles, {own / built_in:.2f} of the built-in's")
