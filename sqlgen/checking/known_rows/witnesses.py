"""Rows on which a change to any one coefficient, level or edge shows.

Each is one base row with a few columns changed, so their text grows with the model and not with its square.
They hardly depend on the coefficients, so a refit leaves them as they are.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import product

import numpy as np
import pyarrow as pa

from sqlgen.errors import CheckError
from sqlgen.model import (
    Calculation,
    Cell,
    Choice,
    Factor,
    Keyed,
    Level,
    Mean,
    Model,
    Outputs,
    Scored,
    Spec,
    Term,
    Value,
    as_calculation,
    axis_keys,
    input_names,
)
from sqlgen.model.values import read_inputs
from sqlgen.reference import Evaluation, Rows, evaluate, factor_values
from sqlgen.reference.edge_rows import Change, columns_behind, edge_changes, overlaid, scored_rows, usual_rows
from sqlgen.reference.rows import UNKNOWN, Mask, values_of

#: The columns in which a row differs from the base row.
Row = Mapping[str, Level | None]

#: A factor this much smaller than it usually is would hide a change in its coefficient.
_FAINT = 1e-3
_EXTREME = 1e-4


@dataclass(frozen=True)
class Witnesses:
    base: pa.Table  # one row
    rows: Sequence[Row]
    ordinary: int  # the first so many reach the coefficients; the rest are edges, NULLs and extremes

    def table_of(self, rows: Sequence[Row]) -> pa.Table:
        return overlaid(self.base, [{column: [value] for column, value in row.items()} for row in rows])


def witnesses_of(spec: Spec) -> Witnesses:
    calculation = as_calculation(spec)
    usual = _steady_rows(calculation) or scored_rows(spec, usual_rows(spec))
    if not usual:
        raise CheckError("no generated row has a score, so there is nothing to check. Give the inputs a `range`.")
    edges = edge_changes(spec)
    levels = {source.column: source.data_levels for source in calculation.inputs.values() if source.data_levels}
    pool = overlaid(usual, [{}, *([levels] if levels else []), *edges])
    evaluation = evaluate(spec, Rows(spec.inputs, pool), Outputs())
    unscored = sum(evaluation.unscored(name)[: len(usual)].astype(int) for name in calculation.needed)
    base = usual.slice(int(np.argmin(unscored)), 1)
    unchanged = {(column, values_of(base[column])[0]) for column in base.column_names}
    reaching = ({c: v for c, v in pairs if (c, v) not in unchanged} for pairs in _reaching_terms(evaluation, pool))
    ordinary = _distinct([{}, *reaching])
    at_edges = (row for change in edges for row in _rows_of(change))
    return Witnesses(base, _distinct([*ordinary, *at_edges]), len(ordinary))


def _rows_of(change: Change) -> Iterator[Row]:
    for at in range(max(map(len, change.values()))):
        yield {column: values[at] for column, values in change.items() if at < len(values)}


def _distinct(rows: Sequence[Row]) -> list[Row]:
    return list({frozenset(row.items()): row for row in rows}.values())


def _steady_rows(calculation: Calculation) -> pa.Table:
    """Usual rows that follow from only the rough size of each coefficient, if any leave no probability extreme."""

    def size(coefficient: float) -> float:
        return math.copysign(100.0 ** round(math.log(abs(coefficient), 100)), coefficient) if coefficient else 0.0

    def rough(model: Model) -> Model:
        sized = (predictor.with_parameters(map(size, predictor.parameters)) for predictor in model.predictors)
        predictors = tuple(replace(predictor, intercept=0.0) for predictor in sized)
        return replace(model, predictors=predictors, draws={}, covariance=None)

    values = {
        name: replace(value, model=rough(value.model)) if isinstance(value, Scored) else value
        for name, value in calculation.values.items()
    }
    table = scored_rows(calculation, usual_rows(replace(calculation, values=values)))
    parts = evaluate(calculation, Rows(calculation.inputs, table), Outputs()).parts
    is_moderate = np.ones(len(table), bool)
    for name, model in calculation.models.items():
        is_chance = isinstance(model.response, Mean) and model.response.link.gives_probability
        for part, chances in parts.get(name, {}).items():
            if part.startswith("probability_") or (is_chance and part == "prediction"):
                is_moderate &= np.abs(chances - 0.5) < 0.5 - _EXTREME
    return table.filter(is_moderate)


def _reaching_terms(evaluation: Evaluation, pool: pa.Table) -> Iterator[Iterator[tuple[str, Level | None]]]:
    """A row for each cell of each term, in which no other factor of the term is 0."""
    calculation = evaluation.calculation
    behind = columns_behind(calculation)
    cells_of = cache(lambda column: values_of(pool[column]))
    for name, value in calculation.needed.items():
        rows, is_scored = evaluation.rows[name], ~evaluation.unscored(name)
        columns = {source.name: behind[source.column] for source in read_inputs(value)}
        for factors, cells in _cells_by_term(value).items():
            keyed = [factor for factor in factors if isinstance(factor, Keyed)]
            groups = []
            for group, read in _sharing_columns(factors, columns):
                found = _states(group, rows, is_scored)
                states = {key: [{c: cells_of(c)[at] for c in read} for at in places] for key, places in found.items()}
                groups.append(([keyed.index(factor) for factor in group if factor in keyed], states))
            for cell in cells:
                for parts in product(*(states.get(tuple(cell[at] for at in axes), ()) for axes, states in groups)):
                    yield (pair for part in parts for pair in part.items())


def _cells_by_term(value: Value) -> dict[tuple[Factor, ...], dict[Cell, None]]:
    """The combinations of levels and bands that have a coefficient. A choice's cases count as terms too."""
    if isinstance(value, Scored):
        alone = (factor for factor in value.factors if isinstance(factor, Keyed))  # a key that adds 0 is not unknown
        terms = [*value.model.terms(), *(_every_key(factor, value) for factor in alone)]
    elif isinstance(value, Choice):
        cases = (Term((value.by, case), {(key,): 1 for key in keys}) for case, keys in value.branches.items())
        terms = [_every_key(value.by, value), *cases]
    else:
        terms = [Term(value.factors, {(): 1})]
    found: dict[tuple[Factor, ...], dict[Cell, None]] = {}
    for term in terms:
        keyed = [at for at, axis in enumerate(term.axes) if isinstance(axis, Keyed)]
        cells = (tuple(cell[at] for at in keyed) for cell in term.coefficients)
        found.setdefault(term.factors, {}).update(dict.fromkeys(cells))
    return found


