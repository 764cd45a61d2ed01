"""An output folder of an earlier release must open whole."""

from pathlib import Path

import numpy as np

import snnc

FOLDER = Path(__file__).resolve().parents[1] / "stored" / "0105844" / "rewired-out"


def test_every_recording_opens() -> None:
    run = snnc.load(FOLDER)
    assert run.duration == 30 and sorted(run) == sorted(path.stem for path in FOLDER.glob("*.npy"))
    for name in run:
        assert np.array_equal(run[name], np.load(FOLDER / f"{name}.npy"))
    assert run.recordings["cells.v"].unit == "mV" and run.recordings["cells.v"].times.tolist() == list(range(30))
    assert len(run["cells.spike"]) == run.info["populations"]["cells"]["spikes"]
    assert run["grown.w"].shape == (1, len(run["grown.synapses"]))
