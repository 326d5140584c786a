"""`diff`: what changed in meaning between two specs, and what that does to real rows."""

from collections.abc import Sequence

import numpy as np

from sqlgen.checking.user_rows import UserRows, in_turn
from sqlgen.errors import InputError, did_you_mean, listing, option
from sqlgen.model import Calculation, ColumnType, Input, Outputs, Spec, as_calculation
from sqlgen.reference import Rows, evaluate
from sqlgen.reference.edge_rows import usual_rows
from sqlgen.review.diffing.changes import Change, changes_between
from sqlgen.review.diffing.impact import Impact, ImpactSums
from sqlgen.review.diffing.result import Diff
from sqlgen.review.diffing.witness import evaluations_of, rows_can_decide, witness
from sqlgen.review.exposure import is_exposure
from sqlgen.tabular.frames import Frame
from sqlgen.views import counted


def diff(
    old: Spec,
    new: Spec,
    data: Frame = None,
    *,
    weight: str | None = None,
    select: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> Diff:
    """Say what changed in meaning from `old` to `new`. A new reference level, order or spelling is no change.

    With `data` (a file or a frame), add the impact on those rows, weighted by the column `weight`.
    `select` names the output whose impact is measured: by default the prediction, or else the last number.
    """
    if data is None and (weight or select):
        raise InputError(f"{option('weight' if weight else 'select')} is for the impact. Add {option('data')}.")
    sides = as_calculation(old), as_calculation(new)
    shared = _shared_outputs(sides)
    usual = [usual_rows(side) for side in sides]
    rows = [evaluate(side, Rows(side.inputs, table), Outputs()).rows for side, table in zip(sides, usual, strict=True)]
    changes = changes_between(*sides, rows)
    if rows_can_decide(changes, sides) if changes else old != new:
        row = witness(sides, shared, usual)
        changes = (changes or [row]) if row else []
    impact = None if data is None else _impact(sides, shared, UserRows(data, decimal, sheet), weight, select)
    if not changes and impact and impact.changed_rows:
        changes = [Change("score", "data", f"{counted(impact.changed_rows, 'row')} score differently")]
    return Diff(old.name, new.name, not changes, tuple(changes), impact)


def _shared_outputs(sides: Sequence[Calculation]) -> list[tuple[str, str]]:
    old, new = (Outputs().names(side) for side in sides)
    main = tuple(Outputs().main_name(side) for side in sides)
    return [(name, name) for name in new if name in old] or [(main[0], main[1])]


def _impact(
    sides: Sequence[Calculation],
    shared: Sequence[tuple[str, str]],
    rows: UserRows,
    weight: str | None,
    select: str | None,
) -> Impact:
    old, new = (Outputs().columns(side) for side in sides)
    numbers = {b: (a, b) for a, b in shared if old[a].type == new[b].type == "number"}
    if select and select not in numbers:
        hint = did_you_mean(select, numbers)
        raise InputError(f"{option('select', select)}: both must give that number.{hint} They give {listing(numbers)}.")
    score = numbers.get(select or "prediction") or next(reversed(numbers.values()), None)
    exposed = [is_exposure(side, name, weight) for side, name in zip(sides, score, strict=True)] if score else []
    sums = ImpactSums(score, shared, exposed)
    others: dict[str, ColumnType] = {**sides[0].column_types, **({weight: "number"} if weight else {})}
    others = {name: kind for name, kind in others.items() if name not in sides[1].column_types}
    with in_turn(rows.batches(sides[1], others), "Comparing") as tables:
        for table in tables:
            weights = Rows({weight: Input(weight)}, table).numbers(weight) if weight else np.ones(len(table))
            sums.add(evaluations_of(sides, table), table, weights)
    return sums.result()
