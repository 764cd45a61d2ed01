"""Imports the packages that only some features need."""

import importlib
from typing import Any

from .errors import Error


def require(module: str, extra: str) -> Any:
    package = module.partition(".")[0]
    try:
        importlib.import_module(package)
    except ModuleNotFoundError as error:
        raise Error(
            f"this needs '{package}', snnc's extra '{extra}'; install it with: pip install {package}"
        ) from error
    return importlib.import_module(module)
