"""A model, an edge list and a spike list, as people, Windows and spreadsheets save them."""

import io
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from commands import build, simulate, snnc

MODEL = """\
model m { dt = 0.5 ms; duration = 10 ms }  # 500 µs
data edges = "edges.csv"
data spikes = "spikes.csv"
neuron Sink { var v = -15e-1 mV }
population source: SpikeSource[3] { ids = spikes.id; times = spikes.t * ms }
population sink: Sink[3]
projection p: source -> sink.v { connect list(edges.pre, edges.post); w = edges.weight * mV }
record sink.v at end
record source.spike
"""
TABLES = {"edges": "pre,post,weight\n0,1,0.5\n1,2,-1.25\n2,0,4\n0,2,3\n", "spikes": "id,t\n0,1.5\n2,2\n1,4.5\n0,7\n"}
SUMS = [-1.5 + 4, -1.5 + 2 * 0.5, -1.5 - 1.25 + 2 * 3]

TEXT_FORMS = {
    "bom": lambda text: ("\ufeff" + text).encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "minus sign": lambda text: text.replace("-", "\N{MINUS SIGN}").encode(),
}
MODEL_FORMS = TEXT_FORMS | {
    "tabs": lambda text: text.replace(" ", "\t").encode(),
    "no-break spaces": lambda text: text.replace(" ", "\N{NO-BREAK SPACE}").encode(),
    "hyphen": lambda text: text.replace("-", "\N{HYPHEN}").encode(),
    "joined files": lambda text: text.replace("record", "\ufeffrecord").encode(),
}


def as_npy(text: str) -> bytes:
    table = np.genfromtxt(io.StringIO(text), delimiter=",", names=True)
    file = io.BytesIO()
    kinds = [(name, ">f2" if name in ("t", "weight") else "u1") for name in table.dtype.names]
    np.lib.format.write_array(file, table.astype(kinds), version=(3, 0))
    return file.getvalue()


def saved(save: Callable[[io.BytesIO, Any, list[str]], object]) -> Callable[[str], bytes]:
    """`save` takes a file, the rows and the names of the columns."""

    def form(text: str) -> bytes:
        file = io.BytesIO()
        save(file, np.loadtxt(io.StringIO(text), delimiter=",", skiprows=1), text.split()[0].split(","))
        return file.getvalue()

    return form


def as_savetxt(header: Callable[[list[str]], str] = " ".join, **options: str) -> Callable[[str], bytes]:
    return saved(lambda file, rows, names: np.savetxt(file, rows, header=header(names), **options))


def as_npz(save: Callable[..., None]) -> Callable[[str], bytes]:
    return saved(lambda file, rows, names: save(file, **dict(zip(names, rows.T)), unread=np.array([["a"], [None]])))


TABLE_FORMS = TEXT_FORMS | {
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ",").encode(),
    "unicode text": lambda text: text.replace(",", "\t").encode("utf-16"),
    "quotes": lambda text: "".join('"' + line.replace(",", '","') + '"\n' for line in text.split()).encode(),
    "title and capitals": lambda text: ("Messung für µ\n\n" + text.upper()).encode("cp1252"),
    "empty rows": lambda text: text.replace("\n", "\n,\n\n").encode(),
    "npy": as_npy,
    "savetxt": as_savetxt(footer="the end"),
    "savetxt, aligned": as_savetxt(fmt="%10.3f", comments=""),
    "savetxt, commas in the header": as_savetxt(", ".join),
    "savetxt, commas in the rows": as_savetxt(delimiter=",", fmt="%g"),
    "NEST": as_savetxt(lambda names: "# NEST version: 3\n" + "\t".join(names), delimiter="\t", fmt="%.3f", comments=""),
    "PyNN": as_savetxt(lambda names: f"columns = {names}", delimiter="\t"),
    "savez": as_npz(np.savez),
    "savez_compressed": as_npz(np.savez_compressed),
}


@pytest.fixture(scope="module")
def sources(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("ordinary")
    (folder / "m.snn").write_text(MODEL)
    for name, text in TABLES.items():
        (folder / f"{name}.csv").write_text(text)
    snnc(folder / "m.snn", "-o", folder / "gen", "--backend", "cpu")
    return folder / "gen"


@pytest.fixture(scope="module")
def program(sources: Path) -> Path:
    return build(sources)


@pytest.mark.parametrize("form", MODEL_FORMS)
def test_model(sources: Path, form: str) -> None:
    Path("mon modèle.snn").write_bytes(MODEL_FORMS[form](MODEL))
    snnc("mon modèle.snn", "--backend", "cpu")
    assert Path("gen/kernels_cpu.c").read_text() == (sources / "kernels_cpu.c").read_text()


@pytest.mark.parametrize("form", MODEL_FORMS)
def test_an_error_has_its_line(form: str) -> None:
    Path("m.snn").write_bytes(MODEL_FORMS[form](MODEL + "record nothing.v\n"))
    message, quoted = snnc("check", "m.snn", status=1).stderr.splitlines()[:2]
    assert message.startswith("m.snn:10:") and "source" not in quoted


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_refused(encoding: str) -> None:
    Path("m.snn").write_text(MODEL, encoding)
    assert "saved as UTF-8" in snnc("check", "m.snn", status=1).stderr


def test_an_empty_model_gets_a_warning() -> None:
    Path("m.snn").touch()
    assert "warning: the model is empty" in snnc("check", "m.snn").stderr


@pytest.mark.parametrize("form", TABLE_FORMS)
def test_tables(program: Path, form: str) -> None:
    for name, text in TABLES.items():
        Path(f"les {name} é").write_bytes(TABLE_FORMS[form](text))
    output = simulate(program, "--data", "edges=les edges é", "--data", "spikes=les spikes é")
    assert output.load("sink.v").tolist() == [SUMS]


def test_recorded_spikes_feed_a_source(program: Path) -> None:
    first = simulate(program, folder=Path("first"))
    assert simulate(program, "--data", f"spikes={first.folder}/source.spike.npy").load("sink.v").tolist() == [SUMS]


def test_an_archive_that_cannot_be_read_names_the_cause(program: Path) -> None:
    with zipfile.ZipFile("book.xlsx", "w") as book:
        book.writestr("xl/workbook.xml", "")
    np.savez("words.npz", pre=["a"], post=["b"], weight=["c"])
    for name, cause in [("book.xlsx", "save the sheet as CSV"), ("words.npz", "': it holds strings")]:
        assert cause in simulate(program, "--data", f"edges={name}", status=1).stderr


def test_an_index_that_is_out_of_order_gets_a_warning(program: Path) -> None:
    Path("sorted.csv").write_text(",pre,post,weight\n1,1,2,-1.25\n0,0,1,0.5\n3,0,2,3\n2,2,0,4\n")
    output = simulate(program, "--data", "edges=sorted.csv")
    assert output.stderr.count("sorted.csv, line 3: the index in column 1 is out of order") == 1
    assert output.load("sink.v").tolist() == [SUMS]
