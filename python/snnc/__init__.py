"""Compiles and runs spiking neural networks. Numbers are in ms, mV, nA, nF, uS, Mohm, kHz, um and mM."""

from .errors import Error
from .results import Run, load

__all__ = [
    "Error",
    "Run",
    "load",
]
