"""Why a row scored as it did: what each term contributes, and which terms or inputs matter most."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from sqlgen.batching import batches
from sqlgen.model import Level, Model, Outputs
from sqlgen.reference.adverse import pushes
from sqlgen.reference.baseline import baseline_of
from sqlgen.reference.design import linear_predictor, term_values
from sqlgen.reference.rows import Floats, Mask, Rows, Scores

_RANKED_CELLS = 2**16  # at a time, which stay in the processor's cache


def explanation_parts(model: Model, rows: Rows, outputs: Outputs, unscored: Mask, fixed: Mapping[str, Level]) -> Scores:
    parts: Scores = {}
    if outputs.adverse:
        each = pushes(model, outputs, fixed)
        sizes = (linear_predictor(push, rows) for push in each.values())
        parts = _reasons(list(each), (np.where(size > 0, size, np.nan) for size in sizes), unscored, outputs)
        if not outputs.contributions:
            return parts
    baseline = baseline_of(model, outputs.baseline)
    origins = baseline.origins
    amounts: Iterable[Floats] = (term_values(origin.term, rows) - origin.value for origin in origins)
    if outputs.contributions:
        amounts = [np.where(unscored, np.nan, amount) for amount in amounts]
        parts["baseline"] = np.where(unscored, np.nan, baseline.total)
        parts |= zip(outputs.contribution_names(model), amounts, strict=True)
    if outputs.reasons and not outputs.adverse:
        strengths = (o.weight * np.abs(amount) + o.bonus for o, amount in zip(origins, amounts, strict=True))
        parts |= _reasons([origin.label for origin in origins], strengths, unscored, outputs)
    return parts


def _reasons(labels: Sequence[str], strengths: Iterable[Floats], unscored: Mask, outputs: Outputs) -> Scores:
    """The labels, strongest first. A strength that is NULL gives no reason."""
    names = outputs.reason_names
    weaknesses = np.full((max(len(labels), len(names)), len(unscored)), np.nan)  # NaN sorts last
    for row, strength in zip(weaknesses, strengths, strict=False):
        np.negative(strength, out=row, where=~unscored)
    ranked = np.empty((len(names), len(unscored)), dtype=np.intp)
    size = max(1, _RANKED_CELLS // len(weaknesses))
    for block, places in zip(batches(weaknesses.T, size), batches(ranked.T, size), strict=True):
        order = np.argsort(block, kind="stable")[:, : len(names)]
        places[:] = np.where(np.isnan(np.take_along_axis(block, order, axis=1)), -1, order)
    return dict(zip(names, np.array([*labels, None], dtype=object)[ranked], strict=True))
