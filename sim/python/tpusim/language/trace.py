"""The statements that a kernel's function records as it runs."""

from __future__ import annotations

import os
import sys
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import NamedTuple, NoReturn

from ..errors import InputError

_FOLDER = os.path.dirname(__file__) + os.sep

#: A file and a line.
Place = tuple[str, int]


class Line(NamedTuple):
    """`target = form`, or `form` alone, with the operands in place of each `{}`."""

    target: str
    form: str
    operands: tuple[str, ...]
    place: Place


@dataclass(eq=False)
class Trip:
    """One pass of the function through a loop's body."""

    depth: int
    ended: bool = False


@dataclass
class Trace:
    lines: list[Line] = field(default_factory=list)
    #: The kernel's own body, and then the loops that are open.
    trips: list[Trip] = field(default_factory=lambda: [Trip(0)])
    loop_places: list[Place] = field(default_factory=list)
    #: For a value that a loop leaves behind, the variable that holds it afterwards.
    results: dict[str, str] = field(default_factory=dict)
    outputs: dict[str, Place] = field(default_factory=dict)
    names: int = 0

    def new_name(self, letter: str) -> str:
        """In upper case, which no dim or tensor is."""
        self.names += 1
        return f"{letter}{self.names}"

    def add(self, target: str, form: str, operands: tuple[str, ...]) -> None:
        self.lines.append(Line(target, form, operands, users_place()))


ACTIVE: ContextVar[Trace | None] = ContextVar("trace", default=None)


def active_trace() -> Trace:
    trace = ACTIVE.get()
    if trace is None:
        fail("tiles exist only while a kernel is traced; do this in a function under @kernel")
    return trace


def users_place() -> Place:
    frame = sys._getframe(1)
    while frame.f_back is not None and frame.f_code.co_filename.startswith(_FOLDER):
        frame = frame.f_back
    return frame.f_code.co_filename, frame.f_lineno


def fail(message: str, place: Place | None = None) -> NoReturn:
    file, line = place or users_place()
    raise InputError(f"{file}:{line}: {message}")


def text_of_lines(lines: list[Line]) -> str:
    """The kernel's text, in which `at` gives the place of the lines below it."""
    texts = []
    last = None
    indent = ""
    for target, form, operands, place in lines:
        if form == "}}":
            indent = indent[2:]
        if place != last:
            file = place[0].replace('"', "'").replace("\n", " ")
            texts.append(f'{indent}at "{file}" {place[1]}')
            last = place
        statement = form.format(*operands)
        texts.append(f"{indent}{target} = {statement}" if target else indent + statement)
        if form.endswith("{{"):
            indent += "  "
    return "\n".join(texts).encode(errors="replace").decode() + "\n"
