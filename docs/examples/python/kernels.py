"""Kernels in the tile language. Run it to compare them with the built-in ones."""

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
