"""A picture of a recovery: the surrogate against the black box, and its errors by input."""

import math
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sqlgen.files import StrPath, open_output
from sqlgen.model import level_text
from sqlgen.recovery.findings import Finding
from sqlgen.reference import Floats

_MOST_INPUTS = 11
_MOST_POINTS = 3_000
_MOST_LABELS = 30


@rc_context({"text.parse_math": False, "font.size": 9})  # a level may hold dollar signs
def save_plot(finding: Finding, path: StrPath) -> None:
    seen, errors = finding.seen, finding.predictions - finding.seen.answers
    rows = seen.rows
    values = {
        name: rows.numbers(name) if source.range else rows.levels(name).astype(float)
        for name, source in seen.inputs.items()
    }
    names = sorted(values, key=lambda name: -_pattern(values[name], errors))[:_MOST_INPUTS]
    across = 2 if len(names) in (1, 3) else 3
    down = len(names) // across + 1
    figure = Figure(figsize=(4.2 * across, 3.2 * down + 0.4), layout="constrained")
    figure.suptitle(f"{finding.link} link, {finding.verdict}: largest held-out error {finding.errors.max():.2g}")
    axes = figure.add_subplot(down, across, 1, xlabel="black box", ylabel="surrogate")
    axes.axline((float(np.median(seen.answers)),) * 2, slope=1, color="0.3", linewidth=0.7)
    _scatter(axes, finding, seen.answers, finding.predictions)
    axes.legend(frameon=False)
    for place, name in enumerate(names, start=2):
        axes = figure.add_subplot(down, across, place, xlabel=name, ylabel="surrogate − black box")
        axes.axhline(0, color="0.3", linewidth=0.7)
        _scatter(axes, finding, values[name], errors)
        if not seen.inputs[name].range:
            labels = [level_text(level)[:14] for level in seen.inputs[name].levels]
            step = math.ceil(len(labels) / _MOST_LABELS)
            axes.set_xticks(range(0, len(labels), step), labels[::step], rotation=90 * (len("".join(labels)) > 40))
    with open_output(path) as stream:
        figure.savefig(stream, format=Path(path).suffix[1:].lower(), dpi=100)


def _scatter(axes: Axes, finding: Finding, x: Floats, y: Floats) -> None:
    for label, rows, colour in (("fitted", ~finding.held_out, "0.7"), ("held out", finding.held_out, "tab:blue")):
        # The few rows far beyond a range would squeeze all the rest into a point.
        shown = np.flatnonzero(rows & finding.seen.is_ordinary)[:_MOST_POINTS]
        axes.scatter(x[shown], y[shown], s=8, color=colour, linewidths=0, label=label)


def _pattern(values: Floats, errors: Floats) -> float:
    """How much of the errors the input's tenths explain, so that the telling panels come first."""
    tenths = np.searchsorted(np.quantile(values, np.arange(0.1, 1, 0.1)), values)
    return float(np.sum(np.bincount(tenths, np.nan_to_num(errors)) ** 2 / np.maximum(np.bincount(tenths), 1)))
