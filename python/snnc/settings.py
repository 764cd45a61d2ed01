"""Turns Python's values into params, data and arrays, and refuses what would not arrive as it was given."""

import ctypes
import numbers
import os
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import UsageError
from .library import Data, Handle, Setting

ParamValue = float | int | bool | str
DataValue = Any  # an array, a table of columns, a sparse matrix, or the path of a file


def whole_number(what: str, value: Any, bits: int) -> int:
    if not isinstance(value, numbers.Integral) or not 0 <= int(value) < 1 << bits:
        raise UsageError(f"{what} must be a whole number from 0 to {(1 << bits) - 1}, not {value!r}")
    return int(value)


def is_sparse(value: Any) -> bool:
    return "scipy.sparse" in sys.modules and bool(sys.modules["scipy.sparse"].issparse(value))


def convert(what: str, values: Any, dtype: Any, may_round: bool = False) -> NDArray[Any]:
    given = np.asarray(values)
    if given.dtype.kind not in "biuf":
        raise UsageError(f"{what} must hold real numbers, not {given.dtype}")
    if given.dtype == dtype:
        return np.asarray(given, order="C")
    with np.errstate(invalid="ignore", over="ignore"):
        converted = given.astype(dtype, order="C")
        is_lost = (converted.astype(given.dtype) != given) | ((converted < 0) != (given < 0))
    if may_round or given.dtype.kind == converted.dtype.kind == "f":
        is_lost = np.isinf(converted) & ~np.isinf(given)
    if is_lost.any():
        raise UsageError(f"{what} is of type {converted.dtype}, which cannot hold {given[is_lost].flat[0]}")
    return converted


def make_setting(name: str, value: ParamValue) -> Setting:
    if isinstance(value, str):
        return Setting(name.encode(), value.encode())
    number = np.asarray(value)
    if number.ndim > 0 or number.dtype.kind not in "biuf":
        raise UsageError(f"param '{name}' takes one number, or a text such as '0.5 nA', not {value!r}")
    if number.dtype.kind in "iu" and abs(int(number)) > 2**53:
        return Setting(name.encode(), str(int(number)).encode())
    return Setting(name.encode(), None, float(number))


def set_params(handle: Handle, params: Mapping[str, ParamValue]) -> None:
    settings = [make_setting(name, value) for name, value in params.items()]
    handle.call("set_parameters", (Setting * len(settings))(*settings), len(settings))


def split_columns(value: DataValue) -> dict[str | None, Any]:
    """None stands for the whole."""
    if is_sparse(value):
        matrix = value.tocoo()
        return {"pre": matrix.row, "post": matrix.col, "weight": matrix.data}
    if isinstance(value, Mapping):
        return dict(value)
    names = value.columns if hasattr(value, "columns") else getattr(getattr(value, "dtype", None), "names", None)
    if names is None:
        return {None: value}
    return {str(name): value[name] for name in names if np.asarray(value[name]).dtype.kind in "biuf"}


def set_data(handle: Handle, name: str, value: DataValue) -> None:
    if isinstance(value, str | os.PathLike):
        handle.call("set_data_file", name.encode(), os.fsencode(value))
        return
    arrays = {column: convert(f"data '{name}'", values, np.float64) for column, values in split_columns(value).items()}
    columns = [
        Data(column.encode() if column else None, array.ctypes.data, array.ndim, shape_of(array))
        for column, array in arrays.items()
    ]
    handle.call("set_data", name.encode(), (Data * len(columns))(*columns), len(columns))


def shape_of(array: NDArray[Any]) -> Any:
    return (ctypes.c_uint64 * array.ndim)(*array.shape)
