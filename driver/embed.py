"""Writes the C file that builds the standard library and the runtime into snnc: embed.py ROOT OUTPUT FILE..."""

import sys
from pathlib import Path


def main(root: Path, output: Path, paths: list[Path]) -> None:
    contents = [path.read_bytes() for path in paths]
    lines = ['#include "driver/embedded.h"']
    for index, content in enumerate(contents):
        lines.append(f"static const unsigned char file_{index}[] = {{{','.join(map(str, content))},0}};")
    lines.append("const EmbeddedFile embedded_files[] = {")
    for index, path in enumerate(paths):
        lines.append(f'    {{"{path.resolve().relative_to(root.resolve()).as_posix()}", (const char *)file_{index}}},')
    lines.append("    {0},\n};\n")
    output.write_text("\n".join(lines))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), [Path(argument) for argument in sys.argv[3:]])
