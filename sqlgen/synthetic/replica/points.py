"""The design points: a well-conditioned few of the candidate rows, and the coding that they identify."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from sqlgen.errors import InputError, listing, option
from sqlgen.model import Call, Categorical, Column, Model, Predictor, walk
from sqlgen.reference import Floats, Rows, design_matrix, factor_values
from sqlgen.reference.rows import Positions
from sqlgen.synthetic.replica.candidates import draw_clouds
from sqlgen.synthetic.replica.coding import Coding, label_of
from sqlgen.synthetic.replica.placement import as_drawn, between_classes, in_window
from sqlgen.synthetic.replica.reshaping import reshaped
from sqlgen.synthetic.replica.steering import Steering
from sqlgen.synthetic.replica.window import is_linear
from sqlgen.synthetic.selection import select_rows

Progress = Callable[[float], None]


@dataclass(frozen=True)
class Points:
    columns: dict[str, pa.Array]
    rows: Rows
    offset: Floats
    etas: Floats  # offset included; a column for each column of the coding's coefficients
    coding: Coding


@dataclass(frozen=True)
class Search:
    seed: int
    exact: bool  # the trainer fits the linear predictor
    spare: bool  # two points for each column, and not one
    fractions: bool  # prefer points at which the probability is a simple fraction
    pairwise: bool  # separate points for each boundary between a softmax's classes


def choose_points(model: Model, coding: Coding, search: Search, show_progress: Progress) -> Points:
    rng = np.random.default_rng(search.seed)
    for wide in (False, True):
        points = _points(model, coding, search, rng, show_progress, wide=wide)
        if points and _is_equivalent(model, coding, points.coding, rng):
            return points
    if points is None:
        raise InputError(
            f"no row within the inputs' ranges has a prediction that the {model.family.name} family can be fitted to. "
            f"Widen the ranges under `inputs`, or fit the linear predictor with {option('route', 'exact')}."
        )
    raise InputError(
        f"no rows were found that tell {listing(map(label_of, coding.absent_from(points.coding)))} from the other "
        "terms, so a refit would score some real rows wrongly. Under `inputs`, give ranges in which each term varies; "
        f"if predictions there are 0 or 1, use {option('route', 'exact')}."
    )


@np.errstate(all="ignore")
def _points(
    model: Model, coding: Coding, search: Search, rng: np.random.Generator, show_progress: Progress, *, wide: bool
) -> Points | None:
    completed = coding.completed(model)
    values = merits = None
    for cloud in draw_clouds(model, completed.terms, rng, wide=wide):  # the best rows so far meet each new cloud
        steering = Steering(cloud, coding.reference)
        more, their_merits = _candidates(steering, completed, search, rng, wide=wide)
        if values is not None and merits is not None:
            more, their_merits = np.vstack([values, more]), np.hstack([merits, their_merits])
        if len(more):
            chosen = np.unique(_best_rows(design_matrix(completed, cloud.rows(more)), their_merits, spare=search.spare))
            values, merits = more[chosen], their_merits[:, chosen]
        del more
        show_progress(0.9 * cloud.share_drawn)
    if values is None:
        return None
    values = np.nan_to_num(np.unique(np.nan_to_num(values, nan=np.inf), axis=0), posinf=np.nan)
    identified = coding.identified(cloud.rows(values))
    if not identified.parameters:
        return None
    if search.seed and not search.spare:  # the first draw keeps its short numbers
        values = reshaped(values, steering, identified, rng)
    rows = cloud.rows(values)
    offset = factor_values(model.offset, rows) if model.offset else np.zeros(rows.count)
    return Points(cloud.table(values), rows, offset, steering.etas(values), identified)


def _candidates(
    steering: Steering, completed: Predictor, search: Search, rng: np.random.Generator, *, wide: bool
) -> tuple[Floats, Floats]:
    """The rows that a trainer could use, and their merits."""
    if is_linear(steering.cloud.model):
        values, merits = as_drawn(steering)
    elif search.pairwise:
        values, merits = between_classes(steering, rng)
    else:
        values, merits = in_window(steering, rng, fractions=search.fractions)
    if search.exact:  # any row will do, though one in the window also shows whether the link is applied rightly
        merits = np.where(np.isfinite(steering.etas(values)).T, np.fmax(merits, 0.05), np.nan)
    design = design_matrix(completed, steering.cloud.rows(values))
    usable = np.isfinite(merits).all(axis=0) & np.isfinite(design).all(axis=1)
    if wide and usable.any():  # a huge number adds much volume, and nothing to the conditioning
        merits /= np.maximum(np.abs(design) / (np.quantile(np.abs(design[usable]), 0.6, axis=0) + 1), 1).max(axis=1)
    return values[usable], merits[:, usable]


def _best_rows(design: Floats, merits: Floats, *, spare: bool) -> Positions:
    # The floor keeps a row that alone reaches some cell from being taken for rounding error.
    merits = np.maximum(merits / merits.max(axis=1, keepdims=True), 1e-7)
    count = 2 * design.shape[1] if spare else 0
    return np.concatenate([select_rows(design, count, weights=merit) for merit in merits])


@np.errstate(all="ignore")
def _is_equivalent(model: Model, coding: Coding, identified: Coding, rng: np.random.Generator) -> bool:
    """Whether any columns that were dropped are redundant everywhere, and not just within the declared ranges."""
    if not (absent := coding.absent_from(identified)):
        return True
    numbers = {node.name for factor in model.factors for node in walk(factor) if isinstance(node, Column)}
    if any(model.inputs[name].unseen is not None for name in numbers):
        return False  # as a number an unseen level keeps its own value, which no row tries
    unbounded = replace(model, inputs={name: replace(source, range=None) for name, source in model.inputs.items()})
    parts = []
    for cloud in draw_clouds(unbounded, coding.completed(model).terms, rng, wide=True):
        rows = cloud.rows(cloud.values)
        before, after = coding.design(rows), identified.design(rows)
        scored = np.isfinite(before).all(axis=1)
        gaps = before @ coding.coefficients - after @ identified.coefficients
        sizes = np.abs(before) @ np.abs(coding.coefficients) + np.abs(after) @ np.abs(identified.coefficients)
        if not (np.abs(gaps) <= 1e-9 * sizes)[scored].all():
            return False
        parts.append(before[:, list(map(coding.parameters.index, absent))][scored])
    for (factors, _), column in zip(absent, np.vstack(parts).T, strict=True):
        computed = any(isinstance(node, Call) for factor in factors for node in walk(factor))
        unreached = not column.any() and not all(isinstance(factor, Categorical) for factor in factors)
        if unreached or (computed and not np.ptp(column)):
            return False  # more likely a threshold that no row crossed than a constant
    return True
