"""Ordinary rows, and the tables that are made by laying changes over them."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from sqlgen.model import Level, Spec, as_calculation
from sqlgen.reference.edge_rows.changes import COVERING, MOST_VALUES, STRAINING, Change, at_edges, changes_of
from sqlgen.reference.rows import Rows, array_of, values_of
from sqlgen.reference.scores import is_scored
from sqlgen.reference.spans import draw, spans_of

_USUAL_ROWS = 100


def usual_rows(spec: Spec) -> pa.Table:
    """Ordinary rows, which score if any can."""
    if not spec.inputs:
        return pa.table({"no_input": [0]})
    spans, random = spans_of(spec), np.random.default_rng(0)
    for drawn in (_USUAL_ROWS, 100 * _USUAL_ROWS):  # a domain that binds several inputs may leave few
        candidates = draw(spans, drawn, random)
        if len(usual := scored_rows(spec, candidates)) >= _USUAL_ROWS // 4:
            break
    return (usual if len(usual) else candidates).slice(0, _USUAL_ROWS)


def scored_rows(spec: Spec, table: pa.Table) -> pa.Table:
    return table.filter(is_scored(spec, Rows(spec.inputs, table)))


def covering_rows(spec: Spec) -> pa.Table:
    """Rows that score, and that reach every level, listed cell of a term, and edge or knot of a raw input."""
    usual = usual_rows(spec)
    return scored_rows(spec, overlaid(usual, [{}, *changes_of(spec, usual, COVERING)]))


def edge_rows(spec: Spec) -> pa.Table:
    """The covering rows, and those of `edge_changes`."""
    usual = usual_rows(spec)
    changes = changes_of(spec, usual, COVERING + STRAINING)
    table = overlaid(usual, [{}, *changes])
    if as_calculation(spec).lone or len(table) * table.num_columns > MOST_VALUES // 10:
        return table
    # A cap or a grade may hide a change in one row, and show it in another.
    return pa.concat_tables([table, *(overlaid(usual[start:], changes) for start in (1, 2) if start < len(usual))])


def edge_changes(spec: Spec) -> list[Change]:
    """Values at and beside every edge, then NULLs, unseen levels and extremes. Each holds over any usual row."""
    return changes_of(spec, usual_rows(spec), [at_edges, *STRAINING])


def overlaid(usual: pa.Table, changes: Sequence[Change]) -> pa.Table:
    """For each change, usual rows with those columns replaced; for an empty one, the usual rows."""
    sizes = [max(map(len, change.values()), default=len(usual)) for change in changes]
    base = np.arange(sum(sizes), dtype=np.intp) % len(usual)
    placed: dict[str, list[tuple[int, Sequence[Level | None]]]] = {}
    for start, change in zip(np.cumsum([0, *sizes]).tolist(), changes, strict=False):
        for name, values in change.items():
            placed.setdefault(name, []).append((start, values))
    columns = {}
    for name, column in zip(usual.column_names, usual.columns, strict=True):
        taken, choices = base.copy(), values_of(column)
        for start, values in placed.get(name, ()):
            taken[start : start + len(values)] = np.arange(len(values)) + len(choices)
            choices += values
        columns[name] = array_of(choices, column.type).take(taken)
    return pa.table(columns)
