#!/usr/bin/env python3
"""Runs sparse coding, Spike-by-Spike layers and delayed STDP through snnc.

IN holds params.json and the input arrays, as fixtures/ does. Each expected array is written to OUT under its own name.
This script only writes models and moves axes; all arithmetic is in generated code.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

Arrays = dict[str, np.ndarray]
Params = dict[str, Any]
Load = Callable[[str], np.ndarray]

PIXEL = "instance, coord[0], coord[1], coord[2]"


@dataclass
class Case:
    """A model whose step is 1 ms, its data by name, and how its recordings become the expected arrays."""

    name: str
    model: str
    collect: Callable[[Load], Arrays]
    data: Arrays = field(default_factory=dict)


def layer_settings(case: Params) -> tuple[str, str]:
    """The neuron and its settings. It rests in the first step, in which it only sends its first activity."""
    first_dt = case["adaptive"]["base_min"] if "adaptive" in case else case["dt"]
    settings = f"start = 1 ms; time_step = {first_dt} * ms; tau = {case['tau']} * ms; theta = {case['theta']}"
    settings += f"; vertices = {case['vertices']}; slopes = {case['slopes']}"
    if case["rule"] == "ista":
        return "ISTA", settings
    settings += f"; self_interact = {float(case['self_interact'])}"
    if "momentum" in case:
        return "MomentumLCA", f"{settings}; momentum = {case['momentum']}"
    return "LCA", settings


def sparse_coding(name: str, case: Params, image: np.ndarray, patches: np.ndarray, synapse: str) -> Case:
    batch, height, width, colours = image.shape
    features, *kernel = patches.shape[-4:-1]
    stride, steps = case["stride"], case["steps"]
    rule = f"kernel = {kernel}, stride = {stride}, padding = {[(side - stride) // 2 for side in kernel]}"
    rule += "" if patches.ndim == 4 else ", share = false"
    neuron, settings = layer_settings(case)
    # Iteration n is step n. The step after the last is there to form the last reconstruction.
    model = f"""
