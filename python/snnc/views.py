"""Arrays in a simulation's own memory, for other libraries to use without a copy. They keep that memory alive."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .library import Handle


class Memory:
    def __init__(self, owner: Handle, address: int, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self._owner = owner
        self.shape, self.dtype = shape, dtype
        self._interface = {
            "version": 3,
            "data": (address, False),
            "shape": shape,
            "typestr": dtype.str,
            "strides": None,
        }


class HostMemory(Memory):
    @property
    def __array_interface__(self) -> dict[str, Any]:
        return self._interface

    def as_array(self) -> NDArray[Any]:
        return np.asarray(self)


class CudaArray(Memory):
    """For `torch.as_tensor(array, device="cuda")`, `cupy.asarray(array)` and their like."""

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return {**self._interface, "data": self._interface["data"] if all(self.shape) else (0, False)}
