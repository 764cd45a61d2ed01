"""Follows docs/tutorial.md, block by block, and checks what its text says."""

import math
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import snnc

TUTORIAL = Path(__file__).resolve().parents[2] / "docs" / "tutorial.md"


def test_the_tutorial(monkeypatch):
    folders = [Path(os.environ["SNNC"]).parent, Path(sys.executable).parent, os.environ["PATH"]]
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, folders)))
    names = {}
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", TUTORIAL.read_text(), re.MULTILINE | re.DOTALL):
        if language == "snn":
            Path(code.split()[1]).write_text(code)
        elif language == "sh":
            subprocess.run(["sh", "-ec", code], check=True)
        else:
            exec(code, names)

    rise = math.ceil(200 * math.log(4)) / 10
    assert snnc.load("one")["cell.spike"]["t"] == pytest.approx([rise + k * (rise + 2) for k in range(6)])
    rates = [len(snnc.load(folder)["cells.spike"]) / 1000 for folder in ("weak", "strong")]
    assert rates == pytest.approx([13, 7], abs=1)
    assert (names["rhythmic"], names["steady"]) == pytest.approx((0.15, 0.05), abs=0.01)
    assert all(Path(folder, "run.png").is_file() for folder in ("one", "weak", "plastic"))
