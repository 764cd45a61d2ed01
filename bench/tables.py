"""Results as text, and the check that the simulators ran the same network."""

from jobs import Result, baseline, by_setting

# Each simulator draws its own synapses, so rates differ as they do between seeds: for cobahh, from 33 to 38.5 Hz.
RATE_TOLERANCE = 0.2


def format_table(rows: list[list[str]], numeric: range) -> str:
    """The columns in `numeric` are aligned to the right."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    lines = []
    for row in rows:
        cells = (
            cell.rjust(width) if i in numeric else cell.ljust(width) for i, (cell, width) in enumerate(zip(row, widths))
        )
        lines.append("  ".join(cells).rstrip())
    return "\n".join(lines)


def three_digits(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def rate_difference(result: Result, reference: Result) -> float:
    """The largest difference in a population's rate, as a fraction of the higher of the two rates."""
    pairs = [(rate, reference.rates_hz.get(name, 0.0)) for name, rate in result.rates_hz.items()]
    return max((abs(a - b) / max(a, b) for a, b in pairs if a != b), default=0.0)


def comparison_row(result: Result, reference: Result | None) -> list[str]:
    if not result.measurements:
        return [result.job.simulator_label, "failed" if result.failure else "not run", *[""] * 5]
    ratio = difference = ""
    if reference and result is not reference:
        ratio = three_digits(result.step_us / reference.step_us)
        difference = f"{rate_difference(result, reference):.1%}"
    return [
        result.job.simulator_label,
        three_digits(result.step_us),
        ratio,
        f"{result.construct_seconds:.3f}",
        f"{result.compile_seconds:.1f}",
        difference,
        " ".join(three_digits(rate) for rate in result.rates_hz.values()),
    ]


def comparison_table(results: list[Result]) -> str:
    rows = [["model", "simulator", "us/step", "ratio", "construct, s", "compile, s", "rates off", "rates, Hz"]]
    for setting, group in by_setting(results).items():
        for result in group:
            rows.append([setting if result is group[0] else "", *comparison_row(result, baseline(group))])
    return format_table(rows, numeric=range(2, 7))


def scaling_table(results: list[Result]) -> str:
    """Costs per cell, which stay level or fall if the whole grows no faster than the network."""
    rows = [["model", "simulator", "us/step", "ps/step/cell", "memory, MB", "bytes/cell"]]
    for result in results:
        if result.measurements:
            cells, memory = result.job.constants["n"], result.measurements[0].memory_bytes
            times = [three_digits(result.step_us), three_digits(1e6 * result.step_us / cells)]
            sizes = [three_digits(memory / 1e6), three_digits(memory / cells)] if memory else ["", ""]
            rows.append([result.job.setting, result.job.simulator_label, *times, *sizes])
    return format_table(rows, numeric=range(2, 6))


def problems(results: list[Result]) -> list[str]:
    found = []
    for setting, group in by_setting(results).items():
        reference = baseline(group)
        for result in group:
            subject = f"{result.job.simulator_label} on {setting}"
            if not result.measurements:
                found.append(f"{subject} failed: {result.failure}")
            elif reference and rate_difference(result, reference) > RATE_TOLERANCE:
                found.append(f"{subject}: rates differ from snnc's by more than {RATE_TOLERANCE:.0%}")
    return found
