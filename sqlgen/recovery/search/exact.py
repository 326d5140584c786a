"""The search for a link and effects that leave nothing unexplained but the answers' rounding.

Under the right link the answers are linear in the right effects, so no iteration is needed: each link is tried by
least squares on its own scale.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter

import numpy as np

from sqlgen.model import Link
from sqlgen.recovery.observations import Effect, Observations
from sqlgen.recovery.precision import FEWEST_STEPS
from sqlgen.recovery.search.additions import MAX_ADDED
from sqlgen.recovery.search.breaks import breaks_in
from sqlgen.recovery.search.trials import PATIENCE, Trial, each_link

#: A round that takes less than this share off the errors counts as idle.
_PROGRESS = 0.05
_MOST_STEPS, _MOST_BENDS = {"number": 50, "integer": 120}, 10  # in one input
_ROUNDS_A_LINK = 3
#: In one input: of a first model, and added to one that is known.
_FEW_STEPS, _FEW_MORE_STEPS = 8, 2


def settled_trials(seen: Observations, effects: Sequence[Effect], likely: Link | None = None) -> list[Trial]:
    """The first trials to explain the answers, the likeliest first; none if no link does.

    Given a `likely` link, the effects are those of a model that has explained other rows, so they are only added to.
    """
    design = seen.design(effects)
    trials = [Trial(seen, likely, effects, design)] if likely else each_link(seen, effects, design)
    breaks_first = likely or min(trials, key=attrgetter("misfit")).steps_lead
    searches = (_with_breaks, _with_curves) if breaks_first else (_with_curves, _with_breaks)
    is_in_doubt = likely and seen.rounding.any()  # rounding may have hidden the difference between two links
    rivals = [trial for trial in each_link(seen, effects, design) if trial.link != likely] if is_in_doubt else []
    settled = _settled([*trials, *rivals]) or next((found for search in searches if (found := search(trials))), [])
    linear = next((trial for trial in settled if trial.link.name == "identity"), None)
    return (_unrounded(linear) if linear and seen.rounding.any() else []) or settled


def _unrounded(linear: Trial) -> list[Trial]:
    """Whole points on a scorecard look rounded, and a rule worth one point would pass for their rounding.

    But a rounded line is a flight of steps too, so only a few may be added.
    """
    start = [replace(linear, seen=linear.seen.unrounded, doubtful=0)]
    most = len(breaks_in(linear.effects)) + FEWEST_STEPS // 2
    found = _with_curves(start) or _with_breaks(start)
    return [trial for trial in found if trial.link == linear.link and len(breaks_in(trial.pruned.effects)) <= most]


def _settled(trials: list[Trial]) -> list[Trial]:
    settled = [trial for trial in trials if trial.is_testable and trial.is_settled]
    return sorted(settled, key=lambda trial: trial.cost) if len(settled) > 1 else settled


def _with_curves(trials: list[Trial]) -> list[Trial]:
    """All links add one effect a round, which makes the first to arrive the simplest."""
    for _ in range(MAX_ADDED + 1):
        if settled := _settled(trials):
            return settled
        trials = [longer for trial in trials if trial.is_testable and (longer := trial.extended())]
    return []


def _with_breaks(trials: list[Trial]) -> list[Trial]:
    """Steps alone are quicker to find. But enough of them follow any slope, so many call for a try with bends."""
    banded, before = _grown(trials, bends=False), set(breaks_in(trials[0].effects))
    new = Counter(part.name for trial in banded[:1] for part in set(breaks_in(trial.pruned.effects)) - before)
    if banded and max(new.values(), default=0) <= (_FEW_MORE_STEPS if len(trials) == 1 else _FEW_STEPS):
        return banded
    return min(filter(None, (banded, _grown(trials, bends=True))), key=lambda found: found[0].cost, default=[])


def _grown(trials: list[Trial], *, bends: bool) -> list[Trial]:
    """A break shows under a wrong link too, so only the best link looks for them, and any others share its finds."""
    least, idle, is_open = np.inf, 0, len(trials) > 1
    for round_number in range(MAX_ADDED):
        if settled := _settled(trials):
            return settled
        best = min(trials, key=attrgetter("misfit"))
        idle = 0 if best.misfit < least - _PROGRESS else idle + 1
        least = min(least, best.misfit)
        if idle >= PATIENCE or not best.is_testable or not best.seen.distinct_numbers:
            break
        if (longer := best.with_breaks(bends=bends)).effects == best.effects or _has_too_many_breaks(longer):
            break
        is_time_to_compare = is_open and (idle or round_number % _ROUNDS_A_LINK == 0 or longer.is_settled)
        trials = each_link(best.seen, longer.effects, longer.design) if is_time_to_compare else [longer]
    return []


def _has_too_many_breaks(trial: Trial) -> bool:
    """Breaks would follow a spline for as long as there are rows, and never arrive."""
    counts = Counter((part.name, part.is_step) for part in breaks_in(trial.effects))
    return any(
        count > (_MOST_STEPS[trial.seen.inputs[name].type] if is_step else _MOST_BENDS)
        for (name, is_step), count in counts.items()
    )
