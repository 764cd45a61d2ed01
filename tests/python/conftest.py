"""The tests import the package from python/. $SNNC is the compiler."""

import os
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]

sys.path.insert(0, str(ROOT / "python"))
os.environ["PYTHONPATH"] = str(ROOT / "python")
os.environ["SNNC"] = str(Path(os.environ.get("SNNC", ROOT / "build" / "snnc")).resolve())
os.environ.setdefault("SNNC_CACHE", str(ROOT / "build" / "cache" / "snnc"))
# There may be more threads than cores, and one that spins would hold up the one it waits for.
os.environ["OMP_WAIT_POLICY"] = "passive"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