def _every_key(factor: Keyed, value: Value) -> Term:
    return Term((factor,), {(key,): 1 for key in axis_keys(factor, value.inputs)})


def _sharing_columns(
    factors: Sequence[Factor], columns: Mapping[str, set[str]]
) -> list[tuple[list[Factor], list[str]]]:
    """The factors in groups that read no column in common, so that each group can be set by itself."""
    groups: list[tuple[list[Factor], list[str]]] = []
    for factor in factors:
        read = {column for name in input_names(factor) for column in columns.get(name, ())}
        joined = [group for group in groups if read.intersection(group[1])]
        groups = [group for group in groups if group not in joined]
        members = [member for group in joined for member in group[0]]
        groups.append(([*members, factor], sorted(read.union(*(group[1] for group in joined)))))
    return groups


def _states(factors: Sequence[Factor], rows: Rows, is_scored: Mask) -> dict[Cell, list[int]]:
    """By the keys of the keyed factors, the first row on each piece of any spline, where no factor is faint."""
    keys, pieces, is_clear = [], [], is_scored.copy()
    for factor in factors:
        values = factor_values(factor, rows)
        if isinstance(factor, Keyed):
            keys.append((axis_keys(factor, rows.inputs), values))
            is_clear &= values != UNKNOWN
            continue
        sizes = np.abs(values).reshape(rows.count, -1)
        usual = [np.median(seen) if len(seen := size[is_scored & (size > 0)]) else 0 for size in sizes.T]
        pieces.append(sizes > _FAINT * np.array(usual))
        is_clear &= pieces[-1].any(axis=1)
    places = np.flatnonzero(is_clear)
    states = np.column_stack([*(values for _, values in keys), *pieces])[places]
    first = np.unique(states[:, 0] if states.shape[1] == 1 else states, axis=0, return_index=True)[1]
    found: dict[Cell, list[int]] = {}
    for at in places[np.sort(first)].tolist():
        found.setdefault(tuple(names[values[at]] for names, values in keys), []).append(at)
    return found
