"""The arrays that a simulation gives out. numpy would drop the unit of a quantity that is written into a plain one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .units import in_unit

KEEP_THE_UNIT = (np.add, np.subtract, np.minimum, np.maximum, np.remainder)


class StateArray(np.ndarray[Any, np.dtype[Any]]):
    """Plain numbers in snnc's units. A quantity that is written into it, or into a part of it, is converted."""

    _name, _unit = "the array", ""

    def __array_finalize__(self, source: Any) -> None:
        if isinstance(source, StateArray):
            self._name, self._unit = source._name, source._unit

    def __setitem__(self, index: Any, values: Any) -> None:
        super().__setitem__(index, in_unit(self._name, values, self._unit))

    def __array_ufunc__(self, ufunc: np.ufunc, method: Any, *inputs: Any, **options: Any) -> Any:
        """Gives plain arrays, except where it works in place."""
        outputs = options.get("out", ())
        if outputs and isinstance(target := outputs[0], StateArray):
            what, unit = (target._name, target._unit) if ufunc in KEEP_THE_UNIT else (f"a factor of {target._name}", "")
            inputs = tuple(in_unit(what, each, unit) for each in inputs)
        if outputs:
            options["out"] = tuple(map(plain, outputs))
        options = {name: plain(value) for name, value in options.items()}
        result = getattr(ufunc, method)(*map(plain, inputs), **options)
        return outputs[0] if len(outputs) == 1 else result

    def __repr__(self) -> str:
        return repr(plain(self))


def plain(value: Any) -> Any:
    return value.view(np.ndarray) if isinstance(value, StateArray) else value


def state_array(values: NDArray[Any], name: str, unit: str) -> StateArray:
    array = values.view(StateArray)
    array._name, array._unit = f"'{name}'", unit
    return array
