"""Jobs that run as the package's own `tpusim` program.

They fork workers or hand their command line to Slurm, which a process with Python's threads and
state in it cannot do safely.
"""

from __future__ import annotations

import itertools
import os
import pathlib
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from . import _core
from .errors import CheckFailed, Error, InputError, MachineFault
from .files import Path, Sources, files_at, guarded
from .flags import Choices, flag_words, flags_of, words_of
from .language.definition import Kernel
from .machine import Machine, as_machine
from .program import Program, WorkloadSource, replacements_of
from .pytorch import TorchModel
from .report import Report, StoredForms

EXECUTABLE = os.path.join(os.path.dirname(__file__), "bin", "tpusim")
_MESSAGE_PREFIX = "tpusim: "

Result = TypeVar("Result", bound=Report)
#: What stands for a command's PROGRAM.
Operand = Program | Path | WorkloadSource


class Job:
    """One run of a command, with a temporary folder for what passes to and from it.

    With `kept`, its inputs go in that folder instead, where a later run finds them.
    """

    def __init__(
        self, command: str, machine: Machine | Path | None, kept: str | None = None
    ) -> None:
        self._command = command
        self._kept = kept
        self._failure: str | None = None
        self._sources: Sources = frozenset()
        self._outputs: list[Path] = []
        self.words: list[str] = []
        if machine is not None:
            self.add_machine(as_machine(machine))

    def __enter__(self) -> Job:
        self._folder = tempfile.TemporaryDirectory(prefix="tpusim-")
        return self

    def __exit__(self, *exception: object) -> None:
        self._folder.cleanup()

    def path(self, name: str) -> str:
        """A new file's. Reports show only its name."""
        return next(path for path in _paths(self._folder.name, name) if not os.path.exists(path))

    def file(self, name: str, content: bytes, suffix: str = "") -> str:
        for path in _paths(self._kept or self._folder.name, name, suffix):
            if not os.path.exists(path):
                os.makedirs(os.path.dirname(path), exist_ok=True)
                _core.write_file(path, content)
                break
            if self._kept and pathlib.Path(path).read_bytes() == content:
                break
        return path

    def shown(self, text: str) -> str:
        """As reports have it, without the temporary folder."""
        return text.replace(self._folder.name + os.sep, "")

    def operand(self, what: Any) -> str:
        """The name of a file for what is only in memory, or else the name as it is."""
        if isinstance(what, (Program, Machine)):
            self._sources |= what._sources
        if isinstance(what, Program):
            return self.file(what.name, bytes(what))
        if isinstance(what, Machine):
            return self.file(what.name, what._as_config(), ".yaml")
        if isinstance(what, TorchModel) and self._kept:
            return self.file(pathlib.Path(what).stem, bytes(what), ".onnx")
        if isinstance(what, Kernel):
            return self.file(what._title, what.text().encode(), ".tile")
        self._sources |= files_at(what)
        return str(os.fspath(what))

    def add_machine(self, machine: Machine, *flags: str) -> None:
        self._sources |= machine._sources
        self.words += machine._words(*flags)

    def add_output(self, path: Path | None) -> None:
        """The command's -o."""
        if path is not None:
            self._outputs.append(path)
            self.words += flag_words("output", path, "PATH")

    def choices(self, what: Any, keywords: Mapping[str, Any]) -> tuple[Any, Choices]:
        """Sorts keywords as compile() does. A kernel of the user's takes its parameters."""
        keywords = dict(keywords)
        flags = flags_of(self._command)
        if isinstance(what, Kernel):
            what = what._taking(keywords)
        if keywords.get("replace") is not None:
            if "replace" not in flags:
                raise TypeError(f"{self._command}() has no keyword 'replace'; compile() has")
            keywords["replace"] = self.replacements(keywords["replace"])
        return what, Choices.of(what, flags, keywords)

    def replacements(self, given: Any) -> list[str]:
        """Each as OP=FILE."""
        return [f"{calls}={self.operand(by)}" for calls, by in replacements_of(given).items()]

    def add_keywords(self, what: Any, keywords: Mapping[str, Any]) -> Any:
        """Returns `what`, with those that are its own parameters."""
        flags = flags_of(self._command)
        for name, value in keywords.items():
            if value is not None and flags.get(name) == "PATH":
                self._outputs.append(value)
            elif value is not None and flags.get(name) == "CSV":
                self._sources |= files_at(value)
        if "dim" not in _core.flags_of(self._command):
            self.words += words_of(self._command, flags, keywords)
            return what
        what, choices = self.choices(what, keywords)
        self.words += choices.words()
        return what

    def run(self, kind: type[Result], operands: Iterable[Operand] = ()) -> Result:
        """A failed check is left for checked()."""
        words = [*self.words, "--", *(self.operand(what) for what in operands)]
        # The command guards what it reads, but does not know what a Program was made from.
        for output in self._outputs:
            guarded(lambda: _core.require_unread(output), self._sources)
        known = _core.flags_of(self._command)
        files = {form: self.path(f"report.{form}") for form in ("json", "html") if form in known}
        printed = self.path("report.txt")
        status = self._execute([*(f"--{form}={to}" for form, to in files.items()), *words], printed)
        if status not in (0, 1):
            raise self._error(status)
        forms = {form: self._read(path) for form, path in files.items() if os.path.exists(path)}
        stored = StoredForms(forms.get("json", "{}"), self._read_tables(printed), forms.get("html"))
        return kind(stored, self._sources)

    def checked(self, result: Result, check: bool = True) -> Result:
        if check and self._failure is not None:
            raise CheckFailed(self._failure, result)
        return result

    def _execute(self, words: list[str], printed: str) -> int:
        """Passes its messages on as they come, but for those that may say why it failed."""
        held: list[str] = []
        with open(printed, "wb") as output, subprocess.Popen(
            [EXECUTABLE, self._command, *words],
            stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.PIPE,
        ) as child:
            try:
                for line in map(self._text, child.stderr or ()):
                    if held or line.startswith(_MESSAGE_PREFIX):
                        held.append(line)
                    else:
                        sys.stderr.write(line)
            except BaseException:
                # A notebook's interrupt reaches only this process. The workers end with the child.
                child.terminate()
                child.wait()
                raise
        if child.returncode == 0:
            sys.stderr.write("".join(held))
        else:
            self._failure = "".join(line.removeprefix(_MESSAGE_PREFIX) for line in held).strip()
        return child.returncode

    def _error(self, status: int) -> BaseException:
        if status == 2:
            return InputError(self._failure)
        if status == 3:
            return MachineFault(self._failure)
        if status in (130, -2):
            return KeyboardInterrupt()
        if status > 0:
            return Error(f"tpusim {self._command} ended with status {status}")
        return Error(f"tpusim {self._command} died of signal {-status}; memory may have run out")

    def _text(self, written: bytes) -> str:
        return self.shown(written.decode(errors="replace"))

    def _read(self, path: str) -> str:
        return self._text(pathlib.Path(path).read_bytes())

    def _read_tables(self, path: str) -> str:
        """A cell keeps its width without the folder's name, so that the columns still line up."""
        folder = os.fsencode(self._folder.name + os.sep)
        cell = re.compile(rb"(?<=  )\S+(?: \S+)*")
        written = pathlib.Path(path).read_bytes()
        return self._text(cell.sub(lambda x: x[0].replace(folder, b"").rjust(len(x[0])), written))


def _paths(folder: str, name: str, suffix: str = "") -> Iterable[str]:
    """Names for a file, in the order in which to try them."""
    stem = os.path.join(folder, re.sub(r"[^\w .=-]", "_", name).strip(". ")[:100] or "program")
    yield stem + suffix
    yield from (f"{stem} {copy}{suffix}" for copy in itertools.count(2))


def command(
    name: str,
    /,
    *operands: Operand,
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
        first = job.add_keywords(operands[0] if operands else None, flags)
        job.add_output(to)
        return job.checked(job.run(Report, [first, *operands[1:]] if operands else []), check)
