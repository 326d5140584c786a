"""Charts as inline SVG. Text stays text, so a level is shown as typed, in the page's own font."""

import io
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from sqlgen.model import Bands
from sqlgen.model.scales import Scale
from sqlgen.review.auditing import Group
from sqlgen.review.reporting.profiles import Interaction, Profile
from sqlgen.views import figure, printable

#: With more levels than this, a chart ranks them and names none.
MOST_NAMED = 40
_INK, _ACTUAL, _EXPOSURE, _RULE = "#1f4e79", "#c55a11", "#c9d3df", "#8a94a0"
_WIDTH = 7.6  # inches
_SLANT: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
_STYLE: Any = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": _RULE,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "grid.color": "#e8ebef",
    "legend.frameon": False,
    "lines.markersize": 4.5,
    "xtick.color": "#444",
    "ytick.color": "#444",
}


class Charts:
    """Draws one page's charts, whose element names must not clash."""

    def __init__(self) -> None:
        self._numbers = count()

    @contextmanager
    def _drawing(self, heights: Sequence[float], bottom: float, left: float = 0.8) -> Iterator[list[Axes]]:
        """Margins are in inches. Fitting them to the text would take three times as long."""
        style = dict(matplotlib.rcParamsDefault) | _STYLE | {"svg.hashsalt": str(next(self._numbers))}
        with matplotlib.rc_context(style), warnings.catch_warnings(), np.errstate(over="ignore"):
            warnings.filterwarnings("ignore", "Glyph")  # the browser's font draws the text
            height = sum(heights) + bottom + 0.15
            sheet = Figure((_WIDTH, height))
            margins = {"left": left / _WIDTH, "right": 0.98, "top": 1 - 0.15 / height, "bottom": bottom / height}
            panels = sheet.subplots(
                len(heights), sharex=True, squeeze=False, height_ratios=heights, gridspec_kw=margins
            )
            yield list(panels[:, 0])
            text = io.StringIO()
            sheet.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
        self.svg = re.sub(r'^.*?(?=<svg)| xmlns(:\w+)?="[^"]*"|(?<=<g) id="[^"]*"', "", text.getvalue(), flags=re.S)

    def profile(self, profile: Profile, scale: Scale, groups: Sequence[Group]) -> str:
        """The effect, then actual against expected, then exposure, where `groups` have them."""
        is_ranked = len(profile.labels) > MOST_NAMED
        is_banded = isinstance(profile.terms[0].factors[0], Bands)
        order = np.arange(len(profile.effects))
        if is_ranked and not is_banded:
            order = np.argsort(profile.effects, kind="stable")
        x = np.array(profile.points) if profile.points else np.arange(len(order)) + is_ranked
        names = [] if is_ranked else list(map(_short, profile.labels))
        is_slanted = sum(len(name) + 2 for name in names) > 100 or max(map(len, names), default=0) * len(names) > 110
        heights = [1.75, *[1.1] * any(g.actual is not None for g in groups), *[0.65] * any(g.weight for g in groups)]
        with self._drawing(heights, 0.45 + (0.045 * max(map(len, names)) if is_slanted else 0)) as panels:
            _effects(panels[0], profile, scale, x, order, is_line=is_ranked or bool(profile.points))
            if len(panels) > 1:
                _groups(panels[1:], *_placed(profile, groups, order, is_ranked))
            if names:
                panels[-1].set_xticks(x, names, **_SLANT if is_slanted else {})
                panels[-1].set_xlim(-0.6, len(names) - 0.4)
            elif is_ranked:
                ordered = "bands, in order" if is_banded else f"levels, from lowest {scale.name} to highest"
                panels[-1].set_xlabel(f"{len(x):,} {ordered}")
            else:
                panels[-1].set_xlabel(_short(profile.input.label or profile.input.name, 80))
                spell = profile.input.value_text if profile.input.type == "date" else lambda value: figure(value, 6)
                panels[-1].xaxis.set_major_formatter(FuncFormatter(lambda value, _: spell(float(value))))
        return self.svg

    def heat_map(self, pair: Interaction, scale: Scale) -> str:
        effects, (rows, columns) = np.array(pair.effects), (list(map(_short, n)) for n in (pair.rows, pair.columns))
        is_slanted = max(map(len, columns)) * len(columns) > 90
        left, bottom = 0.55 + 0.07 * max(map(len, rows)), 0.55 + is_slanted * 0.045 * max(map(len, columns))
        with self._drawing([max(0.9, 0.24 * len(rows))], bottom, left) as (panel,):
            norm = CenteredNorm(halfrange=1.25 * (np.abs(np.nan_to_num(effects)).max() or 1))
            mesh = panel.pcolormesh(effects, cmap="RdBu_r", norm=norm, edgecolors="white", linewidth=0.5)
            if len(columns) <= 12:
                for (row, column), effect in np.ndenumerate(effects):
                    shade = "white" if abs(norm(effect) - 0.5) > 0.3 else "black"
                    text = figure(scale.shown(effect), 3)
                    panel.text(column + 0.5, row + 0.5, text, ha="center", va="center", size=8, color=shade)
            else:
                spelled = FuncFormatter(lambda effect, _: figure(scale.shown(effect), 3))
                if solids := panel.figure.colorbar(mesh, format=spelled, fraction=0.04).solids:
                    solids.set_rasterized(False)  # a bitmap would be a file that the page refuses to load
            panel.set_xticks(np.arange(len(columns)) + 0.5, columns, **_SLANT if is_slanted else {})
            panel.set_yticks(np.arange(len(rows)) + 0.5, rows)
            panel.set(ylabel=_short(pair.names[0]), xlabel=_short(pair.names[1]), frame_on=False, ylim=(len(rows), 0))
            panel.tick_params(length=0)
            panel.grid(visible=False)
        return self.svg

    def calibration(self, groups: Sequence[Group]) -> str:
        expected, actual = _means(groups)
        with self._drawing([2.6], 0.5) as (panel,):
            ends = [np.nanmin([expected, actual]), np.nanmax([expected, actual])]
            panel.plot(ends, ends, color=_RULE, linewidth=0.8, linestyle="--")
            panel.plot(expected, actual, "o", color=_ACTUAL)
            panel.set(xlabel="expected", ylabel="actual")
        return self.svg

    def lift(self, groups: Sequence[Group], overall: Group) -> str:
        expected, actual = _means(groups)
        x = np.arange(len(groups)) + 1
        with self._drawing([2.0], 0.5) as (panel,):
            panel.bar(x, actual / (overall.actual or 1), color=_ACTUAL, alpha=0.75, label="actual")
            panel.plot(x, expected / (overall.expected or 1), "o-", color=_INK, label="expected")
            panel.axhline(1, color=_RULE, linewidth=0.8)
            panel.set(xticks=x, xlabel="tenth, from lowest score to highest", ylabel="times the mean")
            panel.legend(ncols=2, loc="upper left")
        return self.svg


