"""The exceptions and warnings of the package."""

import re
from dataclasses import dataclass

DIAGNOSTIC = re.compile(r"^(\S.*?):(\d+):(\d+): (error|warning): (.*)$", re.MULTILINE)


class Error(Exception):
    """The base of all that snnc raises."""


class ToolchainError(Error):
    """A compiler, a driver or a device is missing or does not work, or has too little memory."""


class ModelError(Error):
    """The model or its data is at fault."""


class UsageError(Error, ValueError):
    """The caller is at fault."""


class UnknownNameError(UsageError, KeyError):
    """The model has nothing of that name."""

    __str__ = Exception.__str__  # KeyError would quote the message


class ModelWarning(UserWarning):
    """What the compiler or a simulation warns of."""


@dataclass(frozen=True)
class Diagnostic:
    file: str
    line: int
    column: int
    severity: str  # "error" or "warning"
    message: str


class CompileError(ModelError):
    """Its text is all that the compiler printed."""

    @property
    def diagnostics(self) -> list[Diagnostic]:
        return [
            Diagnostic(file, int(line), int(column), severity, message)
            for file, line, column, severity, message in DIAGNOSTIC.findall(str(self))
        ]
