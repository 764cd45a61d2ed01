"""The microcircuit on NEST."""

import math
import os
from pathlib import Path
from time import perf_counter
from typing import Any

import nest
import numpy as np

import microcircuit as circuit
from jobs import Job, Measurement
from worker import Measure

MOST_COMPACT_TARGETS = 65535  # per thread: static_synapse_hpc keeps its target in 16 bits
MOST_SYNAPSES = 2**27 - 2  # per thread and synapse model


def add_population(layer: str) -> tuple[Any, Any]:
    """Returns the cells, with their drive connected, and their recorder."""
    parameters = {
        "C_m": circuit.CAPACITANCE,
        "tau_m": circuit.TAU_MEMBRANE,
        "tau_syn_ex": circuit.TAU_SYNAPSE,
        "tau_syn_in": circuit.TAU_SYNAPSE,
        "t_ref": circuit.REFRACTORY,
        "E_L": circuit.V_REST,
        "V_reset": circuit.V_REST,
        "V_th": circuit.V_THRESHOLD,
    }
    cells = nest.Create("iaf_psc_exp", circuit.NEURONS[layer], parameters)
    cells.V_m = nest.random.normal(circuit.V_START_MEAN, circuit.V_START_SD)
    drive = nest.Create("poisson_generator", 1, {"rate": circuit.BACKGROUND_INPUTS[layer] * circuit.BACKGROUND_RATE})
    nest.Connect(drive, cells, syn_spec={"weight": circuit.PSC, "delay": circuit.DT})
    recorder = nest.Create("spike_recorder")
    nest.Connect(cells, recorder)
    return cells, recorder


def connect(projection: circuit.Projection, source: Any, target: Any, synapse_model: str) -> None:
    lowest, highest = (0.0, math.inf) if projection.weight_mean > 0 else (-math.inf, 0.0)
    weight = nest.math.redraw(nest.random.normal(projection.weight_mean, projection.weight_sd), lowest, highest)
    delay = nest.math.redraw(nest.random.normal(projection.delay_mean, projection.delay_sd), circuit.DT / 2, math.inf)
    rule = {"rule": "fixed_total_number", "N": projection.synapses}
    nest.Connect(source, target, rule, {"synapse_model": synapse_model, "weight": weight, "delay": delay})


def synapse_models(threads: int) -> dict[str, str]:
    """One for each source population: the smallest kind that can address the cells, copied if one cannot hold all."""
    is_compact = sum(circuit.NEURONS.values()) < MOST_COMPACT_TARGETS * threads
    model = "static_synapse_hpc" if is_compact else "static_synapse"
    if sum(each.synapses for each in circuit.projections()) < MOST_SYNAPSES * threads:
        return dict.fromkeys(circuit.LAYERS, model)
    copies = {layer: f"{model}_{layer}" for layer in circuit.LAYERS}
    for copy in copies.values():
        nest.CopyModel(model, copy)
    return copies


def save_spikes(path: Path, cells: Any, recorder: Any) -> None:
    """Writes them as snnc does."""
    events = recorder.events
    spikes = np.zeros(len(events["times"]), dtype=[("t", "f8"), ("id", "u4"), ("instance", "u4")])
    spikes["t"] = events["times"]
    spikes["id"] = np.asarray(events["senders"]) - cells[0].global_id
    path.parent.mkdir(parents=True, exist_ok=True)
    np.save(path, np.sort(spikes, order=["t", "id"]))


def measure(job: Job) -> Measurement:
    nest.ResetKernel()
    nest.set(resolution=circuit.DT, local_num_threads=job.threads, rng_seed=job.seed)
    models = synapse_models(job.threads)

    start = perf_counter()
    populations = {layer: add_population(layer) for layer in circuit.LAYERS}
    for each in circuit.projections():
        connect(each, populations[each.source][0], populations[each.target][0], models[each.source])
    nest.Prepare()  # sorts the synapses, which is part of construction
    constructed, cpu_before = perf_counter(), os.times()
    nest.Run(job.duration_ms)
    simulated, cpu_after = perf_counter(), os.times()
    nest.Cleanup()

    rates = {}
    for layer, (cells, recorder) in populations.items():
        name = circuit.population_name(layer)
        rates[name] = job.rate_hz(recorder.n_events, len(cells))
        if job.spike_folder:
            save_spikes(Path(job.spike_folder, f"{name}.spike.npy"), cells, recorder)
    return Measurement(
        version=nest.__version__,
        steps=round(job.duration_ms / circuit.DT),
        construct_seconds=constructed - start,
        simulate_seconds=simulated - constructed,
        rates_hz=rates,
        details={"simulate_cpu_seconds": cpu_after.user - cpu_before.user},
    )


def prepare(job: Job, folder: Path) -> Measure:
    return lambda: measure(job)
