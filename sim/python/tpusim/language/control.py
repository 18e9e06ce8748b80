"""The grid, and loops."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from types import FrameType
from typing import Any

from .functions import cdiv
from .trace import Line, Place, Trace, Trip, active_trace, fail, users_place
from .values import Operand, Tile, texts_of

_MOST_PASSES = 8
#: By a line's number and an operand's: what it is in the first trip, and in each later one.
_Carried = dict[tuple[int, int], tuple[str, str]]
#: By a variable's name and a place in its list.
_Numbers = dict[tuple[str, int], str]


def grid(*sizes: Operand, share: Sequence[int] | None = None) -> Any:
    """The index of an instance, or a tuple of several. All that follows runs once for each.

    Instances along an index may read the tiles that they have in common once between them. `share`
    says how many do, for each index. By default the analytic model chooses.
    """
    trace = active_trace()
    if share is not None and len(share) != len(sizes):
        fail(f"share needs a number for each of the grid's {len(sizes)} indices")
    indices = []
    for number, size in enumerate(sizes):
        name = trace.new_name("I")
        pin = "" if share is None else f" share {int(share[number])}"
        trace.add("", f"grid {name} < {{}}{pin}", texts_of(trace, (size,)))
        indices.append(Tile(name, trace, trace.trips[0], True))
    return indices[0] if len(indices) == 1 else tuple(indices)


def range(start: Operand, stop: Operand | None = None, step: int = 1) -> Iterator[Tile]:
    """A loop that stays a loop in the program. Python's own range() unrolls.

    Its length may grow or shrink with outer indices. A variable that is set before the loop and
    again in it goes from one trip to the next. To find those, the body is traced more than once.
    """
    trace = active_trace()
    place = users_place()
    if stop is None:
        start, stop = 0, start
    if not isinstance(step, int) or step == 0:
        fail("a loop's step is a whole number other than 0")
    from_zero = isinstance(start, int) and start == 0
    span = start - stop if step < 0 else stop if from_zero else stop - start
    length = texts_of(trace, (span if abs(step) == 1 else cdiv(span, abs(step)),))
    name = f"J{len(trace.trips)}"
    outer = trace.lines
    passes: list[list[Line]] = []
    first = Trip(len(trace.trips))
    trips = [first]
    numbers: _Numbers = {}
    trace.loop_places.append(place)
    while True:
        trace.lines = []
        trace.trips.append(trips[-1])
        index = Tile(name, trace, trips[-1], True)
        index = index if step == 1 else index * step
        yield index if from_zero else index + start
        if trace.trips.pop() is not trips[-1]:
            fail("this loop is left early; it must run to its end", trace.loop_places[-1])
        passes.append(trace.lines)
        numbers_before = numbers
        numbers, held = _variables_of(sys._getframe(1))
        for key, number in numbers_before.items():
            if numbers.get(key, number) != number:
                fail(
                    f"{key[0]} changes in each trip, but Python runs this loop only to trace it; "
                    "work the number out from the loop's index, or start it with zeros(1, 1)",
                    place,
                )
        # A tile of the first trip that a variable still holds may be read in a later one.
        if len(passes) == _MOST_PASSES or (len(passes) > 1 and first not in held):
            break
        trips.append(Trip(first.depth))
    trace.loop_places.pop()
    for trip in trips:
        trip.ended = True
    trace.lines = outer
    _add_loop(trace, Line("", f"for {name} < {{}} {{{{", length, place), passes)


def _variables_of(frame: FrameType) -> tuple[_Numbers, set[Trip]]:
    """Its numbers, and the trips that its tiles are from. Lists and dicts count too."""
    numbers: _Numbers = {}
    trips = set()
    for name, value in frame.f_locals.items():
        value = list(value.values()) if isinstance(value, dict) else value
        for at, one in enumerate(value if isinstance(value, (list, tuple)) else (value,)):
            if isinstance(one, Tile):
                trips.add(one._trip)
                if one._is_number:
                    numbers[name, at] = one._text
            elif isinstance(one, (int, float)):
                numbers[name, at] = str(one)
    return numbers, trips


def _first_names(passes: list[list[Line]], number: int, place: Place) -> dict[str, str]:
    """What the first pass called each value of this one."""
    first, later = passes[0], passes[number]
    for ours, theirs in zip(first, later):
        if ours.form != theirs.form:
            place = theirs.place
            break
    else:
        if len(first) == len(later):
            return {line.target: first[at].target for at, line in enumerate(later) if line.target}
    fail("the loop does something else in a later trip; every trip must be alike", place)


def _find_carried(passes: list[list[Line]], names: list[dict[str, str]]) -> _Carried:
    """Compares each pass with the first. An operand that differs must be from the pass before."""
    found: list[_Carried] = []
    for number, lines in enumerate(passes[1:], 1):
        found.append({})
        for at, (first, line) in enumerate(zip(passes[0], lines)):
            if first.operands == line.operands and number == 1:
                continue
            for slot, (initial, operand) in enumerate(zip(first.operands, line.operands)):
                if operand in names[number - 1] and initial not in names[0]:
                    found[-1][at, slot] = initial, names[number - 1][operand]
                alike = (at, slot) in found[-1] or names[number].get(operand, operand) == initial
                if not alike or found[-1].get((at, slot)) != found[0].get((at, slot)):
                    fail(
                        "an operand changes from trip to trip, and is no tile of the trip before; "
                        "work a number out from the loop's index",
                        line.place,
                    )
    return found[0]


def _add_loop(trace: Trace, head: Line, passes: list[list[Line]]) -> None:
    names = [_first_names(passes, number, head.place) for number, _ in enumerate(passes)]
    body = passes[0]
    variables: dict[tuple[str, str], str] = {}
    for (at, slot), carry in _find_carried(passes, names).items():
        if carry not in variables:
            variables[carry] = trace.new_name("V")
        operands = body[at].operands
        operands = (*operands[:slot], variables[carry], *operands[slot + 1:])
        body[at] = body[at]._replace(operands=operands)
    trace.lines += [Line(name, "{}", carry[:1], head.place) for carry, name in variables.items()]
    trace.lines += [head, *body]
    trace.lines += [Line(name, "{}", carry[1:], head.place) for carry, name in variables.items()]
    trace.lines.append(Line("", "}}", (), head.place))

    holders = {carry[1]: name for carry, name in variables.items()}
    for value, result in list(trace.results.items()):
        if any(result in of_pass for of_pass in names):
            del trace.results[value]
            if names[-1].get(result) in holders:
                trace.results[value] = holders[names[-1][result]]
    trace.results.update((last, holders[own]) for last, own in names[-1].items() if own in holders)
