"""Turns recordings into Neo objects."""

from typing import Any

import numpy as np

from .extras import require
from .recordings import Recording


def make_block(info: dict[str, Any], recordings: list[Recording]) -> Any:
    neo = require("neo", "neo")
    block = neo.Block(name=info["model"], **{key: info[key] for key in ("snnc_version", "backend", "seed", "dt_ms")})
    for instance in range(info["batch"]):
        segment = neo.Segment(name=f"instance {instance}", index=instance)
        block.segments.append(segment)
        for recording in recordings:
            if recording.kind == "events":
                add_trains(segment, make_trains(neo, recording, instance))
            elif recording.kind == "samples" and recording.values.size > 0:
                is_regular = len(recording.values) > 1
                signals = segment.analogsignals if is_regular else segment.irregularlysampledsignals
                signals.append(make_signal(neo, recording, instance, is_regular))
    return block


def add_trains(segment: Any, trains: list[Any]) -> None:
    """Neo's `extend` compares each train with all that it has, which takes many minutes for a large network."""
    for train in trains:
        train.segment = segment
    segment.spiketrains += type(segment.spiketrains)(items=trains)


def make_trains(neo: Any, recording: Recording, instance: int) -> list[Any]:
    """One for each neuron, the silent ones included."""
    ms = require("quantities", "neo").ms
    events = recording.events(instance)
    order = np.argsort(events["id"], kind="stable")
    times = np.split(events["t"][order], np.searchsorted(events["id"][order], recording.ids[1:]))
    start, stop = recording.info["window_ms"]
    # The window has 15 digits and the times have 17, and Neo refuses a spike that is a rounding error outside.
    start, stop = events["t"].min(initial=start) * ms, events["t"].max(initial=stop) * ms
    origin = {"recording": recording.name, "population": recording.group}
    return [
        neo.SpikeTrain(own, units=ms, t_start=start, t_stop=stop, name=f"{recording.name}[{id}]", neuron=id, **origin)
        for id, own in zip(recording.ids.tolist(), times)
    ]


def make_signal(neo: Any, recording: Recording, instance: int, is_regular: bool) -> Any:
    ms = require("quantities", "neo").ms
    values = recording.samples(instance)[:, 0]
    options = {
        "signal": values if values.dtype.kind == "f" else values.astype(float),
        "units": spell_unit(recording.unit),
        "name": recording.name,
        "group": recording.group,
        "array_annotations": {"neuron": recording.ids} if recording.is_of_neurons else {},
    }
    if not is_regular:
        return neo.IrregularlySampledSignal(times=recording.times * ms, **options)
    times = recording.info["times_ms"]
    return neo.AnalogSignal(t_start=times["start"] * ms, sampling_period=times["interval"] * ms, **options)


def spell_unit(unit: str) -> str:
    """As the package `quantities` reads it."""
    return unit.replace("Mohm", "MOhm") or "dimensionless"
