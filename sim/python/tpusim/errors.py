"""One exception for each exit status of the command, with the command's message."""

from typing import Any


class Error(Exception):
    """The base of tpusim's exceptions."""


class CheckFailed(Error):
    """It ran, and a check failed: exit status 1. `result` is what the call would have returned."""

    def __init__(self, message: str, result: Any = None) -> None:
        super().__init__(message)
        self.result = result


class InputError(Error, ValueError):
    """Bad usage or input: exit status 2."""


class MachineFault(Error, RuntimeError):
    """The simulated machine faulted, hit a hazard or deadlocked: exit status 3."""