model {{ dt = 1 ms; duration = {steps + 2} ms; batch = {batch} }}
population residual: Residual[{height}, {width}, {colours}] {{ signal = image[{PIXEL}] }}
population code: {neuron}[{height // stride}, {width // stride}, {features}] {{ phase = 1; {settings} }}
projection drive: residual -> code.excitation via Rate {{ connect conv2d({rule}); w = forward }}
projection rebuild: code -> residual.inhibition via {synapse} {{ connect conv2d_transpose({rule}); w = backward }}
update cost: SparseEnergy every 1 ms from 2 ms {{
    a = code.a; residual = residual.a; theta = {case["theta"]}; knee = {case.get("knee", "inf")}
}}
record code.v at {steps + 1} ms as v
record code.a at {steps + 1} ms as a
record residual.inhibition at {steps + 1} ms as recon
record cost.energy every 1 ms from 2 ms as energy
"""
    if control := case.get("adaptive"):
        model += f"""
update control: AdaptiveTimeStep every 1 ms from 2 ms {{
    time_step = code.time_step; energy = cost.energy
    base_min = {control["base_min"]} * ms; base_max = {control["base_max"]} * ms
    tau_factor = {control["tau_factor"]}; growth = {control["growth"]}
}}
record code.time_step every 1 ms from 1 ms until {steps} ms as dt
"""

    def collect(load: Load) -> Arrays:
        arrays = {f"{name}_{key}": load(key)[0] for key in ("v", "a", "recon")}
        return arrays | {f"{name}_{key}": load(key) for key in (["energy", "dt"] if control else ["energy"])}

    data = {"image": image, "forward": np.moveaxis(patches, -4, -1), "backward": np.moveaxis(patches, -4, -2)}
    return Case(name, model, collect, data)


def transfer(case: Params, v: np.ndarray) -> Case:
    model = f"""
model {{ dt = 1 ms; duration = 2 ms }}
neuron Probe {{ var v; var a = 0; on step {{ a = piecewise_linear(v, {case["vertices"]}, {case["slopes"]}) }} }}
population probe: Probe[{v.size}] {{ v = potentials }}
record probe.a at end as a
"""
    return Case("transfer", model, lambda load: {"transfer_a": load("a").reshape(v.shape)}, {"potentials": v})


def spike_drawing(name: str, source: str, shape: tuple[int, ...], kernel: list[int], stride: int, window: int) -> str:
    """Fills NAME_spikes, of this shape, from the h of the source and the data NAME_u."""
    height, width, count = shape
    return f"""
population {name}_windows: SbSWindow[{height}, {width}, {window}]
population {name}_spikes: SbSSpike[{height}, {width}, {count}]
update {name}_unfold: SbSUnfold at 1 ms {{
    cdf = {name}_windows.cdf; input = {source}.h; kernel = {kernel}; stride = {stride}
}}
update {name}_draw: SbSDraw at 1 ms {{ index = {name}_spikes.index; cdf = {name}_windows.cdf; u = {name}_u }}
record {name}_spikes.index at end as {name}_spikes
"""


def channels_last(array: np.ndarray) -> np.ndarray:
    return np.moveaxis(array, 1, -1)


def spike_by_spike(layers: Params, given: Load) -> Case:
    data = {"pixels": channels_last(given("sbs_image"))}
    batch, *shape = data["pixels"].shape
    model = f"""
model {{ dt = 1 ms; duration = 1 ms; batch = {batch} }}
population image: SbS{shape} {{ h = pixels[{PIXEL}] }}
"""
    source = "image"
    for name, layer in layers.items():
        arrays = ["eps_t", "eps_xy"] if layer["eps_xy"] else ["eps_t"]
        data |= {f"{name}_{key}": given(f"{name}_{key}") for key in ["w", *arrays]}
        u = data[f"{name}_u"] = channels_last(given(f"{name}_u"))
        window, neurons = data[f"{name}_w"].shape
        model += spike_drawing(name, source, u.shape[1:], layer["kernel"], layer["stride"], window)
        model += f"""
population {name}: SbS[{u.shape[1]}, {u.shape[2]}, {neurons}]
population {name}_weights: SbSWeight[{window}, {neurons}] {{ w = {name}_w }}
update {name}_infer: SbSInfer at 1 ms {{
    h = {name}.h; spikes = {name}_spikes.index; w = {name}_weights.w; forget = {layer["forget"]}
    {"; ".join(f"{key} = {name}_{key}" for key in arrays)}
}}
record {name}.h at end as {name}_h
"""
        source = name

    def collect(load: Load) -> Arrays:
        names = [f"{name}_{key}" for name in layers for key in ("spikes", "h")]
        return {name: np.moveaxis(load(name)[0], -1, 1) for name in names}

    return Case("sbs", model, collect, data)


def ties(p: np.ndarray, u: np.ndarray) -> Case:
    model = f"""
model {{ dt = 1 ms; duration = 1 ms }}
population image: SbS[1, 1, {p.size}] {{ h = p }}
""" + spike_drawing("tie", "image", (1, 1, u.size), [1, 1], 1, p.size)
    data = {"p": p, "tie_u": u.reshape(1, 1, 1, -1)}
    return Case("sbs_tie", model, lambda load: {"sbs_tie_spikes": load("tie_spikes").ravel()}, data)


def delayed_stdp(name: str, case: Params, given: Load) -> Case:
    data = {f"given_{key}": given(f"{name}_{key}") for key in ("src", "dst", "delay", "w0")}
    for side in ("pre", "post"):
        data[f"{side}_steps"], data[f"{side}_ids"] = given(f"{name}_{side}").T
    steps = case["steps"]
    plain = "; ".join(f"{key} = {float(case[key])}" for key in ("d_apre", "d_apost", "w_min", "w_max"))
    # A spike of step n is stamped n + 1, and what it delivers shows in the sample at that time.
    model = f"""
model {{ dt = 1 ms; duration = {steps + 1} ms }}
neuron Listener {{
    param ids: array
    param times: array
    input excitation
    input inhibition
    spike when listed(ids, times)
}}
population sources: SpikeSource[{case["n_pre"]}] {{ ids = pre_ids; times = (pre_steps + 1) * ms }}
population targets: Listener[{case["n_post"]}] {{ ids = post_ids; times = (post_steps + 1) * ms }}
projection plastic: sources -> targets via DelayedSTDP {{
    connect list(given_src, given_dst)
    delay = given_delay * ms; w = given_w0; last = 1
    tau_pre = {case["tau_pre"]} * ms; tau_post = {case["tau_post"]} * ms; {plain}
}}
record targets.excitation every 1 ms from 1 ms as exc
record targets.inhibition every 1 ms from 1 ms as inh
"""
    members = ("w", "apre", "apost", "last")
    model += "".join(f"record plastic.{key} at {steps} ms as {key}\n" for key in members)

    def collect(load: Load) -> Arrays:
        ranks = np.argsort(np.lexsort((data["given_dst"], data["given_src"])))
        arrays = {f"{name}_{key}": load(key)[0][ranks] for key in members}
        arrays[f"{name}_last"] -= 1
        return arrays | {f"{name}_{key}": load(key) for key in ("exc", "inh")}

    return Case(name, model, collect, data)


def read_cases(folder: Path, synapse: str) -> Iterator[Case]:
    params = json.loads((folder / "params.json").read_text())

    def given(name: str) -> np.ndarray:
        return np.load(folder / f"{name}.npy")

    for name, case in params.get("lca", {}).get("cases", {}).items():
        yield sparse_coding(name, case, given("lca_image"), given(f"lca_{case['dictionary']}"), synapse)
    if "transfer" in params:
        yield transfer(params["transfer"], given("transfer_v"))
    if params.get("sbs", {}).get("layers"):
        yield spike_by_spike(params["sbs"]["layers"], given)
    if "tie_p" in params.get("sbs", {}):
        yield ties(given("sbs_tie_p"), given("sbs_tie_u"))
    for name, case in params.get("stdp", {}).items():
        yield delayed_stdp(name, case, given)


def simulate(case: Case, snnc: Path, backend: str) -> Arrays:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for name, array in case.data.items():
            np.save(folder / f"{name}.npy", array)
        (folder / "case.snn").write_text("".join(f'data {name} = "{name}.npy"\n' for name in case.data) + case.model)
        command = [str(snnc), "run", "case.snn", "--backend", backend, "-o", "out", "--quiet"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if done.returncode != 0:
            raise RuntimeError(f"{case.name}: {' '.join(command)} failed:\n{done.stdout}{done.stderr}")
        return case.collect(lambda name: np.load(folder / "out" / f"{name}.npy"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--snnc", type=Path, required=True)
    parser.add_argument("--backend", choices=["cpu", "cuda", "opencl"], default="cpu")
    parser.add_argument("--dense", action="store_true", help="reconstruct from all units, not from the active ones")
    parser.add_argument("--case", action="append", help="run only this case; it may be repeated")
    parser.add_argument("source", type=Path, metavar="IN")
    parser.add_argument("output", type=Path, metavar="OUT")
    options = parser.parse_args()
    try:
        cases = read_cases(options.source, "Rate" if options.dense else "SparseRate")
        chosen = [case for case in cases if not options.case or case.name in options.case]
        if unknown := set(options.case or []) - {case.name for case in chosen}:
            parser.error(f"there is no case {min(unknown)}")
        options.output.mkdir(parents=True, exist_ok=True)
        with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
            for arrays in pool.map(lambda case: simulate(case, options.snnc.resolve(), options.backend), chosen):
                for name, array in arrays.items():
                    kind = np.int32 if array.dtype.kind == "i" else np.float64
                    np.save(options.output / f"{name}.npy", np.ascontiguousarray(array, kind))
    except (OSError, RuntimeError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
