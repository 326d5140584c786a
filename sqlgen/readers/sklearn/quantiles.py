"""QuantileTransformer, and the straight lines between points that it and isotonic regression draw."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from sqlgen.model import Bands, BSpline, input_names
from sqlgen.readers.core.features import Feature, apply, clipped
from sqlgen.readers.sklearn.columns import Raw, Slot, as_shown, note_ranges, number
from sqlgen.readers.sklearn.fits import named, value
from sqlgen.reference import Floats

#: With normal output, scikit-learn takes a value this near an end for the end, and keeps ranks this far from 0 and 1.
_NEAR_END = 1e-7


def interpolated(x: Feature, knots: Floats, heights: Floats) -> Feature:
    """Level beyond the outer knots."""
    if len(knots) == 1:
        return apply("+", apply("*", x, 0.0), float(heights[0]))
    return Feature.coded(BSpline(x.expression, tuple(knots), 1, "constant"), dict(enumerate(heights.tolist())))


def quantile_transformer(step: Any, slots: Sequence[Slot]) -> list[Slot]:
    note_ranges(slots, step.quantiles_[0], step.quantiles_[-1])
    features: list[Slot] = []
    for slot, quantiles in zip(slots, step.quantiles_.T.astype(float), strict=True):
        rank = _rank(slot, quantiles, step.references_)
        features.append(_normal(slot, rank, quantiles) if step.output_distribution == "normal" else rank)
    return features


def _rank(slot: Slot, quantiles: Floats, ranks: Floats) -> Feature:
    """A line without jumps, plus a step at each value that several quantiles share. That value is halfway up."""
    x = number(slot)
    knots, first, counts = np.unique(quantiles, return_index=True, return_counts=True)
    jumps = ranks[first + counts - 1] - ranks[first]
    risen = np.cumsum(jumps)
    line = interpolated(x, knots, ranks[first] - (risen - jumps))
    if not (is_tied := counts > 1).any():
        return line
    at_ties = risen - jumps / 2
    at_ties[-1], at_ties[0] = risen[-1], 0.0  # the ends rank 1 and 0
    ties = tuple(knots[is_tied])
    specials = {
        tie: at for each in (ties, as_shown(slot, ties)) for tie, at in zip(each, at_ties[is_tied], strict=True)
    }
    steps = Bands(x.expression, (-math.inf, *ties, math.inf), "left", specials=tuple(specials))
    heights = map(float, [0, *risen[is_tied], *specials.values()])
    return apply("+", line, Feature.coded(steps, dict(enumerate(heights))))


def _normal(slot: Slot, rank: Feature, quantiles: Floats) -> Feature:
    x, ends = number(slot), quantiles[[0, -1]].tolist()
    name = "_".join(input_names(x.expression))
    shown = as_shown(slot, ends) if isinstance(slot, Raw) else ends
    is_lowest = apply("<", apply("-", x, _NEAR_END), max(ends[0], shown[0]))
    is_highest = apply(">", apply("+", x, _NEAR_END), min(ends[1], shown[1]))
    rank = apply("ifelse", is_lowest, 0.0, apply("ifelse", is_highest, 1.0, value(named(f"{name}_rank", rank))))
    margin = _NEAR_END - math.ulp(1.0)
    return value(named(f"{name}_normal", apply("normal_quantile", clipped(rank, margin, 1 - margin))))
