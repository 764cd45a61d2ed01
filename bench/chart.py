#!/usr/bin/env python3
"""Draws the time per step as SVG bars, from the results of one or more runs of run.py."""

import argparse
from html import escape
from pathlib import Path

from jobs import Result, baseline, by_setting, load_results
from tables import three_digits

WIDTH, MARGIN, ROW_HEIGHT, BAR_HEIGHT = 760, 16, 22, 16
LETTER_WIDTH, VALUE_WIDTH = 7, 150
OWN_COLOUR, PEER_COLOUR = "#1f6feb", "#9aa4b0"


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y + BAR_HEIGHT - 3:.1f}" {attributes}>{escape(words)}</text>'


def bars(group: list[Result], left: int, top: int) -> list[str]:
    """Each group has its own linear scale from zero, so lengths compare as the times do."""
    scale = (WIDTH - left - VALUE_WIDTH) / max(result.step_us for result in group)
    reference = baseline(group)
    elements = []
    for row, result in enumerate(group):
        y, length = top + row * ROW_HEIGHT, result.step_us * scale
        colour = OWN_COLOUR if result.job.simulator == "snnc" else PEER_COLOUR
        value = f"{three_digits(result.step_us)} µs"
        if reference and result is not reference:
            value += f" ({three_digits(result.step_us / reference.step_us)}×)"
        elements += [
            text(left - 8, y, result.job.simulator_label, 'text-anchor="end"'),
            f'<rect x="{left}" y="{y}" width="{length:.1f}" height="{BAR_HEIGHT}" fill="{colour}"/>',
            text(left + length + 6, y, value),
        ]
    return elements


def draw_chart(hardware: str, results: list[Result]) -> str:
    measured = [result for result in results if result.measurements]
    left = 2 * MARGIN + LETTER_WIDTH * max((len(result.job.simulator_label) for result in measured), default=0)
    elements = [
        text(MARGIN, MARGIN, "Time per step, with spikes recorded (shorter is faster)", 'font-size="16"'),
        text(MARGIN, MARGIN + ROW_HEIGHT, hardware, 'fill="#57606a"'),
    ]
    y = MARGIN + 2 * ROW_HEIGHT + MARGIN // 2
    for setting, group in by_setting(measured).items():
        elements += [text(MARGIN, y, setting, 'font-weight="bold"'), *bars(group, left, y + ROW_HEIGHT)]
        y += (len(group) + 1) * ROW_HEIGHT + MARGIN // 2
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y}" font-family="sans-serif" '
    opening += 'font-size="13">\n<rect width="100%" height="100%" fill="white"/>'
    return "\n".join([opening, *elements, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="+", type=Path, help="files that run.py wrote")
    parser.add_argument("-o", "--output", type=Path, default=Path("chart.svg"))
    options = parser.parse_args()
    try:
        runs = [load_results(path) for path in options.results]
    except (OSError, ValueError, KeyError, TypeError) as error:
        parser.error(f"cannot read the results: {error}")
    hardware = "; ".join(dict.fromkeys(machine["hardware"] for machine, _ in runs))
    results = [result for _, results in runs for result in results]
    options.output.write_text(draw_chart(hardware, results), encoding="utf-8")


if __name__ == "__main__":
    main()
