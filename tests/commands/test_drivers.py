"""Drivers that differ from this machine's in ways that their specifications allow. The numbers are those of cl.h and
cuda.h."""

import re
import shutil
from pathlib import Path

import pytest
from commands import ENVIRONMENT, Output, execute, simulate


@pytest.fixture(scope="module")
def modest_device(tmp_path_factory: pytest.TempPathFactory) -> str:
    library = tmp_path_factory.mktemp("device") / "modest.so"
    execute("cc", "-shared", "-fPIC", Path(__file__).with_name("modest_device.c"), "-o", library)
    return str(library)


@pytest.fixture(scope="module")
def cuda(generated: Path) -> Path:
    """The host's side alone, with no kernels."""
    nvcc = Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc")
    if not nvcc.exists():
        pytest.skip("there is no CUDA toolkit")
    (generated / "build").mkdir(exist_ok=True)
    (generated / "build" / "kernels.fatbin").touch()
    execute("make", "-C", generated, "cuda", f"NVCC={nvcc}", "--assume-old=build/kernels.fatbin")
    return generated / "sim-cuda"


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
    names = {name.decode() for name in re.findall(rb"(?<=\0)cu[A-Z]\w+(?=\0)", cuda.read_bytes())}
    Path("driver.c").write_text("".join(f"int {name}(void) {{ return {error}; }}\n" for name in names))
    execute("cc", "-shared", "-fPIC", "driver.c", "-o", "libcuda.so.1")
    monkeypatch.setitem(ENVIRONMENT, "LD_LIBRARY_PATH", str(Path.cwd()))
    assert re.search(rf"error {error} from cuInit\); .*{advice}", simulate(cuda, status=1).stderr)
