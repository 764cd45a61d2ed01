"""No run destroys what another has left, and the parts of different experiments stay apart."""

import ctypes
import fcntl
import shutil
from pathlib import Path

import numpy as np
import pytest
from checkpoint_file import read_tables
from commands import ROOT, SNNC, Output, execute, make, simulate, snnc

SAVE, RESUME = ("--checkpoint", "run.ck"), ("--resume", "run.ck")


def contents(folder: str) -> dict[str, bytes]:
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def folders(folder: str = "out") -> list[str]:
    return sorted(str(path.parent.relative_to(folder)) for path in Path(folder).rglob("*/run.json"))


def test_each_earlier_run_is_moved_aside_whole(cpu: Path) -> None:
    assert "moved" not in simulate(cpu).stderr
    Path("out/run.png").write_text("a picture")
    first = contents("out")
    Path("out/notes.txt").write_text("mine")
    assert "moved the earlier run to out/earlier-1\n" in simulate(cpu, "--seed", "2", "-q").stderr
    assert "out/earlier-2\n" in simulate(cpu, "--seed", "3").stderr
    assert contents("out/earlier-1") == first and Path("out/notes.txt").exists()
    assert [Output(Path(folder)).info["seed"] for folder in ("out/earlier-2", "out")] == [2, 3]


def test_replace_removes_only_the_run_in_the_way(cpu: Path) -> None:
    simulate(cpu)
    simulate(cpu, "--seed", "2", "--duration", "5ms", *SAVE)
    simulate(cpu, *RESUME)
    assert folders() == ["earlier-1", "part-1"]
    assert "moved" not in simulate(cpu, "--seed", "3", "--replace", *SAVE).stderr
    assert folders() == ["earlier-1"] and list(Path().glob("*.ck")) == [Path("run.ck")]
    assert read_tables("run.ck")["run seed"].item() == 3


@pytest.mark.parametrize(
    ("words", "status"),
    [
        (("--tune", "t.tuning", "--duration", "0", "--threads", "1", *SAVE), 0),
        (("--set", "absent=1", "--replace"), 2),
        (("--data", "table=absent.csv", "--replace", *SAVE), 1),
        (("--seed", "9", "--replace", *RESUME, *SAVE), 1),
        (("--duration", "1ms", *RESUME, *SAVE), 2),
    ],
)
def test_tuning_alone_and_a_refused_run_touch_nothing(cpu: Path, words: tuple[str, ...], status: int) -> None:
    simulate(cpu, *SAVE)
    before = contents(".")
    simulate(cpu, *words, status=status)
    Path("t.tuning").unlink(missing_ok=True)
    assert contents(".") == before


def test_a_job_that_is_started_again_keeps_the_checkpoint(cpu: Path) -> None:
    simulate(cpu, *SAVE)
    first = Path("run.ck").read_bytes()
    again = simulate(cpu, "--duration", "2ms", "--checkpoint-every", "0.5ms", *SAVE, folder=Path("again"))
    assert again.stderr.count("run.earlier-1.ck") == 1
    assert "moved" not in simulate(cpu, "--duration", "3ms", *RESUME, *SAVE, folder=Path("third")).stderr
    assert sorted(map(str, Path().glob("*.ck"))) == ["run.ck", "run.earlier-1.ck"]
    assert Path("run.earlier-1.ck").read_bytes() == first and read_tables("run.ck")["run step"].item() == 30


def test_parts_of_different_experiments_never_mix(cpu: Path) -> None:
    """The other experiment has the same seed, and its checkpoint is of the very step at which the first one ended."""
    simulate(cpu, "--duration", "9ms", "--set", "drive=500 pA", "--checkpoint", "other.ck", folder=Path("other"))
    simulate(cpu, "--duration", "5ms", *SAVE)
    simulate(cpu, "--duration", "9ms", *RESUME, *SAVE)
    first = contents("out")
    simulate(cpu, "--duration", "12ms", "--resume", "other.ck", "--checkpoint", "other.ck")
    assert folders() == ["earlier-1", "earlier-1/part-1"] and contents("out/earlier-1") == first
    simulate(cpu, "--resume", "other.ck")
    assert Output(Path("out/part-1")).info["resumed_step"] == 90
    simulate(cpu)
    assert folders() == ["earlier-1", "earlier-1/part-1", "earlier-2", "earlier-2/part-1"]


