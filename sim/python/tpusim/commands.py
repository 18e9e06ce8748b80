"""Jobs that run as the package's own `tpusim` program.

They fork workers or hand their command line to Slurm, which a process with Python's threads and
state in it cannot do safely.
"""

from __future__ import annotations

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from . import _core
from .errors import CheckFailed, Error, InputError, MachineFault
from .flags import Choices, flag_words, flags_of, words_of
from .machine import Machine, as_machine
from .program import Program
from .report import Path, Report, StoredForms

EXECUTABLE = os.path.join(os.path.dirname(__file__), "bin", "tpusim")
_MESSAGE_PREFIX = "tpusim: "

Result = TypeVar("Result", bound=Report)


class Job:
    """One run of a command, with a temporary folder for what passes to and from it."""

    def __init__(self, command: str, machine: Machine | Path | None) -> None:
        self._command = command
        self._failure: str | None = None
        self.words = [] if machine is None else as_machine(machine)._words()

    def __enter__(self) -> Job:
        self._folder = tempfile.TemporaryDirectory(prefix="tpusim-")
        return self

    def __exit__(self, *exception: object) -> None:
        self._folder.cleanup()

    def path(self, name: str) -> str:
        """A new file's. Reports show only its name."""
        name = re.sub(r"[^\w .=-]", "_", name).strip(". ")[:100] or "program"
        path, copies = os.path.join(self._folder.name, name), 1
        while os.path.exists(path):
            copies += 1
            path = os.path.join(self._folder.name, f"{name} {copies}")
        return path

    def file(self, name: str, content: bytes) -> str:
        path = self.path(name)
        _core.write_file(path, content)
        return path

    def operand(self, what: Program | Path) -> str:
        """A program's file, or else the name as it is."""
        return self.file(what.name, bytes(what)) if isinstance(what, Program) else os.fspath(what)

    def run(self, kind: type[Result], operands: Iterable[Program | Path] = ()) -> Result:
        """A failed check is left for checked()."""
        words = [*self.words, "--", *(self.operand(what) for what in operands)]
        known = _core.flags_of(self._command)
        files = {form: self.path(f"report.{form}") for form in ("json", "html") if form in known}
        ended = subprocess.run(
            [EXECUTABLE, self._command, *(f"--{form}={to}" for form, to in files.items()), *words],
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        messages = "\n" + self._text(ended.stderr)
        if ended.returncode != 0:
            messages, _, failure = messages.partition("\n" + _MESSAGE_PREFIX)
            self._failure = failure.replace("\n" + _MESSAGE_PREFIX, "\n").strip()
        sys.stderr.write(messages.lstrip("\n"))
        if ended.returncode not in (0, 1):
            raise self._error(ended.returncode)
        forms = {form: self._read(path) for form, path in files.items() if os.path.exists(path)}
        page = forms.get("html")
        return kind(StoredForms(forms.get("json", "{}"), self._text(ended.stdout), page))

    def checked(self, result: Result, check: bool = True) -> Result:
        if check and self._failure is not None:
            raise CheckFailed(self._failure, result)
        return result

    def _error(self, status: int) -> BaseException:
        if status == 2:
            return InputError(self._failure)
        if status == 3:
            return MachineFault(self._failure)
        if status in (130, -2):
            return KeyboardInterrupt()
        return Error(f"tpusim {self._command} died of signal {-status}; memory may have run out")

    def _text(self, written: bytes) -> str:
        return written.decode(errors="replace").replace(self._folder.name + os.sep, "")

    def _read(self, path: str) -> str:
        with open(path, "rb") as file:
            return self._text(file.read())


def keyword_words(command: str, what: object, keywords: Mapping[str, Any]) -> list[str]:
    """A command that compiles takes dims and options as compile() does."""
    if "dim" in _core.flags_of(command):
        return Choices.of(what, flags_of(command), keywords).words()
    return words_of(command, flags_of(command), keywords)


def command(
    name: str,
    /,
    *operands: Program | Path,
    machine: Machine | Path | None = None,
    to: Path | None = None,
    check: bool = True,
    **flags: Any,
) -> Report:
    """Runs any command of `tpusim`, with its flags as keywords and `to` as its -o.

        command("noc", mesh=(8, 8), traffic="uniform", rate=0.2).latency

    A failed check raises CheckFailed, unless `check` is false.
    """
    with Job(name, machine) as job:
        job.words += keyword_words(name, operands[0] if operands else None, flags)
        job.words += flag_words("output", to, "PATH")
        return job.checked(job.run(Report, operands), check)
