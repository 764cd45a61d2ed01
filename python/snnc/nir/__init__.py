"""Imports graphs of the Neuromorphic Intermediate Representation as models.

`graph` reads a file, `network` turns its nodes into populations and projections, and `writer` writes those as text.
"""

import math
import os
from pathlib import Path

import numpy as np

from ..earlier import keep_earlier_model
from ..errors import Error
from ..units import in_milliseconds
from .graph import read_graph
from .network import Network
from .writer import Writer

__all__ = ["convert"]

DEFAULT_STEPS = 1000


def convert(
    graph: str | os.PathLike[str],
    model: str | os.PathLike[str],
    *,
    dt: float,
    reset: str = "zero",
    input: str | os.PathLike[str] | None = None,
    replace: bool = False,
) -> None:
    """Writes the model, and its arrays in a folder beside it. `dt` is in ms, and `reset` is "zero" or "subtract"."""
    dt = in_milliseconds("dt", dt)
    if not 0 < dt < math.inf:
        raise Error(f"dt must be above 0, not {dt:g} ms")
    if reset not in ("zero", "subtract"):
        raise Error(f"reset must be 'zero' or 'subtract', not '{reset}'")
    path = Path(model)
    if path.suffix != ".snn":
        raise Error(f"the name of a model must end in .snn, and '{path}' does not")
    network = Network(read_graph(Path(graph)), dt)
    steps = count_steps(Path(input), network.input_size) if input else DEFAULT_STEPS
    input_file = os.path.relpath(Path(input).resolve(), path.parent.resolve()) if input else "input.npy"
    writer = Writer(network, f"{path.stem}_weights", reset)
    text = writer.write_model(path.stem, Path(graph).name, input_file, steps)
    try:
        if not replace:
            keep_earlier_model(path, path.with_name(writer.folder))
        for file, array in writer.files.items():
            (path.parent / file).parent.mkdir(parents=True, exist_ok=True)
            np.save(path.parent / file, array)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise Error(f"cannot write {error.filename or path}: {error.strerror}") from error


def count_steps(path: Path, width: int) -> int:
    try:
        shape = np.lib.format.open_memmap(path, mode="r").shape
    except (OSError, ValueError) as error:
        raise Error(f"cannot read the input {path} as an NPY file: {error}") from error
    if shape[1:] != (width,):
        raise Error(f"the input {path} has the shape {list(shape)}, and this graph needs [steps, {width}]")
    return shape[0]
