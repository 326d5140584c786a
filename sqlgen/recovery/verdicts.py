"""From observations to a model and a verdict on it, which rows kept out of the fit decide."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from sqlgen.model import Link
from sqlgen.recovery import identification
from sqlgen.recovery.findings import Finding, Verdict
from sqlgen.recovery.identification import FEWEST_HELD_OUT
from sqlgen.recovery.observations import Effect, Observations, columns_of, main_effects
from sqlgen.recovery.precision import could_round_to, exact_tolerance, is_within_rounding, linked, rounding_margin
from sqlgen.recovery.regression import Fit, with_full_rank
from sqlgen.recovery.search.additions import is_main, pruned, with_main_effects
from sqlgen.recovery.search.approximation import closest
from sqlgen.recovery.search.breaks import Break, replaced
from sqlgen.recovery.search.edges import Gap, edges_in, gaps_of
from sqlgen.recovery.search.exact import settled_trials
from sqlgen.recovery.search.simplification import simplified
from sqlgen.recovery.search.trials import Trial, least_variance
from sqlgen.reference import Floats, inverse_link
from sqlgen.reference.rows import Mask

_HELD_OUT_SHARE = 0.2
SEARCH_ROWS = 3_000
_SEARCHES = 3
_WORST_ROWS = 100


@np.errstate(all="ignore")
def investigate(seen: Observations, start: Finding | None, *, approximately: bool) -> Finding | None:
    """The model that matches the rows. Failing that the closest, if `approximately`.

    `start` is a match for some of the rows. The search begins from it, with its rows and those that it misses.
    """
    mains = main_effects(seen.inputs)
    if start is None:
        identification.require_enough_rows(seen)
    training, searched = _split(seen, mains)
    effects, link = mains, None
    if start is None:
        identification.require_separate_inputs(seen.only(searched), mains)
    else:
        missed = start.misses(seen.table, seen.answers)
        searched |= (missed & (np.cumsum(missed) <= SEARCH_ROWS)) | np.isin(seen.positions, start.searched)
        training |= searched
        effects, link = with_main_effects(start.effects, seen.inputs), start.link
        seen = seen.unrounded if start.verdict == "exact" else seen
    near_misses: list[Finding] = []
    for _ in range(_SEARCHES):
        trials = settled_trials(seen.only(searched), effects, link)
        # A rule worth one point must not pass for rounding, once most answers are known to have none.
        seen = seen.unrounded if trials and not trials[0].seen.rounding.any() else seen
        missed = np.zeros(len(seen), dtype=bool)
        for finding in filter(None, (_judged(seen, trial, training, searched) for trial in trials)):
            if finding.is_match or finding.doubt:
                rivals = dict.fromkeys(rival.link for rival in trials if rival.link != finding.link)
                return replace(finding, rival_links=list(rivals), searched=seen.positions[searched])
            # An effect too rare to show among the rows searched may be found once its rows are among them.
            missed[np.argsort(-np.nan_to_num(np.abs(finding.predictions - seen.answers), nan=np.inf))[:_WORST_ROWS]] = (
                True
            )
            near_misses.append(finding)
        missed &= training & ~searched
        if not missed.any():
            break
        searched, effects, link = searched | missed, list(trials[0].effects), trials[0].link
    if not approximately:
        return None
    best = closest(seen.only(searched), seen.only(training), mains)
    predictions = inverse_link(best.link, seen.design(best.effects) @ best.coefficients)
    held_out = _held_out(seen, training)
    smooth = Finding(seen, best.link, best.effects, best.coefficients, best.fit, "approximate", held_out, predictions)
    closer = min([smooth, *near_misses], key=lambda finding: finding.rms_error)
    return replace(closer, doubt=identification.saturation_doubt(seen))


def _split(seen: Observations, effects: Sequence[Effect]) -> tuple[Mask, Mask]:
    """The rows to fit, and those among them on which to choose the link and effects. Both reach every level."""
    design = seen.design(effects)
    count, size = design.shape
    held_out = 0 if seen.is_exhaustive else min(max(int(count * _HELD_OUT_SHARE), FEWEST_HELD_OUT), (count - size) // 2)
    training = np.arange(count) < count - held_out
    if held_out:  # a saturated answer is little of a test, so some of the others are always held out
        training[np.flatnonzero(~np.isin(seen.answers, (0, 1)))[-FEWEST_HELD_OUT:]] = False
    searched = with_full_rank(design, training & (np.arange(count) < max(SEARCH_ROWS, 4 * size)))
    return searched | training, searched


def _held_out(seen: Observations, training: Mask) -> Mask:
    """Where every combination was asked there is no new row to predict, and all are compared."""
    return np.ones(len(seen), dtype=bool) if seen.is_exhaustive or training.all() else ~training


def _judged(seen: Observations, trial: Trial, training: Mask, searched: Mask) -> Finding | None:
    """Every row has its say on where an edge lies within its gap, and nothing else comes from the held-out ones."""
    if (plainer := simplified(trial)) is None:
        return None
    fitted = searched.copy()
    trial, fitted[searched] = plainer
    gaps = gaps_of(trial, seen, fitted)
    edges = edges_in(gaps, seen.inputs)
    effects = list(dict.fromkeys(replaced(trial.effects, edges)))
    return _tested(seen, trial.link, effects, training, {edges[step]: gap for step, gap in gaps.items()})


def _tested(
    seen: Observations, link: Link, offered: Sequence[Effect], training: Mask, gaps: Mapping[Break, Gap]
) -> Finding:
    """Fit the effects to the training rows and predict the others; then use every row for the coefficients."""
    inputs, target, design = seen.inputs, linked(link, seen.answers, seen.rounding), seen.design(offered)
    whole = Fit.of(design, target, training)
    if len(whole.aliased):
        training = with_full_rank(design * (target.weights > 0)[:, None], training)
        whole = Fit.of(design, target, training)
    effects, fit = pruned(offered, inputs, whole, least_variance(seen, link, target))
    design = design[:, columns_of(effects, offered, inputs)]
    final = fit.joined(Fit.of(design, target, ~training))
    coefficients, held_out = _tidied(final.coefficients, design), _held_out(seen, training)
    verdict = _verdict(seen, link, design, fit, final, coefficients)
    doubt = ""
    if is_within_rounding(final.squares, final.spare_rows) or verdict != "approximate":
        # An input counts as having no effect only if the rows could have shown one.
        examined = [effect for effect in offered if effect in effects or is_main(effect)]
        doubt = identification.aliasing_doubt(seen, link, examined, whole.subset(columns_of(examined, offered, inputs)))
    if verdict != "approximate":
        doubt = (
            doubt
            or identification.lone_row_doubt(seen, effects, final.lone_rows(design, target))
            or identification.held_out_doubt(seen, int(np.count_nonzero(target.weights[held_out])))
            or identification.vagueness_doubt(seen, link, effects, final)
        )
    predictions = inverse_link(link, design @ fit.coefficients)
    gaps = {step: gap for step, gap in gaps.items() if any(step.factor in effect for effect in effects)}
    verdict = "approximate" if doubt else verdict
    return Finding(seen, link, effects, coefficients, final, verdict, held_out, predictions, gaps, doubt)


def _verdict(seen: Observations, link: Link, design: Floats, fit: Fit, final: Fit, coefficients: Floats) -> Verdict:
    """Both the `fit` to the training rows and the `final` one must match every answer, held out or not."""
    etas, tolerance = np.array([fit.coefficients, coefficients]) @ design.T, exact_tolerance(link, seen.answers)
    if (np.abs(inverse_link(link, etas) - seen.answers) <= tolerance).all():
        return "exact"
    if not seen.rounding.any() or not is_within_rounding(final.squares, final.spare_rows):
        return "approximate"
    margins = rounding_margin(np.array([fit.variance_factors(design), final.variance_factors(design)]))
    matches = could_round_to(link, etas, margins, seen.answers, seen.rounding + tolerance)
    return "exact up to rounding" if matches.all() else "approximate"


def _tidied(coefficients: Floats, design: Floats) -> Floats:
    """Give 0.3 for 0.30000000000000071, where only floating-point error can be the difference."""
    typical = np.array([np.median(np.abs(column[column != 0])) if column.any() else 1.0 for column in design[:5000].T])
    sizes = (np.median(np.abs(design @ coefficients)) or 1.0) / typical
    short = [round(value, 7 - int(np.log10(size))) for value, size in zip(coefficients.tolist(), sizes, strict=True)]
    return np.where(np.abs(short - coefficients) <= 1e-13 * sizes, short, coefficients) + 0.0
