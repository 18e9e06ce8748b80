"""Python's keywords and values, as the words of a command line."""

from __future__ import annotations

import difflib
import functools
import numbers
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from . import _core
from .errors import InputError
from .report import Report

#: What the package passes itself. `output` is also a dim of language models.
_OWN_FLAGS = {"config", "set", "json", "html", "output", "dim", "option", "input", "save"}

#: Dotted keys or nested dicts, or else the words "KEY=VALUE" that advice has.
Settings = Mapping[str, Any] | list[str] | tuple[str, ...]


def text_of(value: Any, separator: str = ":") -> str:
    """A value as the command reads it. `separator` goes between the items of a list."""
    if isinstance(value, (Report, type)):
        raise TypeError(f"expected a number, a string or a list, found a {type(value).__name__}")
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, (str, os.PathLike)):
        return str(os.fspath(value))
    if isinstance(value, numbers.Integral):
        return str(value)
    if isinstance(value, numbers.Real):
        return str(int(value)) if float(value).is_integer() else repr(float(value))
    if isinstance(value, Iterable) and not isinstance(value, (Mapping, bytes)):
        return separator.join(text_of(item) for item in value)
    raise TypeError(f"expected a number, a string or a list of them, found {value!r}")


def settings_of(settings: Settings | None, prefix: str = "") -> dict[str, str]:
    """Config keys and their texts."""
    if isinstance(settings, (list, tuple)) and all("=" in str(word) for word in settings):
        return dict(word.split("=", 1) for word in settings)
    if settings is None:
        return {}
    if not isinstance(settings, Mapping):
        raise TypeError(f'settings are a dict, such as {{"l2.size": "40MiB"}}, not {settings!r}')
    texts = {}
    for key, value in settings.items():
        if isinstance(value, Mapping):
            texts.update(settings_of(value, f"{prefix}{key}."))
        else:
            texts[f"{prefix}{key}"] = text_of(value, "\n")
    return texts


@functools.cache
def flags_of(command: str) -> dict[str, str]:
    """The flags that a keyword may name, and what help calls each one's value."""
    return {
        name.replace("-", "_"): value
        for name, value in _core.flags_of(command).items()
        if name not in _OWN_FLAGS
    }


def flag_words(name: str, value: Any, placeholder: str) -> list[str]:
    """None leaves a flag out. A dict repeats it as NAME=VALUE, and a list repeats it too."""
    flag = "--" + name.replace("_", "-")
    if value is None:
        return []
    if not placeholder:
        if value not in (True, False):
            raise TypeError(f"{name} is True or False, not {value!r}")
        return [flag] if value else []
    if name == "advice" and isinstance(value, bool):
        value = "same" if value else "none"
    if placeholder == "FORMAT" and not isinstance(value, str):
        # A type or a dtype of NumPy's or PyTorch's.
        value = getattr(value, "__name__", str(value)).removeprefix("torch.")
    if isinstance(value, Mapping):
        return [f"{flag}={key}={text_of(item)}" for key, item in value.items()]
    # Sizes, such as a tile's MxN.
    if isinstance(value, (list, tuple)) and "x" not in placeholder:
        return [f"{flag}={text_of(item)}" for item in value]
    return [f"{flag}={text_of(value, 'x')}"]


def words_of(call: str, flags: Mapping[str, str], keywords: Mapping[str, Any]) -> list[str]:
    """Refuses a keyword that is none of `flags`."""
    words = []
    for name, value in keywords.items():
        if name not in flags:
            close = difflib.get_close_matches(name, flags, 1)
            advice = f"did you mean {close[0]}?" if close else f"it has {', '.join(flags)}"
            raise TypeError(f"{call}() has no keyword {name!r}; {advice}")
        words += flag_words(name, value, flags[name])
    return words


@dataclass
class Choices:
    """A call's keywords, sorted into a workload's dims and options, and a command's flags."""

    dims: dict[str, int] = field(default_factory=dict)
    options: dict[str, str] = field(default_factory=dict)
    flags: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, what: object, flags: Mapping[str, str], keywords: Mapping[str, Any]) -> Choices:
        """A built-in kernel declares which are its options. Elsewhere a whole number is a dim."""
        declared = _core.kernel_declarations(what) if isinstance(what, str) else None
        choices = cls()
        for name, value in keywords.items():
            if value is None:
                continue
            if name == "dims":
                choices.dims.update((dim, _size(dim, size)) for dim, size in value.items())
            elif name == "options":
                choices.options.update((option, text_of(word)) for option, word in value.items())
            elif declared and name in declared["options"]:
                choices.options[name] = text_of(value)
            elif declared and name in declared["dims"]:
                choices.dims[name] = _size(name, value)
            elif name in flags:
                choices.flags += flag_words(name, value, flags[name])
            elif isinstance(value, numbers.Real) and text_of(value).removeprefix("-").isdecimal():
                choices.dims[name] = _size(name, value)
            else:
                choices.options[name] = text_of(value)
        return choices

    def words(self) -> list[str]:
        dims = flag_words("dim", self.dims, "NAME=N")
        return dims + flag_words("option", self.options, "NAME=WORD") + self.flags


def _size(name: str, value: Any) -> int:
    text = text_of(value)
    if not text.removeprefix("-").isdecimal() or abs(int(text)) >= 1 << 63:
        raise InputError(f"--dim {name}={text}: expected a whole number")
    return int(text)
