"""Draws what dictionary.snn has learnt, and its last crops above their reconstructions."""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np


def mosaic(pictures: np.ndarray, columns: int) -> np.ndarray:
    """Lays out [count, height, width, 3], whose values are from -1 to 1, with white between them."""
    framed = np.pad(
        np.clip(pictures, -1, 1) / 2 + 0.5, [(0, -len(pictures) % columns), (1, 1), (1, 1), (0, 0)], constant_values=1
    )
    return np.vstack([np.hstack(list(row)) for row in framed.reshape(-1, columns, *framed.shape[1:])])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the simulator's output")
    folder = parser.parse_args().folder
    dictionary, crops, rebuilt, code = (
        np.load(folder / f"{name}.npy")[0] for name in ("dictionary", "crops", "reconstructions", "code")
    )
    patches = np.moveaxis(dictionary, -1, 0)
    explained = 1 - ((crops - rebuilt) ** 2).sum() / (crops**2).sum()
    figure, (above, below) = plt.subplots(2, figsize=(9, 4.4), height_ratios=[1, 2], layout="constrained")
    above.imshow(mosaic(patches / abs(patches).max((1, 2, 3), keepdims=True), 16))
    above.set_title("The dictionary")
    below.imshow(mosaic(np.concatenate([crops, rebuilt]) / 4, len(crops)))
    below.set_title(f"Whitened crops and reconstructions: {(code != 0).mean():.1%} of units explain {explained:.0%}")
    for axes in (above, below):
        axes.set_axis_off()
    figure.savefig(folder / "dictionary.png")


if __name__ == "__main__":
    main()
