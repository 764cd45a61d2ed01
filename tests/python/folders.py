"""Makes and reads output folders as a user does, by commands."""

import os
import subprocess
import sys
from pathlib import Path

import snnc


def run_model(model: Path, *options: str | Path) -> snnc.Run:
    folder = model.with_name("out")
    subprocess.run([os.environ["SNNC"], "run", model, "--backend", "cpu", "-q", "-o", folder, *options], check=True)
    return snnc.load(folder)


def command(*words: str | Path, status: int = 0) -> str:
    """Runs `python -m snnc`, and returns its messages."""
    result = subprocess.run([sys.executable, "-m", "snnc", *words], capture_output=True, text=True)
    assert result.returncode == status and "Traceback" not in result.stderr, result.stderr
    return result.stderr
