"""Moves aside what a new file would replace, under the names that the simulator uses too."""

import itertools
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .errors import Error


def take_free_name(path: Path, suffix: str, create: Callable[[Path], None]) -> Path:
    """`create` must refuse a name that is taken, so that two processes never get the same."""
    for number in itertools.count(1):
        aside = path.with_name(f"{path.stem}.earlier-{number}{suffix}")
        with suppress(FileExistsError):
            create(aside)
            break
    return aside


@contextmanager
def keep_earlier_file(path: str | os.PathLike[str], replace: bool, stacklevel: int) -> Iterator[None]:
    """Moves run.png to run.earlier-1.png while the new one is written, and back if that fails. A link stays."""
    if replace or not os.path.isfile(path):
        yield
        return
    target = Path(path).resolve() if os.path.islink(path) else Path(path)
    try:
        aside = target.replace(take_free_name(target, target.suffix, lambda name: name.touch(exist_ok=False)))
    except OSError as error:
        raise Error(f"cannot move the earlier {target} aside: {error.strerror}") from error
    try:
        yield
    except BaseException:
        aside.replace(target)
        raise
    warnings.warn(f"moved the earlier {target} to {aside}", stacklevel=stacklevel + 2)


def keep_earlier_model(model: Path, arrays: Path) -> None:
    """Moves a model and the folder of its arrays to model.earlier-1/, where they still belong together."""
    parts = [part for part in (model, arrays) if part.exists()]
    if not parts:
        return
    folder = take_free_name(model, "", Path.mkdir)
    for part in parts:
        part.rename(folder / part.name)
    warnings.warn(f"moved the earlier {model} and its arrays to {folder}", stacklevel=3)
