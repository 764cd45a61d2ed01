"""Reads and writes checkpoints as docs/checkpoints.md describes them, with none of the runtime's code."""

import struct
import zlib
from pathlib import Path
from typing import Any

import numpy as np

MAGIC = b"\x89SNNC\r\n\x1a"
HEADING = struct.Struct("<IHHQQ")


def padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % 8)


def read_tables(path: Path | str) -> dict[str, Any]:
    data = Path(path).read_bytes()
    assert data[:16] == MAGIC + struct.pack("<Q", 1)
    assert data[-8:] == b"END." + struct.pack("<I", zlib.crc32(data[:-4]))
    tables, at = {}, 16
    while at < len(data) - 8:
        name_bytes, kind, size, rows, columns = HEADING.unpack_from(data, at)
        name = data[at + HEADING.size : at + HEADING.size + name_bytes]
        at += HEADING.size + len(padded(name))
        cell = "V16" if size == 16 else f"<{chr(kind)}{size}"
        assert name.decode() not in tables
        tables[name.decode()] = np.frombuffer(data, cell, rows * columns, at).reshape(rows, columns).copy()
        at += (rows * columns * size + 7) // 8 * 8
    return tables


def write_tables(path: Path | str, tables: dict[str, Any], version: int = 1) -> None:
    data = MAGIC + struct.pack("<Q", version)
    for name, table in tables.items():
        kind = ord(table.dtype.kind.replace("V", "i"))
        data += HEADING.pack(len(name.encode()), kind, table.itemsize, *table.shape)
        data += padded(name.encode()) + padded(table.tobytes())
    Path(path).write_bytes(data + b"END." + struct.pack("<I", zlib.crc32(data + b"END.")))
