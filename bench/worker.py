"""Runs a job in a process of its own, so that a simulator that crashes or hangs costs one row of the table.

The process compiles its model, says so, and waits: many can compile at once, and then be timed one at a time.
"""

from __future__ import annotations

import contextlib
import importlib
import json
import os
import select
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from time import perf_counter
from typing import Any

from jobs import Job, Measurement, Result

# What `prepare(job, folder)` returns in each on_*.py. Every call constructs the network anew and simulates it.
Measure = Callable[[], Measurement]

LOG_LINES_SHOWN = 12


class Worker:
    """The benchmark's side of the exchange. It sets `result.failure` instead of raising."""

    def __init__(self, job: Job, folder: Path, timeout_seconds: float) -> None:
        self.result = Result(job)
        self.folder = folder
        self.timeout_seconds = timeout_seconds
        folder.mkdir()
        with open(folder / "log", "w") as log:
            self.process = subprocess.Popen(
                [sys.executable, __file__, json.dumps(asdict(job)), str(folder)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                bufsize=0,
                env=thread_settings(job) | dict(os.environ),
                start_new_session=True,  # so that stop() reaches its compilers and simulators too
            )

    def compile(self) -> None:
        self.result.compile_seconds = self.ask() or 0.0

    def measure(self) -> None:
        if not self.result.failure:
            self.result.measurements = [Measurement(**fields) for fields in self.ask() or []]
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def stop(self) -> None:
        if self.process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def ask(self) -> Any:
        """Lets the process take its next turn, and returns its answer, or None."""
        assert self.process.stdin and self.process.stdout
        with contextlib.suppress(BrokenPipeError):
            self.process.stdin.write(b"\n")
        has_answered = select.select([self.process.stdout], [], [], self.timeout_seconds)[0]
        if has_answered and (line := self.process.stdout.readline()):
            return json.loads(line)
        cause = f"status {self.process.wait()}" if has_answered else f"no answer in {self.timeout_seconds:g} s"
        self.stop()
        log = (self.folder / "log").read_text(errors="replace").splitlines()
        self.result.failure = "\n".join([cause, *log[-LOG_LINES_SHOWN:]])
        return None


def thread_settings(job: Job) -> dict[str, str]:
    """The same for every simulator. Idle BLAS threads of numpy would take cores from it."""
    pinned = {"OMP_PROC_BIND": "true", "OMP_WAIT_POLICY": "active"} if job.threads > 1 else {}
    return pinned | {"OPENBLAS_NUM_THREADS": "1"}


def serve(job: Job, folder: Path) -> None:
    # Simulators and their compilers use the standard streams, so the exchange moves off them.
    turns, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    if not turns.readline():
        return
    module = importlib.import_module(f"on_{job.simulator}")
    start = perf_counter()
    measure: Measure = module.prepare(job, folder)
    print(json.dumps(perf_counter() - start), file=answers)
    if turns.readline():
        print(json.dumps([asdict(measure()) for _ in range(job.repeats)]), file=answers)


if __name__ == "__main__":
    try:
        serve(Job(**json.loads(sys.argv[1])), Path(sys.argv[2]))
    except subprocess.CalledProcessError as error:
        sys.exit(str(error))  # a traceback would push the program's own message out of sight