def test_the_folder_of_an_earlier_release_is_moved_aside_whole(cpu: Path) -> None:
    stored = ROOT / "tests" / "stored" / "0105844" / "rewired-out"
    shutil.copytree(stored, "out")
    simulate(cpu)
    assert contents("out/earlier-1") == contents(str(stored))


def test_the_lock_is_one_that_nfs_shares(cpu: Path) -> None:
    """Other clients see only the lock of a regular file."""
    simulate(cpu)
    with open("out/.snnc-lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "another simulator is writing" in simulate(cpu, "--replace", status=1).stderr
    assert folders() == [] and simulate(cpu).info["complete"] and not Path("out/.snnc-lock").exists()


def test_a_run_keeps_its_own_input_and_says_where_it_is(cpu: Path) -> None:
    spikes = simulate(cpu).load("counters.spike")
    Path("replay.snn").write_text(
        'model replay { duration = 30 ms }\ndata earlier = "out/counters.spike.npy"\n'
        "population replay: SpikeSource[3] { ids = earlier.id; times = (earlier.t + 5) * ms }\nrecord replay.spike\n"
    )
    snnc("run", "replay.snn", "--threads", "1")
    replay, moved = Output(Path("out")), Path("out/earlier-1/counters.spike.npy")
    assert replay.info["files_read"] == {"data": {"earlier": str(moved.resolve())}}
    assert np.array_equal(np.load(moved), spikes) and len(spikes) > 0
    np.testing.assert_allclose(replay.load("replay.spike")["t"], spikes["t"] + 5)


def test_a_copied_project_reads_its_own_data() -> None:
    """The library finds it like the program. What is named by an absolute path stays where it is."""
    Path("first/parts").mkdir(parents=True)
    Path("first/parts/more.snn").write_text('data e = "e.csv"\n')
    Path("first/m.snn").write_text(
        f'import "parts/more.snn"\ndata d = "d.csv"\ndata f = "{Path("first/d.csv").resolve()}"\n'
        "population c: LIF[1] { v = (d + e + f) * mV }\nrecord c.v at start\n"
    )
    Path("first/d.csv").write_text("x\n1\n")
    Path("first/parts/e.csv").write_text("x\n10\n")
    snnc("first/m.snn", "-o", "first/gen", "--backend", "cpu")
    make(Path("first/gen"), "cpu")
    copy = Path(shutil.copytree("first", "deeper/second é")).resolve()
    (copy / "d.csv").write_text("x\n5\n")
    (copy / "parts/e.csv").write_text("x\n20\n")
    Path("link").symlink_to(copy / "gen/sim-cpu")
    files = {"e": str(copy / "parts/e.csv"), "d": str(copy / "d.csv"), "f": str(Path("first/d.csv").resolve())}
    for command in (["./link"], [SNNC, "run", copy / "gen"], [SNNC, "run", copy / "m.snn", "--threads", "1"]):
        execute(*command)
        output = Output(Path("out"))
        assert output.load("c.v").item() == 5 + 20 + 1 and output.info["files_read"] == {"data": files}
    execute("make", "-C", copy / "gen", "lib-cpu")
    library = ctypes.CDLL("./deeper/second é/gen/libsnn-cpu.so")
    library.snn_create.restype, library.snn_message.restype = ctypes.c_void_p, ctypes.c_char_p
    simulation = ctypes.c_void_p(library.snn_create())
    (copy / "d.csv").unlink()
    assert library.snn_build(simulation) != 0 and files["d"] in library.snn_message(simulation).decode()
    library.snn_destroy(simulation)