def effect_title(scale: Scale) -> str:
    return scale.name if scale.is_ratio else "adds"


def _short(text: str, most: int = 22) -> str:
    return printable(text if len(text) <= most else text[: most - 1] + "…")


def _means(groups: Sequence[Group]) -> np.ndarray:
    return np.array([[group.expected, group.actual] for group in groups], dtype=float).T


def _effects(panel: Axes, profile: Profile, scale: Scale, x: np.ndarray, order: np.ndarray, *, is_line: bool) -> None:
    shown = np.vectorize(scale.shown, otypes=[float])
    effects = shown(profile.effects)[order]
    panel.axhline(scale.shown(0), color=_RULE, linewidth=0.8)
    if profile.intervals and profile.points:
        panel.fill_between(x, *shown(profile.intervals).T, color=_INK, alpha=0.15, linewidth=0)
    elif profile.intervals and not is_line:
        panel.vlines(x, *shown(profile.intervals).T, color=_INK, linewidth=1)
    if is_line:
        panel.plot(x, effects, color=_INK)
    elif profile.intervals:
        panel.plot(x, effects, "o", color=_INK)
    else:
        panel.bar(x, effects - scale.shown(0), bottom=scale.shown(0), color=_INK, width=0.6)
        panel.hlines(effects, x - 0.3, x + 0.3, color=_INK)  # so that the reference shows too
        panel.use_sticky_edges = False
    panel.set_ylabel(effect_title(scale))
    if scale.is_ratio and np.nanmax(effects, initial=0) > 100 * np.nanmin(effects, initial=np.inf):
        panel.set_yscale("log")
        panel.minorticks_off()
    else:
        panel.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    panel.yaxis.set_major_formatter(FuncFormatter(lambda value, _: figure(value, 6)))


def _placed(
    profile: Profile, groups: Sequence[Group], order: np.ndarray, is_ranked: bool
) -> tuple[list[Group], np.ndarray, np.ndarray]:
    """The groups to draw, with the middle and the width of each."""
    if profile.points:
        spanned = [group for group in groups if group.low is not None and group.high is not None]
        low, high = np.array([[group.low, group.high] for group in spanned], dtype=float).reshape(-1, 2).T
        widths = np.maximum(high - low, np.ptp(profile.points) / 60)
        # Equal tenths differ in width, so the height is a density.
        dense = [
            replace(group, weight=group.weight * widths.mean() / w) for group, w in zip(spanned, widths, strict=True)
        ]
        return dense, (low + high) / 2, widths
    by_label = {group.label: group for group in groups}
    own = [by_label.get(profile.labels[at], Group("")) for at in order]
    if not is_ranked:
        return own, np.arange(len(own)), np.full(len(own), 0.6)
    runs = np.array_split(np.arange(len(own)), 20)
    middles, widths = np.array([[run.mean() + 1, 0.9 * len(run)] for run in runs]).T
    return [_pooled([own[at] for at in run]) for run in runs], middles, widths


def _pooled(groups: Sequence[Group]) -> Group:
    weights = np.array([group.weight for group in groups])
    expected, actual = (np.ma.average(np.ma.masked_invalid(means), weights=weights) for means in _means(groups))
    means = (None if mean is np.ma.masked else float(mean) for mean in (expected, actual))
    return Group("", 0, float(weights.sum()), *means)


def _groups(panels: Sequence[Axes], groups: Sequence[Group], x: np.ndarray, widths: np.ndarray) -> None:
    if len(panels) > 1 and groups:
        expected, actual = _means(groups)
        panels[0].plot(x, actual, "o", color=_ACTUAL, label="actual")
        panels[0].plot(x, expected, "_", color=_INK, markersize=14, markeredgewidth=1.6, label="expected")
        panels[0].margins(y=0.3)
        panels[0].legend(ncols=2, loc="lower right", bbox_to_anchor=(1, 0.88), fontsize=8, borderpad=0)
        panels[0].set_ylabel("mean")
        panels[0].yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    panels[-1].bar(x, [group.weight for group in groups], width=widths, color=_EXPOSURE)
    panels[-1].set(ylabel="exposure", yticks=[])
