"""What every result has in common."""

from __future__ import annotations

import contextlib
import html
import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

from .errors import InputError
from .files import Path as Path
from .files import Sources, write

if TYPE_CHECKING:
    import pandas


class Forms(Protocol):
    """A report, in the three forms that the command writes."""

    def json(self) -> str: ...

    def text(self) -> str: ...

    def html(self) -> str | None: ...


@dataclass(frozen=True)
class StoredForms:
    """Forms that are written already."""

    json_text: str
    plain_text: str
    page: str | None

    def json(self) -> str:
        return self.json_text

    def text(self) -> str:
        return self.plain_text

    def html(self) -> str | None:
        return self.page


def frame_of(rows: list[dict[str, Any]]) -> pandas.DataFrame:
    """Nested fields become columns such as `by_cause.noc`."""
    try:
        import pandas
    except ImportError as error:
        raise ImportError("to_frame() needs pandas; run: pip install pandas") from error
    return pandas.json_normalize(rows)


class Report:
    """A result. It prints as the command's report, and a notebook shows it as the HTML page.

    The fields of its JSON are its attributes and its items: `result.notes`, `result["notes"]`.
    """

    #: The list of records that to_frame() takes by default.
    _main_table: str | None = None

    def __init__(self, forms: Forms, sources: Sources) -> None:
        self._forms = forms
        self._sources = sources

    @cached_property
    def _fields(self) -> dict[str, Any]:
        return self._lifted(self.to_dict())

    def _lifted(self, report: dict[str, Any]) -> dict[str, Any]:
        """The report's fields, with those of any part that reads best at the top."""
        return report

    def _field(self, name: str) -> Any:
        return self._fields[name]

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("_"):
            with contextlib.suppress(KeyError):
                return self._field(name)
        raise AttributeError(f"{type(self).__name__} has no field {name!r}", name=name, obj=self)

    def __getitem__(self, name: str) -> Any:
        return self._field(name)

    def __contains__(self, name: object) -> bool:
        return name in self._fields

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def keys(self) -> list[str]:
        """The names of its items, so that dict() takes it."""
        return list(self)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self._fields})

    def __repr__(self) -> str:
        return self._forms.text().rstrip("\n")

    def __getstate__(self) -> dict[str, Any]:
        forms = self._forms
        return {**self.__dict__, "_forms": StoredForms(forms.json(), forms.text(), forms.html())}

    def to_dict(self) -> dict[str, Any]:
        """A copy of what the command writes with --json."""
        report: dict[str, Any] = json.loads(self._forms.json())
        return report

    def to_frame(self, table: str | None = None) -> pandas.DataFrame:
        """A pandas frame, with a row for each record of a list such as "stages" or "operators".

        Without `table` it is the result's main list, or else one row of all its fields.
        """
        table = table or self._main_table
        if table is None:
            return frame_of([self._fields])
        tables = [
            name
            for name, rows in self._fields.items()
            if isinstance(rows, list) and all(isinstance(row, dict) for row in rows)
        ]
        if table not in tables:
            raise InputError(f"there is no table {table!r}; it has {', '.join(tables) or 'none'}")
        return frame_of([self._row(record) for record in self._fields[table]])

    def _row(self, record: dict[str, Any]) -> dict[str, Any]:
        return record

    def to_html(self) -> str:
        """The page that the command writes with --html, or else the text of the report."""
        return self._forms.html() or self._preformatted()

    def save_html(self, path: Path) -> None:
        """Writes to_html() to a file, which needs no other."""
        write(path, self.to_html().encode(), self._sources)

    def _preformatted(self) -> str:
        return f"<pre>{html.escape(self._forms.text())}</pre>"

    def _repr_html_(self) -> str:
        page = self._forms.html()
        if page is None:
            return self._preformatted()
        # A frame keeps the page's scripts and styles apart from the notebook's.
        return (
            f'<iframe sandbox="allow-scripts allow-downloads" srcdoc="{html.escape(page)}" '
            'style="width: 100%; height: 720px; border: 0; resize: vertical"></iframe>'
        )
