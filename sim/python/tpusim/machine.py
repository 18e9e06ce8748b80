"""Machines."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from . import _core
from .errors import InputError
from .files import guarded, write
from .flags import Settings, settings_of
from .report import Path, Report, frame_of

if TYPE_CHECKING:
    import pandas


class Machine(Report):
    """A resolved config, which never changes.

    `config` is a YAML file or a bundled name. `settings` overrides its keys, as --set does:

        machine = Machine("h200", {"l2.size": "40MiB", "gmem": {"latency": "300ns"}})

    `machine["l2.size"]` is a key's value, in its base unit. What follows from the keys is there as
    attributes, such as `clusters`, `area_mm2` and `gmem_bytes_per_s`. It prints as YAML.
    """

    def __init__(self, config: Path, settings: Settings | None = None) -> None:
        if not isinstance(config, (str, os.PathLike)):
            raise TypeError(
                f"expected a file or a bundled name, found a {type(config).__name__}; keys go "
                'second, as in Machine("h200", {"clock": "1GHz"}), or to a machine\'s replace()'
            )
        name = os.fspath(config)
        texts = list(settings_of(settings).items())
        self._loaded, sources = guarded(lambda: _core.load_machine(name, texts))
        self._config = os.path.abspath(name) if os.path.isfile(name) else name
        super().__init__(self._loaded, sources)

    @property
    def name(self) -> str:
        """What reports call it."""
        return self._loaded.name()

    @property
    def _settings(self) -> dict[str, str]:
        return self._loaded.settings()

    def replace(self, settings: Settings) -> Machine:
        """A machine like this one, with some more keys set. It takes an advice's `set` too."""
        texts = settings_of(settings)
        other = object.__new__(Machine)
        other._forms = other._loaded = self._loaded.replace(list(texts.items()))
        other._config, other._sources = self._config, self._sources
        return other

    def save(self, path: Path) -> None:
        """Writes every key as YAML, which loads as the same machine."""
        write(path, self._loaded.text().encode(), self._sources)

    def to_frame(self, table: str | None = None) -> pandas.DataFrame:
        """A row for each key, with its value and where that came from."""
        if table is not None:
            return super().to_frame(table)
        return frame_of([{"key": key, **entry} for key, entry in self._fields["keys"].items()])

    def __getitem__(self, key: str) -> Any:
        entry = self._fields["keys"].get(_core.config_key(key))
        if entry is None:
            raise KeyError(f"{self.name} has no part that reads {key}")
        return entry.get("value", entry["text"])

    def __contains__(self, key: object) -> bool:
        return key in self._fields["keys"]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields["keys"])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Machine) and self._values() == other._values()

    def __hash__(self) -> int:
        return hash(self._values())

    def __deepcopy__(self, memo: object) -> Machine:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        self._require_unchanged_file()
        return Machine, (self._config, self._settings)

    def _lifted(self, report: dict[str, Any]) -> dict[str, Any]:
        return {**report, **report["derived"]}

    def _values(self) -> tuple[Any, ...]:
        entries = self._fields["keys"].items()
        return tuple((key, entry.get("value", entry["text"])) for key, entry in entries)

    def _require_unchanged_file(self) -> None:
        if Machine(self._config, self._settings) != self:
            raise InputError(f"{self._config} has changed since it was read; make a new Machine")

    def _words(self, config_flag: str = "config", set_flag: str = "set") -> list[str]:
        """For another process, which reads the file again."""
        self._require_unchanged_file()
        settings = [f"--{set_flag}={key}={text}" for key, text in self._settings.items()]
        return [f"--{config_flag}={self._config}", *settings]

    def _as_config(self) -> bytes:
        """The same as one file. Unlike save()'s, its assumed values still follow other keys."""
        self._require_unchanged_file()
        keys = {"extends": self._config, "name": self.name, **self._settings}
        return json.dumps(keys, ensure_ascii=False).encode()


def as_machine(machine: Machine | Path) -> Machine:
    """A name or a file stands for its machine."""
    if isinstance(machine, Machine):
        return machine
    if not isinstance(machine, (str, os.PathLike)):
        raise TypeError(f"expected a Machine or its name first, found a {type(machine).__name__}")
    return Machine(machine)


def machines() -> list[str]:
    """The names of the bundled machines."""
    return _core.bundled_machines()
