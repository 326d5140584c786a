"""Rows on which a computed value meets a given number, and rows just to either side.

The value is a black box. Ordinary rows are bred towards each target until some lie on both sides of it; between two
such rows, bisection finds first one column whose change crosses the target, and then the crossing itself.
"""

from collections.abc import Callable, Sequence

import numpy as np

from sqlgen.reference.rows import Floats, Mask, Positions

#: Far beyond rounding error, and finer than anyone types an edge.
NUDGE = 2e-7
_GENERATIONS = 12
_BROOD = 2048  # rows in a generation
_FEW_TARGETS = 16

#: The value for each row of a matrix, with NaN for NULL.
Function = Callable[[Floats], Floats]


@np.errstate(all="ignore")
def crossings(function: Function, usual: Floats, is_ordered: Mask, points: Sequence[float]) -> Floats:
    """Rows like `usual`. A column that is not ordered holds codes, and only ever takes those that it has there."""
    targets: Floats = np.r_[points, np.nextafter(points, np.inf)]  # a whole number may rest on a point before it passes
    rows, values = _bred(function, usual, is_ordered, targets)
    # Some rows step over the target without ever meeting it, so where targets are few each is sought three times.
    reach = np.arange(3 if len(points) <= _FEW_TARGETS else 1)
    first: Positions = np.searchsorted(values, targets)
    met = rows[first[np.isin(targets, values)]]
    crossed = (first > 0) & (first < len(values))
    below = np.maximum(first[crossed, None] - 1 - reach, 0).ravel()
    above = np.minimum(first[crossed, None] + reach, len(rows) - 1).ravel()
    found = _narrowed(function, rows[below], rows[above], is_ordered, targets[crossed].repeat(len(reach)))
    return np.unique(np.vstack([met, *found]), axis=0)


def _bred(function: Function, usual: Floats, is_ordered: Mask, targets: Floats) -> tuple[Floats, Floats]:
    """Rows that have a value, in the order of their values."""
    random, width = np.random.default_rng(0), usual.shape[1]
    rows, values = _ranked(usual, function(usual))
    for _ in range(_GENERATIONS if len(rows) else 0):
        is_short = targets.min() <= values[0] or targets.max() > values[-1]
        if width == 1 and not is_short:
            break
        first = np.searchsorted(values, targets)
        nearest: Positions = np.unique(np.clip([first - 1, first], 0, len(rows) - 1))
        children = rows[nearest].repeat(np.clip(_BROOD // len(nearest), 2, 64), axis=0)
        shape = children.shape
        donated = usual[random.integers(len(usual), size=shape), np.arange(width)]
        children = np.where(random.random(shape) < min(0.5, 2 / width), donated, children)
        if is_short:  # only then, since ordinary rows make the better test
            factors = 10 ** random.uniform(-1, 1, shape) * random.choice([1, 1, 1, -1], shape)
            children = np.where(is_ordered & (random.random(shape) < min(0.5, 1 / width)), children * factors, children)
        rows, values = _ranked(np.vstack([rows, children]), np.r_[values, function(children)])
    return rows, values


def _ranked(rows: Floats, values: Floats) -> tuple[Floats, Floats]:
    order = np.argsort(values, kind="stable")[: np.isfinite(values).sum()]
    return rows[order], values[order]


def _narrowed(function: Function, below: Floats, above: Floats, is_ordered: Mask, targets: Floats) -> list[Floats]:
    """Pairs of rows on the two sides of their targets, brought as near as they can be; then nudged apart."""
    if not len(targets):
        return []
    for _ in range(below.shape[1].bit_length() + 64):
        differing = below != above
        counts = differing.sum(axis=1, keepdims=True)
        swapped = np.where(differing.cumsum(axis=1) <= counts // 2, above, below)
        halfway = np.where(below * above < 0, 0.0, below / 2 + above / 2)
        middle = np.where(counts > 1, swapped, np.where(is_ordered & differing, halfway, below))
        if ((middle == below).all(axis=1) | (middle == above).all(axis=1)).all():
            break
        reached = (function(middle) >= targets)[:, None]
        below, above = np.where(reached, below, middle), np.where(reached, middle, above)
    away = np.sign(above - below) * is_ordered * np.maximum(NUDGE * np.abs(above), 1e-9)
    return [above, above + away, below - away]
