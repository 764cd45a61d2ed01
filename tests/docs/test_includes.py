"""No include runs upwards in the table of folders in docs/architecture.md."""

import fnmatch
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TABLE = (ROOT / "docs/architecture.md").read_text("utf-8").partition("| folder | holds |")[2].partition("\n\n")[0]
ROWS = [re.findall(r"`(.*?)`", cell) for cell in re.findall(r"^\| (`.*?) \|", TABLE, re.MULTILINE)]
INCLUDES = {
    str(path.relative_to(ROOT)): re.findall(r'^\s*#\s*include "(.*)"', path.read_text("utf-8"), re.MULTILINE)
    for top in {pattern.split("/")[0] for row in ROWS for pattern in row}
    for path in (ROOT / top).rglob("*")
    if path.suffix in {".c", ".h", ".y", ".l"}
}


def row_of(name):
    """The first row that matches, so a subfolder may stand above its parent."""
    for number, row in enumerate(ROWS):
        if any(fnmatch.fnmatch(name, pattern + "*") for pattern in row):
            return number
    raise AssertionError(f"{name} is in no row of the table")


def reached_from(*folders):
    reached = [name for name in INCLUDES if name.startswith(folders)]
    for name in reached:
        reached += [header for header in INCLUDES.get(name, []) if header not in reached]
    return reached


def test_no_include_runs_upwards():
    edges = [(name, header) for name, headers in INCLUDES.items() for header in headers]
    upwards = [f"{name} includes {header}" for name, header in edges if row_of(header) > row_of(name)]
    assert edges and not upwards, "\n".join(upwards)


def test_the_runtime_includes_nothing_of_the_compiler():
    assert {name.split("/")[0] for name in reached_from("runtime/")} == {"runtime"}


def test_no_backend_sees_the_model():
    reached = reached_from("backend_cpu/", "backend_simt/")
    assert "compiler/ir/kernel.h" in reached and "compiler/model.h" not in reached
