"""Writes the files from which a fuzzer starts: first_inputs.py TARGET FOLDER MOST."""

import io
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]


def models() -> Iterator[bytes]:
    for path in sorted([*ROOT.glob("examples/**/*.snn"), *ROOT.glob("tests/**/*.snn")]):
        if not path.name.startswith("too_"):  # these work until they reach a limit
            yield re.sub(rb" *#.*", b"", path.read_bytes()).lstrip()


def arrays() -> Iterator[bytes]:
    plain = [np.arange(6).astype(kind).reshape(2, 3) for kind in ("<f8", ">f4", "<f2", "g", ">i8", "<u2", "i1", "?")]
    spikes = np.zeros(2, [("t", "<f8"), ("id", ">u4"), ("weight", "<f4", (2,))])
    padded = np.zeros(2, np.dtype([("id", "u1"), ("t", "<f8"), ("name", "S3")], align=True))
    for index, array in enumerate([*plain, plain[0].T, np.array(1.5), np.zeros((0, 2)), spikes, padded]):
        file = io.BytesIO()
        np.lib.format.write_array(file, array, version=(index % 3 + 1, 0))
        yield file.getvalue()
    for save in np.savez, np.savez_compressed:
        for members in {"t": plain[0]}, {"id": plain[5][0], "t": plain[1], "weight": spikes}:
            file = io.BytesIO()
            save(file, **members)
            yield file.getvalue()


def tables() -> Iterator[bytes]:
    yield b"id,t,weight\n0,1.5,-2e-3\n1,2,inf\n"
    yield b'\xef\xbb\xbfsep=;\r\nA title\r\n\r\n"ID";"T";note\r\n0;1,5;"a ""b"";\nc"\r\n;;\r\n1;2,25;\r\n'
    yield b"# id|t\n0|true\n# remark\n1|1,234\nTotal|#N/A\x1a"
    yield b"# id, t\n   0  1.5e+00\n   1\t2.0e+00\n#end\n"
    yield b"# columns = ['id', \"t\"]\n1\t13.900\t\n2\t29.800\t\n"
    yield b"0,1\n1,2\n"
    yield b",id\n1,5\n0,6\n,id\n"
    yield "\tweight\n0\t\N{MINUS SIGN}1.0\n1\t1\N{NO-BREAK SPACE}000\n".encode("utf-16")


def checkpoints() -> Iterator[bytes]:
    yield (ROOT / "tests" / "checkpoints" / "version1.ck").read_bytes()


if __name__ == "__main__":
    contents = list({"model": models, "npy": arrays, "csv": tables, "checkpoint": checkpoints}[sys.argv[1]]())
    for number, content in enumerate(contents[:: len(contents) // int(sys.argv[3]) + 1]):
        Path(sys.argv[2], f"first-{number}").write_bytes(content)
