"""Drivers that differ from this machine's in ways that their specifications allow. The numbers are those of cl.h and
cuda.h."""

import re
import shutil
from pathlib import Path

import pytest
from commands import ENVIRONMENT, NETWORK, Output, build_mock, execute, simulate, snnc, write_script

NVCC = Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc")


@pytest.fixture
def modest_device() -> str:
    return build_mock("modest_device")


@pytest.fixture(scope="module")
def cuda(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The host's side alone, with no kernels."""
    if not NVCC.exists():
        pytest.skip("there is no CUDA toolkit")
    generated = tmp_path_factory.mktemp("cuda")
    (generated / "cells.snn").write_text("model cells { duration = 20 ms }\npopulation cells: LIF[1000]\n")
    snnc(generated / "cells.snn", "-o", generated)
    (generated / "build").mkdir()
    (generated / "build" / "kernels.fatbin").touch()
    execute("make", "-C", generated, "cuda", f"NVCC={NVCC}", "--assume-old=build/kernels.fatbin")
    return generated / "sim-cuda"


def install_driver(cuda: Path, monkeypatch: pytest.MonkeyPatch, result: str, *sources: Path) -> None:
    """Each function that the sources lack gives the result."""
    names = {name.decode() for name in re.findall(rb"(?<=\0)cu[A-Z]\w+(?=\0)", cuda.read_bytes())}
    functions = [f"__attribute__((weak)) int {name}(void) {{ return {result}; }}" for name in names]
    Path("driver.c").write_text("\n".join(["int need_context(void);", *functions]))
    execute("cc", "-shared", "-fPIC", "driver.c", *sources, "-o", "libcuda.so.1")
    monkeypatch.setitem(ENVIRONMENT, "LD_LIBRARY_PATH", str(Path.cwd()))


@pytest.fixture
def mock_card(cuda: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    install_driver(cuda, monkeypatch, "need_context()", Path(__file__).with_name("mock_cuda.c"))


def install_nvcc(monkeypatch: pytest.MonkeyPatch, known: str) -> None:
    """What it compiles is its own command line."""
    listing = f'[ "$1" = --list-gpu-arch ] && exec printf "compute_%s\\n" {known}'
    script = write_script("nvcc", f'{listing}\nfor last; do :; done; echo "$@" > "$last"')
    monkeypatch.setitem(ENVIRONMENT, "NVCC", script)
    monkeypatch.setitem(ENVIRONMENT, "CUDA_INCLUDE", str(NVCC.resolve().parents[1] / "include"))


def codes_in(path: Path) -> str:
    return " ".join(code.decode() for code in re.findall(rb"-gencode arch=\w+,code=(\w+)", path.read_bytes()))


def test_narrow_groups(opencl: Path, modest_device: str, plain: Output, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setitem(ENVIRONMENT, "LD_PRELOAD", modest_device)
    monkeypatch.setitem(ENVIRONMENT, "POCL_EXTRA_BUILD_FLAGS", "-cl-opt-disable -Dalways_inline=unused")
    monkeypatch.setitem(ENVIRONMENT, "POCL_WORK_GROUP_METHOD", "loops")
    assert simulate(opencl).bits() == plain.bits()


@pytest.mark.parametrize("bit, lack", [(1, "subnormal"), (2, "infinities"), (4, "rounding"), (128, "correctly")])
def test_inexact_floats(opencl: Path, modest_device: str, monkeypatch: pytest.MonkeyPatch, bit: int, lack: str) -> None:
    monkeypatch.setitem(ENVIRONMENT, "LD_PRELOAD", modest_device)
    monkeypatch.setitem(ENVIRONMENT, "LACKING", str(bit))
    assert f"lacks {lack}" in simulate(opencl, status=1).stderr


@pytest.mark.parametrize("error, advice", [(34, "toolkit's stub"), (100, "CUDA_VISIBLE_DEVICES"), (803, "restart")])
def test_cuda_does_not_start(cuda: Path, monkeypatch: pytest.MonkeyPatch, error: int, advice: str) -> None:
    install_driver(cuda, monkeypatch, str(error))
    assert re.search(rf"error {error} from cuInit\); .*{advice}", simulate(cuda, status=1).stderr)


@pytest.mark.usefixtures("mock_card")
@pytest.mark.parametrize("attribute, is_unified", [(0, False), (18, True), (100, True)])
def test_free_memory_binds_only_a_discrete_card_and_no_context_stays_current(
    cuda: Path, monkeypatch: pytest.MonkeyPatch, attribute: int, is_unified: bool
) -> None:
    monkeypatch.setitem(ENVIRONMENT, "ATTRIBUTE", str(attribute))
    report = simulate(cuda, "--duration", "0", status=0 if is_unified else 1).stderr
    assert ("too little memory" in report) != is_unified and "\n0 contexts are current" in "\n" + report


@pytest.mark.parametrize(
    "cards, known, codes",
    [
        ("9.0", "75 90 100", "compute_75 sm_90"),
        ("12.0", "50 75 90", "compute_75 compute_90"),
        ("10.3", "75 100 120 90", "compute_100 compute_75"),
        ("6.1 9.0", "75 90", "compute_75 sm_90"),
        ("7.0", "75 90", "compute_75"),
        ("7.5", "80 90", "compute_80"),
        ("", "75 90", "compute_75"),
    ],
)
def test_a_card_that_nvcc_does_not_know_gets_ptx(
    monkeypatch: pytest.MonkeyPatch, cards: str, known: str, codes: str
) -> None:
    install_nvcc(monkeypatch, known)
    write_script("nvidia-smi", f'printf "%s\\n" {cards}')
    monkeypatch.setitem(ENVIRONMENT, "PATH", f"{Path.cwd()}:{ENVIRONMENT['PATH']}")
    snnc(NETWORK, "-o", "gen")
    report = execute("make", "-C", "gen", "build/kernels.fatbin").stderr
    assert codes_in(Path("gen/build/kernels.fatbin")) == codes
    assert ("for other machines" in report) == cards.startswith("7.")
    assert (
        "cannot build for sm_61" in execute("make", "-C", "gen", "build/kernels.fatbin", "ARCH=sm_61", status=2).stderr
    )


@pytest.mark.usefixtures("mock_card")
def test_snnc_builds_ptx_for_a_newer_card_and_asks_again_after_a_crash(monkeypatch: pytest.MonkeyPatch) -> None:
    install_nvcc(monkeypatch, "75 90")
    monkeypatch.setitem(ENVIRONMENT, "CAPABILITY", "120")
    monkeypatch.setitem(ENVIRONMENT, "SNNC_CACHE", str(Path("cache").resolve()))
    program = snnc("build", NETWORK, "--backend", "cuda").stdout
    assert codes_in(Path(program.strip())) == "compute_90"
    (note,) = Path("cache").glob("*/*-gpu")
    for remains in "", "12":
        note.write_text(remains)
        assert snnc("build", NETWORK, "--backend", "cuda").stdout == program


@pytest.mark.parametrize("devices, place, warns", [("CG", 1, False), ("gGC", 1, False), ("gC", 1, True)])
def test_opencl_passes_over_an_unfit_device(
    opencl: Path, monkeypatch: pytest.MonkeyPatch, devices: str, place: int, warns: bool
) -> None:
    monkeypatch.setitem(ENVIRONMENT, "LD_PRELOAD", build_mock("mock_opencl"))
    monkeypatch.setitem(ENVIRONMENT, "DEVICES", devices)
    output = simulate(opencl, status=1)
    assert output.stdout == f"opened {place}\n" and ("using another device" in output.stderr) == warns
    assert ("lacks subnormal" in simulate(opencl, "--device", "0", status=1).stderr) == devices.startswith("g")


@pytest.mark.skipif(not shutil.which("mpirun"), reason="needs MPI")
def test_opencl_ranks_share_the_fit_gpus() -> None:
    snnc(NETWORK, "-o", "gen", "--backend", "opencl")
    execute("make", "-C", "gen", "opencl", "MPI=1")
    settings = ["-x", f"LD_PRELOAD={build_mock('mock_opencl')}", "-x", "DEVICES=GgGC"]
    opened = execute("mpirun", "-n", "4", *settings, "gen/sim-opencl", status=1).stdout
    assert sorted(re.findall(r"opened (\d)", opened)) == ["0", "0", "2", "2"]
