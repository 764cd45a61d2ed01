"""Writes the data files of digits.snn, from the handwritten digits that scikit-learn ships.

They are from "Optical Recognition of Handwritten Digits", by E. Alpaydin and C. Kaynak (1998), in the UCI Machine
Learning Repository.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

DARKEST = 16


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).parent, help="default: beside the model")
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    images, labels = load_digits(return_X_y=True)
    order = np.random.RandomState(0).permutation(len(labels))
    np.save(folder / "images.npy", images[order] / DARKEST)
    np.save(folder / "labels.npy", labels[order])


if __name__ == "__main__":
    main()
