"""Any model on snnc, through the commands that a user types."""

import json
import shlex
import shutil
import subprocess
from pathlib import Path

from jobs import Job, Measurement
from worker import Measure

DETAILS = ["device", "schedule", "schedule_reason", "state_hash", "synapses", "startup_seconds"]


def measure(job: Job, simulator: Path, output: Path) -> Measurement:
    command = [str(simulator), "-o", str(output), "--quiet", f"--duration={job.duration_ms}ms", f"--seed={job.seed}"]
    if job.device == "cpu":
        command.append(f"--threads={job.threads}")
    shutil.rmtree(output, ignore_errors=True)
    subprocess.run(command + shlex.split(job.sim_options), check=True)
    if job.spike_folder:
        shutil.copytree(output, job.spike_folder, dirs_exist_ok=True)
    run = json.loads((output / "run.json").read_text())
    return Measurement(
        version=subprocess.check_output([job.snnc, "--version"], text=True).split()[-1],
        steps=run["steps"],
        construct_seconds=run["construct_seconds"],
        simulate_seconds=run["simulate_seconds"],
        rates_hz={
            name: job.rate_hz(each["spikes"], each["size"] * run["batch"]) for name, each in run["populations"].items()
        },
        memory_bytes=run["memory_bytes"],
        details={key: run[key] for key in DETAILS if key in run},
    )


def prepare(job: Job, folder: Path) -> Measure:
    backend = "cuda" if job.device == "gpu" else "cpu"
    generated = folder / "gen"
    definitions = [word for name, value in job.constants.items() for word in ("-D", f"{name}={value}")]
    subprocess.run([job.snnc, job.path, "-o", generated, "--backend", backend, *definitions], check=True)
    subprocess.run(["make", "-C", generated, backend], check=True)
    return lambda: measure(job, generated / f"sim-{backend}", folder / "out")
