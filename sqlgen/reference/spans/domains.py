"""What factors of one input say about it: where they are defined, where they break, and how far they move."""

import math
from collections.abc import Mapping

import numpy as np

from sqlgen.model import Bands, Basis, Call, Column, Const, Expr, Factor, Input, Polynomial, input_names
from sqlgen.model.functions import COMPARISONS
from sqlgen.reference.design import factor_values
from sqlgen.reference.rows import UNKNOWN, Floats, Rows

_BOUNDING = (*COMPARISONS, "min", "max", "between")
_SIZES = 10 ** (np.arange(-120, 121) / 8)
_NUMBER_LINE = np.r_[-_SIZES[::-1], 0.0, _SIZES]


def _values(factor: Factor, source: Input, x: Floats) -> Floats:
    """A factor of one input at these values, with NaN for NULL; of a basis, its first function."""
    values = factor_values(factor, Rows({source.name: Input(source.name)}, {source.name: x.ravel()}))
    if isinstance(factor, Bands):
        values = np.where(values == UNKNOWN, np.nan, 0.0)
    return np.asarray(values[:, 0] if isinstance(factor, Basis) else values).reshape(x.shape)


def breaks_of(node: Call | Bands | Basis, source: Input) -> list[float]:
    """Its knots, band edges or thresholds, in the input's own units."""
    if isinstance(node, Polynomial):
        spread = math.sqrt(3 * node.norm2[2] / node.norm2[1])  # of uniform data with the fitted variance
        return _solutions(node.argument, [node.alpha[0] - spread, node.alpha[0] + spread], source)
    if not isinstance(node, Call):
        return _solutions(node.argument, list(node.edges if isinstance(node, Bands) else node.knots), source)
    constants = [argument.value for argument in node.arguments if isinstance(argument, Const)]
    if node.function not in _BOUNDING or len(constants) != len(node.arguments) - 1:
        return []
    return _solutions(next(part for part in node.arguments if not isinstance(part, Const)), constants, source)


def _solutions(argument: Expr, targets: list[float], source: Input) -> list[float]:
    """For each finite target, the largest input at which `argument` crosses it."""
    wanted = np.array([target for target in targets if math.isfinite(target)])
    if isinstance(argument, Column):
        return [float(target) for target in wanted]
    sides = np.sign(_values(argument, source, _NUMBER_LINE) - wanted[:, None])
    crossings = (sides[:, :-1] * sides[:, 1:] <= 0) & (sides[:, :-1] != sides[:, 1:])
    wanted, crossings = wanted[crossings.any(axis=1)], crossings[crossings.any(axis=1)]
    last = crossings.shape[1] - 1 - crossings[:, ::-1].argmax(axis=1)
    low, high = _NUMBER_LINE[last], _NUMBER_LINE[last + 1]
    side = np.sign(_values(argument, source, low) - wanted)
    for _ in range(50):
        middle = (low + high) / 2
        same = np.sign(_values(argument, source, middle) - wanted) == side
        low, high = np.where(same, middle, low), np.where(same, high, middle)
    return [float(x) for x in high]


def domain_of(factors: list[Factor], source: Input, breaks: list[float]) -> tuple[float, float]:
    """The unbroken stretch where no factor is NULL: the one that holds most of the declared range, or else the last."""
    if not factors:
        return -math.inf, math.inf
    marks = np.array([*breaks, *(source.range or ())])
    declared = np.linspace(*source.range, 1001) if source.range else marks
    x = np.unique(np.r_[_NUMBER_LINE, declared, marks, np.nextafter(marks, np.inf), np.nextafter(marks, -np.inf)])
    x = x[(x == 0) | (np.abs(x) >= _SIZES[0])]
    defined = np.all([np.isfinite(_values(factor, source, x)) for factor in factors], axis=0)
    if not defined.any():
        return -math.inf, math.inf
    runs = np.flatnonzero(np.diff(np.r_[False, defined, False])).reshape(-1, 2) - [0, 1]
    ends = np.r_[-np.inf, x[1:-1], np.inf][runs][::-1]
    low, high = ends[np.diff(np.clip(ends, *source.range)).argmax() if source.range else 0]
    return float(low), float(high)


@np.errstate(all="ignore")
def sized_stretch(
    source: Input, uses: Mapping[Factor, float], limits: tuple[float, float], effect: float
) -> tuple[float, float]:
    """Of stretches of every size, the one over which the input's terms change by about `effect`."""
    sign = 1 if limits[1] > 0 else -1
    origin = max(limits[0], 0.0) if sign > 0 else limits[1]
    x = origin + sign * _SIZES[:, None] * np.linspace(0.2, 1, 5)
    change = np.zeros(len(_SIZES))
    for factor, size in uses.items():
        alone = isinstance(factor, Call) and input_names(factor) == [source.name]
        if alone or isinstance(factor, Column):
            change += size * np.ptp(_values(factor, source, x) if alone else x, axis=1)
    # The second part settles the size where the change says nothing, as for a logarithm.
    cost = np.abs(np.log((change + 1e-300) / effect)) + 0.05 * np.abs(np.log(_SIZES / 10))
    cost[np.isnan(cost) | (x.max(axis=1) > limits[1]) | (x.min(axis=1) < limits[0])] = np.inf
    best = x[cost.argmin()]
    return float(best.min()), float(best.max())
