"""A search with breaks takes in more than it needs. This leaves the plainest effects that explain the same rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sqlgen.model import Categorical, Column, IsMissing, input_names
from sqlgen.recovery.observations import Effect, column_numbers
from sqlgen.recovery.precision import roundest
from sqlgen.recovery.search.additions import with_effect, with_main_effects
from sqlgen.recovery.search.breaks import Break, break_of, breaks_in, replaced
from sqlgen.recovery.search.trials import Trial
from sqlgen.reference.rows import Mask

#: With more steps than this, and one for every other value, bands are only a table of some curve that was not found.
_FEW_STEPS = 12
_MOST_HELPERS = 4
_KNOT_MOVES = 5


def simplified(trial: Trial) -> tuple[Trial, Mask] | None:
    """The plainer trial, and which of the rows it is fitted to. None if its bands only trace a curve."""
    seen, kept = trial.seen, np.ones(len(trial.seen), dtype=bool)
    if breaks_in(trial.effects):
        trial = trial.of(_steps_before_bends(trial.effects)).pruned
        for bend in breaks_in(trial.effects):
            if not bend.is_step and (bend.factor,) in trial.effects:
                trial = _with_one_bend(trial, bend)
        kept = ~_lone_rows(trial)
        trial = replace(trial, seen=seen.only(kept), design=trial.design[kept]).pruned
    for name, source in seen.inputs.items():
        if source.levels and name in trial.seen.distinct_numbers:
            trial = _as_levels_or_bands(trial, name)
    if any(_traces_a_curve(trial, name) for name in trial.seen.distinct_numbers):
        return None
    effects = with_main_effects(trial.effects, seen.inputs)
    return trial if effects == trial.effects else trial.of(effects), kept


def _traces_a_curve(trial: Trial, name: str) -> bool:
    """But a table with a line for each whole number, as tariffs have for age, can be confirmed by asking."""
    places = [part.place for part in breaks_in(trial.effects) if part.name == name]
    if len(places) <= _FEW_STEPS or (trial.seen.is_asked and trial.seen.inputs[name].type == "integer"):
        return False
    values = trial.seen.distinct_numbers[name][0]
    return bool(len(places) > np.sum((min(places) <= values) & (values <= max(places))) / 2)


def _steps_before_bends(effects: Sequence[Effect]) -> list[Effect]:
    """Two bends with no row between them act as one step. Of columns that say the same, a fit keeps the first."""
    bends = [effect for effect in effects if any(not part.is_step for part in breaks_in([effect]))]
    steps = [(part._replace(function=">").factor,) for part in breaks_in(bends) if not part.is_step]
    return list(dict.fromkeys([*(effect for effect in effects if effect not in bends), *steps, *bends]))


def _lone_rows(trial: Trial) -> Mask:
    """Rows with a break to themselves. Most only lie on the wrong side of some edge, which is set without them."""

    def is_lone(trial: Trial) -> Mask:
        return trial.fit.lone_rows(trial.design, trial.target)

    if trial.seen.is_one_line:
        return np.zeros(len(trial.seen), dtype=bool)
    return is_lone(trial) & ~is_lone(trial.of([effect for effect in trial.effects if not any(map(break_of, effect))]))


def _with_one_bend(trial: Trial, bend: Break) -> Trial:
    """A bend that is not quite in its place has other breaks beside it to make up. In its place, it needs none."""
    others = [part for part in breaks_in(trial.effects) if part.name == bend.name and part != bend]
    others.sort(key=lambda part: abs(part.place - bend.place))
    has_step = bool(others) and others[0].is_step and others[0].place == bend.place
    for count in range(min(len(others), _MOST_HELPERS), has_step - 1, -1):
        helpers = [(part.factor,) for part in others[:count]]
        if (placed := _knot_placed(trial.of([e for e in trial.effects if e not in helpers]), bend)).is_settled:
            return placed
    if has_step:  # the line jumps as it turns, at one edge
        return trial.of([(others[0].factor, Column(bend.name)) if e == (bend.factor,) else e for e in trial.effects])
    return trial


def _knot_placed(trial: Trial, bend: Break) -> Trial:
    """Moving a bend by d changes it by -d times a step at the same place, so a fit with that step estimates d.

    See Muggeo (2003), Estimating regression models with unknown break-points.
    """
    column = column_numbers(trial.effects, trial.seen.inputs)[bend.factor,][0]
    values, moved, error = trial.seen.distinct_numbers[bend.name][0], bend, 0.0
    for _ in range(_KNOT_MOVES):
        fit = trial.of([*replaced(trial.effects, {bend: moved}), (moved._replace(function=">").factor,)]).fit
        move, error = np.nan_to_num([-fit.coefficients[-1], np.linalg.norm(fit.root[-1])] / fit.coefficients[column])
        moved = moved._replace(place=float(np.clip(moved.place + move, values[0], values[-1])))
        if abs(move) <= abs(error):
            break
    doubt = min(3 * abs(float(error)), float(np.ptp(values)))
    place, _ = roundest(moved.place - doubt, moved.place + doubt)
    return trial.of(list(dict.fromkeys(replaced(trial.effects, {bend: bend._replace(place=place)}))))


def _as_levels_or_bands(trial: Trial, name: str) -> Trial:
    """Numbers that may be codes get bands if most neighbours share a coefficient, and levels if none do."""
    levels: Effect = (Categorical(name),)
    own = [e for e in trial.effects if len(e) == 1 and input_names(*e) == [name] and e != (IsMissing(name),)]
    if levels not in own and not breaks_in(own):
        return trial
    others = [effect for effect in trial.effects if effect not in own]
    steps = [(Break(">=", name, value).factor,) for value in trial.seen.distinct_numbers[name][0][1:].tolist()]
    banded, size = trial.of([*others, *steps]).pruned, len(trial.seen.inputs[name].levels) - 1
    count, current = len(set(steps) & set(banded.effects)), len(own) + (size - 1) * (levels in own)
    if count <= min(2 / 3 * (current if levels in own else size), current):
        return banded if banded.is_settled else trial
    if current > 2 / 3 * size and (coded := trial.of(with_effect(trial.effects, levels))).is_settled:
        return coded
    return trial
