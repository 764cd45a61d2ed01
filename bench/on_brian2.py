"""cuba and cobahh in Brian 2's C++ standalone mode."""

from pathlib import Path
from time import perf_counter
from typing import Any

import brian2
import numpy as np
from brian2 import ms

from jobs import Job, Measurement
from worker import Measure

DT_MS = 0.1
COMPILER_FLAGS = ["-w", "-O3", "-ffast-math", "-march=native", "-std=c++11"]  # its own, less -fno-finite-math-only

CUBA = """
dv/dt = (ge + gi - (v + 49*mV)) / (20*ms) : volt (unless refractory)
dge/dt = -ge / (5*ms) : volt
dgi/dt = -gi / (10*ms) : volt
"""

# Without exprel this runs twice as fast, but then needs double precision to stay clear of 0 / 0.
COBAHH = """
dv/dt = (10*nS * (-60*mV - v) + 20*usiemens * m*m*m*h * (50*mV - v) + 6*usiemens * k*k*k*k * (-90*mV - v)
         - ge * v + gi * (-80*mV - v)) / (200*pF) : volt
dm/dt = (0.32 * (13 - u) / (exp((13 - u) / 4) - 1) * (1 - m) - 0.28 * (u - 40) / (exp((u - 40) / 5) - 1) * m) / ms : 1
dh/dt = (0.128 * exp((17 - u) / 18) * (1 - h) - 4 / (1 + exp((40 - u) / 5)) * h) / ms : 1
dk/dt = (0.032 * (15 - u) / (exp((15 - u) / 5) - 1) * (1 - k) - 0.5 * exp((10 - u) / 40) * k) / ms : 1
dge/dt = -ge / (5*ms) : siemens
dgi/dt = -gi / (10*ms) : siemens
u = (v + 63*mV) / mV : 1
"""


def connect(cells: Any, on_excitation: str, on_inhibition: str) -> list[Any]:
    excitatory = 4 * len(cells) // 5
    projections = []
    for source, on_pre in ((cells[:excitatory], on_excitation), (cells[excitatory:], on_inhibition)):
        projections.append(brian2.Synapses(source, cells, on_pre=on_pre, delay=DT_MS * ms))
        projections[-1].connect(p=80 / len(cells))
    return projections


def cuba(size: int) -> tuple[Any, list[Any]]:
    cells = brian2.NeuronGroup(size, CUBA, "exact", threshold="v > -50*mV", reset="v = -60*mV", refractory=5 * ms)
    cells.v = "-60*mV + 10*mV * rand()"
    return cells, connect(cells, "ge += 1.62*mV", "gi -= 9*mV")


def cobahh(size: int) -> tuple[Any, list[Any]]:
    cells = brian2.NeuronGroup(size, COBAHH, "exponential_euler", threshold="v > -20*mV", refractory=3 * ms)
    cells.v = "-65*mV + 5*mV * randn()"
    cells.ge = "clip(40 + 15 * randn(), 0, inf) * nS"
    cells.gi = "clip(200 + 120 * randn(), 0, inf) * nS"
    return cells, connect(cells, "ge += 6*nS", "gi += 67*nS")


def measure(job: Job, monitor: Any) -> Measurement:
    start = perf_counter()
    brian2.device.run(with_output=False)
    whole_seconds = perf_counter() - start
    simulate_seconds = brian2.device._last_run_time  # the program's own clock, around its loop of steps
    return Measurement(
        version=brian2.__version__,
        steps=round(job.duration_ms / DT_MS),
        construct_seconds=whole_seconds - simulate_seconds,  # includes writing the results, which has no clock
        simulate_seconds=simulate_seconds,
        rates_hz={"cells": job.rate_hz(int(monitor.num_spikes), len(monitor.source))},
    )


def prepare(job: Job, folder: Path) -> Measure:
    brian2.set_device("cpp_standalone", build_on_run=False)
    brian2.prefs.core.default_float_dtype = np.float32 if job.model == "cuba" else np.float64
    brian2.prefs.codegen.cpp.extra_compile_args_gcc = COMPILER_FLAGS
    brian2.prefs.devices.cpp_standalone.openmp_threads = job.threads if job.threads > 1 else 0  # 0: no OpenMP at all
    brian2.defaultclock.dt = DT_MS * ms
    brian2.seed(job.seed)
    cells, projections = {"cuba": cuba, "cobahh": cobahh}[job.model](job.constants.get("n", 4000))
    monitor = brian2.SpikeMonitor(cells)
    network = brian2.Network(cells, projections, monitor)
    network.run(job.duration_ms * ms, namespace={})
    brian2.device.build(directory=str(folder / "project"), run=False)
    return lambda: measure(job, monitor)
