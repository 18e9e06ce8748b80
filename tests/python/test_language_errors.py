"""A mistake in a kernel is reported at the line that has it."""

import re
import textwrap

import pytest

import tpusim
import tpusim.language as tl

HEAD = """\
@tl.kernel(x="m, n", y="m, n")
def mine(x, y):
    i = tl.grid(tl.cdiv(x.shape[0], 32))
    rows = tl.block(i, 32)
    t = x[rows, :]
"""

#: What the message says, and the rest of the function. Its `#!` marks the line.
MISTAKES = {
    "do not match": "y[rows, :] = t + x[rows, 0:16] #!",
    "transpose the second": "y[rows, :] = t @ t #!",
    "takes 2 indices": "y[rows, :] = x[rows, 0, 0] #!",
    "keep it from 0 to 63": "y[rows, :] = t + x[64, :] #!",
    "goes from -1": "y[rows, :] = x[-1:31, :] #!",
    "must be a whole number": "y[rows, :] = t + x[i * i, :] #!",
    "cannot be stored": "y[rows, :] = x[rows, 0:16] #!",
    "every instance along": "y[0:32, :] = t #!",
    "cannot be loaded": "u = y[rows, :] #!\ny[rows, :] = u",
    "one output": "y[rows, :] = t\nx[rows, :] = t #!",
    "Python cannot test it": "if i > 0: #!\n    y[rows, :] = t",
    "not Python's": "for j in range(x.shape[1]): #!\n    pass",
    "is a tensor": "y[rows, :] = x * 2 #!",
    "works along rows": "y[rows, :] = tl.sum(t, axis=0) #!",
    "multiples of 16": "u = x[rows, 8:24] #!\ny[rows, :] = t + tl.sum(u)",
    "use smaller tiles": "u = x[0:1024, :] @ x[0:1024, :].T\n"
                         "y[rows, :] = x[rows, 0:1024] @ u @ x[0:1024, :] #!",
    "left early": "for j in tl.range(4): #!\n    break\ny[rows, :] = t",
    "loop that has ended": "for j in tl.range(4):\n    u = t + j\ny[rows, :] = u #!",
    "every trip of the loop": "for j in tl.range(4):\n    y[rows, :] = t #!",
    "count changes in each trip":
        "count = 0\nfor j in tl.range(4): #!\n    count += 1\ny[rows, :] = t / count",
    "keep one shape": "for j in tl.range(4): #!\n    t = tl.sum(t)\ny[rows, :] = t",
    "no tile of the trip before":
        "last = [t, t]\nfor j in tl.range(4):\n    last = [last[1], last[0] + 1] #!\n"
        "y[rows, :] = last[1]",
}


def refusal(body: str, machine: str = "h200") -> tuple[int, str]:
    """The line that is marked, and the message."""
    source = HEAD + textwrap.indent(body, "    ")
    names = {"tl": tl}
    exec(compile(source, "mine.py", "exec"), names)
    with pytest.raises(tpusim.InputError) as caught:
        tpusim.compile(machine, names["mine"], m=64, n=64)
    return source.partition("#!")[0].count("\n") + 1, str(caught.value)


@pytest.mark.parametrize("words", MISTAKES)
def test_a_mistake_names_its_line(words: str) -> None:
    line, message = refusal(MISTAKES[words])
    assert re.search(rf"mine\.py:{line}: .*{words}", message), message


def test_what_a_machine_lacks_is_named_at_the_line() -> None:
    line, message = refusal("y[rows, :] = tl.exp(t) @ x[:, :] #!", "kohakutpu")
    assert f"mine.py:{line}: this dot takes a computed tile" in message


@pytest.mark.parametrize(
    "shape, names", [("n, N", "dim n and dim N"), ("n, X", "tensor x and dim X")]
)
def test_names_that_differ_only_in_case_are_refused(shape: str, names: str) -> None:
    with pytest.raises(tpusim.InputError, match=rf"errors\.py:\d+: {names} have one name"):
        tl.kernel(x=shape)(lambda x: None)


def test_a_gap_in_the_output_is_named_at_the_declaration() -> None:
    assert "mine.py:1: the stores to y reach only 32" in refusal("y[rows, 0:32] = 0")[1]
