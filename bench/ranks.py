#!/usr/bin/env python3
"""Times models as one process and on MPI ranks, and checks that every layout gives the same hash.

A layout is RANKSxTHREADS. One rank is the program without MPI. Times are medians, and the memory is the peak resident
size of the largest process on this machine. The exit status is 1 if a run failed or hashes differ.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from run import ROOT, parse_duration, parse_model, positive
from tables import format_table, three_digits

HEADINGS = ["model", "ranks", "threads", "us/step", "spikes/step", "construct, s", "peak, MB", "hash"]


def parse_layout(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)x(\d+)", text)
    if not match:
        raise argparse.ArgumentTypeError(f"'{text}' is not a number of ranks and of threads, such as 4x2")
    return positive(match[1]), positive(match[2])


def build(model: tuple[Path, dict[str, int]], folder: Path, options: argparse.Namespace) -> None:
    path, constants = model
    definitions = [f"-D{name}={value}" for name, value in constants.items()]
    subprocess.run([options.snnc, path, "-o", folder / "gen", *definitions], check=True)
    for name, variables in (("alone", []), ("ranks", ["MPI=1"])):
        subprocess.run(["make", "-C", folder / "gen", options.backend, *variables], check=True, stdout=sys.stderr)
        shutil.copy(folder / "gen" / f"sim-{options.backend}", folder / "gen" / name)


def measure(folder: Path, ranks: int, threads: int, options: argparse.Namespace) -> dict[str, Any]:
    """Gives run.json, with the peak of memory added."""
    launcher = [*shlex.split(options.mpirun), "-n", str(ranks)] if ranks > 1 else []
    command = [*launcher, f"{folder}/gen/{'ranks' if launcher else 'alone'}"]
    command += ["--quiet", f"--output={folder}/out", f"--duration={options.duration}ms", f"--threads={threads}"]
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
    if status != 0:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    return {**json.loads((folder / "out" / "run.json").read_text()), "peak_bytes": 1024 * usage.ru_maxrss}


def describe(runs: list[dict[str, Any]]) -> list[str]:
    steps = runs[0]["steps"]
    figures = [
        1e6 * statistics.median(run["simulate_seconds"] for run in runs) / steps,
        sum(population["spikes"] for population in runs[0]["populations"].values()) / steps,
        statistics.median(run["construct_seconds"] for run in runs),
        max(run["peak_bytes"] for run in runs) / 1e6,
    ]
    return [*map(three_digits, figures), " ".join(sorted({run["state_hash"] for run in runs}))]


def compare_layouts(model: tuple[Path, dict[str, int]], options: argparse.Namespace) -> list[list[str]]:
    """Layouts take turns, so that a change in the machine's load falls on all of them."""
    with tempfile.TemporaryDirectory(dir=options.scratch) as scratch:
        build(model, Path(scratch), options)
        rounds = [
            [measure(Path(scratch), ranks, threads, options) for ranks, threads in options.layouts]
            for _ in range(options.repeats)
        ]
    label = " ".join([model[0].stem, *(f"{name}={value}" for name, value in model[1].items())])
    return [[label, *map(str, layout), *describe(runs)] for layout, *runs in zip(options.layouts, *rounds)]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--models", nargs="+", type=parse_model, required=True, help="such as cuba:n=8000")
    parser.add_argument("--layouts", nargs="+", type=parse_layout, default=[(1, 1), (2, 1)], help="default: 1x1 2x1")
    parser.add_argument("--backend", choices=("cpu", "cuda", "opencl"), default="cpu")
    parser.add_argument("--duration", type=parse_duration, default="1s")
    parser.add_argument("--repeats", type=positive, default=3)
    parser.add_argument("--mpirun", default="mpirun", help="what starts the ranks, with its options")
    parser.add_argument("--scratch", help="where to build; ranks on other machines must see it too")
    parser.add_argument("--snnc", default=ROOT / "build" / "snnc")
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    try:
        groups = [compare_layouts(model, options) for model in options.models]
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")
    print(format_table([HEADINGS, *(row for rows in groups for row in rows)], numeric=range(1, 7)))
    if any(len({word for row in rows for word in row[-1].split()}) > 1 for rows in groups):
        sys.exit("error: the hashes of one model differ")
    return 0


if __name__ == "__main__":
    sys.exit(main())
