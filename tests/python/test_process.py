"""What else goes on in the process: forks, other users of OpenMP, and other floating-point modes. Each test has a
process of its own."""

import os
import platform
import signal
import subprocess
import sys
from pathlib import Path

import pytest

NEIGHBOUR = """#include <fenv.h>
void use_openmp(void) {
    _Pragma("omp parallel num_threads(2)") __asm__ volatile("");
}
#ifdef __x86_64__
void change_mode(void) {
    _Pragma("omp parallel num_threads(2)") {
        fesetround(FE_UPWARD);
        __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040); /* flushes subnormals */
    }
}
unsigned mode(void) { return __builtin_ia32_stmxcsr() & ~0x3f; }
#endif
"""

# Of float's subnormals, exp(-90) keeps 19 bits and exp(-91) 17, so y is the logistic function at 1 to five digits.
PRELUDE = """import ctypes, os, numpy as np, pytest, snnc, traceback
neighbour = ctypes.CDLL("./neighbour.so")
model = snnc.compile(source='''param gain = 0
neuron Cell {
    var x = -90; var y = 0; var z = 0; var w = 0
    on step { y = exp(x) / (exp(x) + exp(x - 1)); z = gain * x }
}
population cells: Cell[4000]''')

def check(simulation):
    simulation.run(1)
    assert np.abs(simulation["cells.y"] - 1 / (1 + np.exp(-1))).max() < 1e-4

def in_child(work):
    if (child := os.fork()) == 0:
        try:
            work()
            os._exit(0)
        finally:
            traceback.print_exc()
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
"""


def run_script(text: str, **settings: str) -> None:
    command = ["cc", "-shared", "-fPIC", "-fopenmp", "-xc", "-", "-o", "neighbour.so", "-lm"]
    subprocess.run(command, input=NEIGHBOUR, text=True, check=True)
    Path("script.py").write_text(PRELUDE + text)
    process = subprocess.Popen([sys.executable, "script.py"], env=os.environ | settings, start_new_session=True)
    try:
        assert process.wait(timeout=300) == 0
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        raise


def test_forks_after_a_threaded_run() -> None:
    run_script("""
inherited = model.simulation(threads=2)
check(inherited)

def work(generations):
    check(inherited)
    check(model.simulation(threads=3))
    if generations > 0:
        in_child(lambda: work(generations - 1))

in_child(lambda: work(1))
in_child(neighbour.use_openmp)
check(inherited)
assert inherited.steps == 20
""")


def test_forks_after_the_threads_of_another_library() -> None:
    run_script("""
neighbour.use_openmp()
in_child(lambda: check(model.simulation(threads=2)))
""")


def test_a_driver_that_a_fork_has_cut_off_is_refused() -> None:
    run_script("""
in_child(lambda: check(model.simulation("opencl")))
inherited = model.simulation("opencl")

def work():
    pytest.raises(snnc.UsageError, inherited.step).match("does not survive a fork")
    pytest.raises(snnc.ToolchainError, model.simulation, "opencl").match("spawn")
    inherited.close()
    check(model.simulation(threads=2))

in_child(work)
check(inherited)
""")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="sets the mode of x86-64")
def test_the_floating_point_mode_changes_no_bit_and_is_kept() -> None:
    run_script("""
def run(threads):
    simulation = model.simulation(threads=threads)
    simulation.set(gain="0.7")
    simulation["cells.w"] = [1e-40, 0.7] * 2000
    check(simulation)
    return simulation["cells.w"][:2].tobytes(), simulation.state_hash()

values, usual = np.array([1e-40, 0.7], np.float32).tobytes(), run(1)
neighbour.change_mode()
mode = neighbour.mode()
assert run(1) == run(2) == usual and usual[0] == values
assert neighbour.mode() == mode
""")


@pytest.mark.slow
def test_fast_math_flags_reach_neither_the_library_nor_the_process() -> None:
    script = """
check(simulation := model.simulation(threads=1))
assert np.float32(1e-30) * np.float32(1e-10) > 0
pytest.raises(snnc.UsageError, simulation.__setitem__, "cells.x", np.nan)
"""
    run_script(script, CFLAGS="-Ofast -funsafe-math-optimizations", LDFLAGS="-Ofast -ffast-math")
