"""What a user gets from pip and from `meson install`. pip fetches from PyPI."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from snnc.program import find_program

ROOT = Path(__file__).resolve().parents[2]
CUBA = ROOT / "examples" / "cuba.snn"


def output_of(*words: str | Path) -> str:
    return subprocess.run(words, stdout=subprocess.PIPE, text=True, check=True).stdout


def commit_sources(folder: Path) -> None:
    """The working tree, which need be neither committed nor a checkout."""
    shutil.copytree(ROOT, folder, ignore=lambda parent, names: [name for name in names if is_litter(parent, name)])
    for words in ["init", "-q"], ["add", "."], ["-c", "user.name=test", "-c", "user.email=test@test", "commit", "-qm."]:
        output_of("git", "-C", folder, *words)


def is_litter(parent: str, name: str) -> bool:
    return name == "__pycache__" or (parent == str(ROOT) and name.startswith((".", "build", "gen", "out")))


@pytest.mark.slow
def test_a_wheel_from_a_git_url_runs_cuba(monkeypatch: pytest.MonkeyPatch) -> None:
    for name in "SNNC", "PYTHONPATH":
        monkeypatch.delenv(name)
    commit_sources(Path("sources"))
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    url = f"git+{Path('sources').resolve().as_uri()}"
    output_of(
        "env", "CFLAGS=-ffast-math", *pip, "wheel", "--no-deps", "--config-settings=setup-args=-Doptimization=0", url
    )
    shutil.rmtree("sources")
    (wheel,) = Path().glob("snnc-*-py3-none-linux_*.whl")
    output_of(sys.executable, "-m", "venv", "--without-pip", "fresh")
    output_of(*pip, "--python", "fresh/bin/python", "install", "--no-compile", wheel)

    output_of("fresh/bin/snnc", "run", CUBA, "--backend", "cpu", "--quiet")
    script = f"import snnc; s = snnc.compile({str(CUBA)!r}).simulation('cpu'); s.run(); print(s.state_hash())"
    assert output_of("fresh/bin/python", "-c", script).strip() in Path("out/run.json").read_text().split('"')
    assert list(Path("fresh").glob("lib/*/site-packages/snnc/py.typed"))
    Path("exact.snn").write_text("population cells: LIF[if 1e-300 * 1e-10 > 0 then 1 else -1]")  # despite CFLAGS
    output_of("fresh/bin/snnc", "check", "exact.snn")


def test_meson_installs_the_program_its_page_and_the_header() -> None:
    build = find_program().parent
    if not (build / "build.ninja").exists():
        pytest.skip("$SNNC is not in a build folder")
    output_of("meson", "install", "--no-rebuild", "-C", build, "--destdir", Path("root").resolve())
    files = {path.name: path for path in Path("root").rglob("*") if path.is_file()}
    assert sorted(files) == ["snn.h", "snnc", "snnc.1"]
    page = files["snnc.1"].read_text().replace("\\-", "-")
    usage = output_of(files["snnc"], "--help") + output_of(files["snnc"], "run", CUBA, "--help")
    assert output_of(files["snnc"], "--version").strip() in page
    assert [option for option in re.findall(r"--\w+", usage) if option not in page] == []


def test_run_draws_a_plot(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    output_of(find_program(), "run", CUBA, "--plot", "--backend", "cpu", "--duration", "50ms", "-o", "short")
    assert Path("short/run.png").read_bytes().startswith(b"\x89PNG")


def test_the_example_of_the_manual_runs(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(ROOT)
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text(), re.DOTALL)
    exec(code + "assert sim.t == 110 and len(spikes) > 0 and weights.shape == (1600, 2000)", {})
