"""How the package finds the compiler."""

import subprocess

import pytest

from snnc.errors import ToolchainError
from snnc.program import find_program


def test_the_program_runs() -> None:
    assert subprocess.check_output([find_program(), "--version"], text=True).startswith("snnc ")


def test_a_missing_program_is_named(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("SNNC", "absent/snnc")
    with pytest.raises(ToolchainError, match="absent/snnc"):
        find_program()
