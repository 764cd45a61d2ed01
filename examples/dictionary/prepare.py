"""Writes the data file of dictionary.snn: a whitened photograph.

By default it is "Chelsea" by Stefan van der Walt (CC0), which scikit-image ships.
"""

import argparse
from pathlib import Path

import numpy as np

CUTOFF = 0.25  # in cycles per pixel; above it there is mostly noise


def whiten(photo: np.ndarray) -> np.ndarray:
    """Evens out the power of the spatial frequencies, so that the lowest do not take up the whole dictionary."""
    height, width, _ = photo.shape
    frequency = np.hypot(np.fft.fftfreq(height)[:, None], np.fft.fftfreq(width))
    gain = frequency * np.exp(-((frequency / CUTOFF) ** 4))
    white = np.fft.ifft2(np.fft.fft2(photo, axes=(0, 1)) * gain[..., None], axes=(0, 1)).real
    return white / white.std()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).parent, help="default: beside the model")
    parser.add_argument("--photo", type=Path, help="another one, as a .npy file of [height, width, 3]")
    options = parser.parse_args()
    if options.photo:
        photo = np.load(options.photo)
    else:
        from skimage import data

        photo = data.chelsea()
    options.folder.mkdir(parents=True, exist_ok=True)
    np.save(options.folder / "photo.npy", whiten(photo.astype(float)))


if __name__ == "__main__":
    main()
