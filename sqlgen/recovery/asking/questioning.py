"""Asking a black box in growing batches, until some model matches its answers or the budget is spent."""

from itertools import combinations

import numpy as np
import pyarrow as pa

from sqlgen.model import Categorical
from sqlgen.recovery.asking.inquiry import Inquiry
from sqlgen.recovery.columns import typed_table
from sqlgen.recovery.findings import Finding
from sqlgen.recovery.observations import Undecided, main_effects, predictor_of, width
from sqlgen.recovery.precision import linked
from sqlgen.recovery.verdicts import SEARCH_ROWS
from sqlgen.reference import Rows, design_matrix, inverse_link
from sqlgen.synthetic.selection import select_rows

#: Even the smallest budget keeps this many rows to ask about where the model scores highest and lowest.
_EXTREME_ROWS = 8

_GROWTH = 4
_POOL = 6_000


def first_finding(inquiry: Inquiry, first: int) -> Finding:
    """The first model to match, or the closest once the budget is spent."""
    space, total = inquiry.space, min(first, inquiry.budget)
    batch = space.draw(max(total - _EXTREME_ROWS, space.fewest_rows), inquiry.rng)
    while True:
        inquiry.keep(*inquiry.ask(batch))
        inquiry.ordinary = inquiry.spent
        is_last = not inquiry.left or len(batch) >= space.combinations
        # A search reads only so many rows, so more would not help one that failed on all of those.
        is_plenty = inquiry.spent > max(1.3 * SEARCH_ROWS, 5 * space.coefficients) and not _is_saturated(inquiry)
        try:
            # The closest model takes a while to find. Before the end it only serves to steer clear of saturation.
            finding = inquiry.examine(approximately=is_last or is_plenty or _is_saturated(inquiry))
        except Undecided:
            if is_last:
                raise
            finding = None
        if finding and is_plenty and not finding.doubt:
            return finding
        # Saturated answers hide whatever else goes on in their rows, so they are made up for.
        if finding and (is_last or (finding.is_match and _is_well_informed(finding, first))):
            return finding
        total = min(_GROWTH * total, inquiry.budget)
        count = max(total - inquiry.spent - _EXTREME_ROWS, min(_EXTREME_ROWS, inquiry.left))
        telling = unsaturated(finding, inquiry, count // 2) if finding else batch[:0]
        batch = pa.concat_tables([telling, space.draw(count - len(telling), inquiry.rng)])


def _is_well_informed(finding: Finding, wanted: int) -> bool:
    telling = np.count_nonzero(linked(finding.link, finding.seen.answers, finding.seen.rounding).weights)
    return bool(telling >= 0.8 * min(wanted, len(finding.seen)))


def _is_saturated(inquiry: Inquiry) -> bool:
    return bool(np.isin(inquiry.answers, (0, 1)).mean() > 0.2)


def extremes(finding: Finding, inquiry: Inquiry) -> pa.Table:
    """Where the model scores highest and lowest, which is where a cap on the score would be."""
    pool = inquiry.space.independent(_POOL, inquiry.rng)
    order = np.argsort(finding.etas(pool))
    return pool.take(np.r_[order[: _EXTREME_ROWS // 2], order[-_EXTREME_ROWS // 2 :]])


def unsaturated(finding: Finding, inquiry: Inquiry, count: int) -> pa.Table:
    """Rows that the model so far expects to score well inside 0 and 1; none unless many answers are saturated."""
    if not (count and finding.link.gives_probability and _is_saturated(inquiry)):
        return inquiry.rows[:0]
    pool = inquiry.space.independent(max(_POOL, 10 * count), inquiry.rng)
    chance = inverse_link(finding.link, finding.etas(pool))
    # Pairs of levels are included so that none is left with saturated answers alone, which could hide a rule for it.
    inputs = finding.seen.inputs
    effects = main_effects(inputs)
    for pair in combinations([factor for (factor,) in effects if isinstance(factor, Categorical)], 2):
        if sum(width(effect, inputs) for effect in (*effects, pair)) < count:
            effects.append(pair)
    design = design_matrix(predictor_of(effects, inputs), Rows(inputs, typed_table(pool)))
    return pool.take(select_rows(np.nan_to_num(design * (chance * (1 - chance))[:, None]), count)[:count])
