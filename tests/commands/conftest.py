"""Fixtures for the tests of the commands. $SNNC is the compiler."""

from pathlib import Path

import pytest
from commands import NETWORK, Output, build, simulate, snnc


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def generated(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("network") / "gen"
    snnc(NETWORK, "-o", folder)
    return folder


@pytest.fixture(scope="session")
def cpu(generated: Path) -> Path:
    return build(generated, "cpu")


@pytest.fixture(scope="session")
def opencl(generated: Path) -> Path:
    return build(generated, "opencl")


@pytest.fixture(scope="session")
def plain(cpu: Path, tmp_path_factory: pytest.TempPathFactory) -> Output:
    """The run whose bits all others must have."""
    return simulate(cpu, "--threads", "1", folder=tmp_path_factory.mktemp("plain"))
