"""The sections that show what each input does: a table and a chart."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

import numpy as np

from sqlgen.model import Model, Term, text_of
from sqlgen.model.coefficients import cell_label
from sqlgen.model.factors import Basis
from sqlgen.model.scales import Scale, scale_of
from sqlgen.review.auditing import Group
from sqlgen.review.reporting.charts import MOST_NAMED, Charts, effect_title
from sqlgen.review.reporting.profiles import Interaction, Profile, curve_at, parameter_intervals, round_values
from sqlgen.views import Block, Chart, Heading, Table, figure, filled_table, percent

_EXTREMES = 8
_MOST_COEFFICIENTS = 60
_DIGITS = 5


class InputSections:
    """Tables too long for their section are kept in `appendix`."""

    def __init__(self, charts: Charts, groups: Mapping[str, Sequence[Group]]) -> None:
        self._charts, self._groups = charts, groups
        self.appendix: list[tuple[str, Table]] = []

    def blocks(self, model: Model, each: Profile | Interaction, *, is_charted: bool) -> Iterator[Block]:
        charts, scale = self._charts if is_charted else None, scale_of(model)
        prefix = f"{each.outcome}: " if each.outcome else ""
        if isinstance(each, Interaction):
            title = prefix + " × ".join(model.inputs[name].label or name for name in each.names)
            yield Heading(title, 3)
            if charts and each.effects:
                part = "" if each.is_whole else " Only the levels with the largest effects are drawn."
                does = "multiplies by" if scale.is_ratio else "adds"
                yield Chart(
                    charts.heat_map(each, scale), f"What {each.term.label} {does}, beyond each input alone.{part}"
                )
            yield from self._coefficients(title, model, [each.term], scale)
            return
        source, groups = each.input, self._groups.get(each.input.column, ())
        title = prefix + (f"{source.label} ({source.name})" if source.label else source.name)
        yield Heading(title, 3)
        if charts:
            yield Chart(charts.profile(each, scale, groups), _caption(each, scale, groups))
        if each.labels:
            yield from self._levels(title, each, scale, groups)
        elif any(term.axes for term in each.terms) or len(each.terms) > 1:
            yield _curve(each, scale)
        if not (each.labels and each.terms[0].axes and len(each.terms) == 1):
            yield from self._coefficients(title, model, each.terms, scale)

    def _levels(self, title: str, profile: Profile, scale: Scale, groups: Sequence[Group]) -> Iterator[Block]:
        every = range(len(profile.labels))
        if len(every) <= MOST_NAMED:
            yield _level_table(profile, scale, groups, every)
            return
        order = np.argsort(profile.effects, kind="stable")[::-1].tolist()
        yield f"The {_EXTREMES} highest and the {_EXTREMES} lowest of {len(every):,} levels. The appendix has them all."
        yield _level_table(profile, scale, groups, [*order[:_EXTREMES], *order[-_EXTREMES:]])
        rows = [[profile.labels[at], figure(scale.shown(profile.effects[at]), _DIGITS)] for at in every]
        self.appendix.append((title, Table(["level", scale.name], rows)))

    def _coefficients(self, title: str, model: Model, terms: Sequence[Term], scale: Scale) -> Iterator[Block]:
        cells = [(term, cell, value) for term in terms for cell, value in term.coefficients.items()]
        if len(cells) > _MOST_COEFFICIENTS:
            rows = [[cell_label(term, cell) or term.label, figure(value, 8)] for term, cell, value in cells]
            self.appendix.append((title, Table(["level", "coefficient"], rows)))
            yield f"The appendix has its {len(cells):,} coefficients."
            return
        names = [term.parameter_name(cell) for term, cell, _ in cells]
        intervals = parameter_intervals(model, names, np.array([value for _, _, value in cells]))
        curves = [text_of(axis) for term in terms for axis in term.axes if isinstance(axis, Basis)]
        yield filled_table(
            {
                "term": [term.label for term, _, _ in cells],
                "level": [cell_label(term, cell) for term, cell, _ in cells],
                "coefficient": [figure(value, 8) for _, _, value in cells],
                "95% interval": [_interval(scale_of(None), ends) for ends in intervals],
                scale.name: [figure(scale.shown(v), 6) for _, _, v in cells] if scale.is_ratio and not curves else [],
            }
        )
        yield from (f"The curve is {text}." for text in islice(dict.fromkeys(curves), 4) if len(text) < 600)


def _caption(profile: Profile, scale: Scale, groups: Sequence[Group]) -> str:
    name = profile.input.name
    what = f"The {scale.name}" if scale.is_ratio else "What is added"
    origin = "" if profile.origin is None else f", against {name} = {profile.input.value_text(profile.origin)}"
    has_intervals = profile.intervals and len(profile.labels) <= MOST_NAMED
    below = ["actual against expected"] * any(g.actual is not None for g in groups) + ["exposure"] * bool(groups)
    sentence = f"{what} at each {'value' if profile.points else 'level'} of {name}{origin}"
    sentence += ", with its 95% interval." if has_intervals else "."
    return f"{sentence} Below: {', then '.join(below)}." if below else sentence


def _interval(scale: Scale, ends: tuple[float, float]) -> str:
    return "" if ends[0] == ends[1] else " to ".join(figure(scale.shown(end)) for end in ends)


def _level_table(profile: Profile, scale: Scale, groups: Sequence[Group], places: Sequence[int]) -> Table:
    by_label, total = {group.label: group for group in groups}, sum(group.weight for group in groups)
    own = [by_label.get(profile.labels[at], Group("")) for at in places] if by_label.keys() & profile.labels else []
    has_actual = any(group.actual is not None for group in own)
    return filled_table(
        {
            "level": [profile.labels[at] or '""' for at in places],
            effect_title(scale): [figure(scale.shown(profile.effects[at]), _DIGITS) for at in places],
            "95% interval": [_interval(scale, profile.intervals[at]) for at in places] if profile.intervals else [],
            "exposure": [figure(group.weight) for group in own],
            "share": [percent(group.weight / total) for group in own] if total else [],
            **(experience_columns(own) if has_actual else {}),
        }
    )


def experience_columns(groups: Sequence[Group]) -> dict[str, list[str]]:
    return {
        "actual": [figure(group.actual) for group in groups],
        "expected": [figure(group.expected) for group in groups],
        "actual / expected": ["" if group.ratio is None else f"{group.ratio:.3f}" for group in groups],
    }


def _curve(profile: Profile, scale: Scale) -> Table:
    source = profile.input
    points = round_values(profile.points[0], profile.points[-1], is_whole=source.type != "number")
    effects = curve_at(source, profile.terms, points, profile.origin)[0]
    row = [effect_title(scale), *(figure(scale.shown(effect)) for effect in effects)]
    return Table([source.name, *map(source.value_text, points)], [row])
