"""Makes output folders as a user does, with the compiler and make."""

import os
import subprocess
import sys
from pathlib import Path

import snnc


def build(model: Path) -> Path:
    sources = model.with_name("gen")
    subprocess.run([os.environ["SNNC"], model, "-o", sources, "--backend", "cpu"], check=True)
    subprocess.run(["make", "-s", "-C", sources, "cpu"], check=True)
    return sources.absolute() / "sim-cpu"


def run_model(model: Path, *options: str | Path) -> snnc.Run:
    subprocess.run([build(model), "-q", "--threads", "1", "-o", model.with_name("out"), *options], check=True)
    return snnc.load(model.with_name("out"))


def command(*words: str | Path, status: int = 0) -> str:
    """Runs `python -m snnc`, and returns its messages."""
    result = subprocess.run([sys.executable, "-m", "snnc", *words], capture_output=True, text=True)
    assert result.returncode == status and "Traceback" not in result.stderr, result.stderr
    return result.stderr
