"""What changed in meaning between two specs."""

import math
from bisect import bisect
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby, pairwise
from typing import Literal

import numpy as np

from sqlgen.errors import InputError
from sqlgen.model import (
    MISSING,
    UNSEEN,
    Bands,
    Calculation,
    Categorical,
    Choice,
    Column,
    Cumulative,
    Factor,
    Formula,
    Input,
    IsIn,
    IsMissing,
    Level,
    Mean,
    Model,
    Outputs,
    Predictor,
    Scored,
    Softmax,
    Term,
    Value,
    input_names,
    level_text,
    short_label,
    substituted,
)
from sqlgen.model.coefficients import outcomes
from sqlgen.model.factors import number_text
from sqlgen.model.scales import scale_of
from sqlgen.model.uses import factors_by_input
from sqlgen.model.values import case_rows, summary
from sqlgen.reference import Rows, factor_values
from sqlgen.review.diffing.algebra import Monomial, meaning
from sqlgen.review.diffing.axes import Axis, Sides, axis_key
from sqlgen.review.diffing.effects import Difference
from sqlgen.spec.description import policies

Kind = Literal["coefficient", "term", "level", "edge", "policy", "response", "value", "case", "score"]


@dataclass(frozen=True, slots=True)
class Change:
    kind: Kind
    subject: str  # the term, input or value
    detail: str  # a coefficient's level; for any other kind, what happened
    old: float | None = None  # on `scale`; a new coefficient is given in the old model's coding
    new: float | None = None
    scale: str = ""  # "relativity", "odds ratio" or "coefficient"
    effect: float = 0.0  # on the linear predictor: for a number, of one standard deviation
    value: str = ""  # in a calculation, whose it is


def changes_between(old: Calculation, new: Calculation, rows: Sequence[Mapping[str, Rows]]) -> list[Change]:
    """Coefficients come first, largest effect first. `rows` are usual ones, as each side's values read them."""
    if old.lone and new.lone:
        found = list(_of_models(old.lone, new.lone, [side[name] for side in rows for name in side]))
    else:
        found = list(_of_calculations(old, new, rows))
    return sorted(dict.fromkeys(found), key=lambda change: (change.kind != "coefficient", -change.effect))


def _of_calculations(old: Calculation, new: Calculation, rows: Sequence[Mapping[str, Rows]]) -> Iterator[Change]:
    for name in {**old.needed, **new.needed}:
        before, after = old.needed.get(name), new.needed.get(name)
        if before and after:
            own = _of_values(name, before, after, [side[name] for side in rows])
            yield from (replace(change, value=name) for change in own)
        elif only := before or after:
            yield Change("value", name, f"{'removed' if before else 'added'}: {summary(only)}")
    # A lone model's linear predictor is only a step on the way to its prediction.
    was, now = ([n for n in Outputs().names(side) if n != "linear_predictor" or side.outputs] for side in (old, new))
    if set(was) != set(now):
        yield Change("response", "outputs", _was(", ".join(was), ", ".join(now)))


def _was(old: object, new: object) -> str:
    return f"was {old}; now {new}"


def _of_values(name: str, old: Value, new: Value, rows: Sequence[Rows]) -> Iterator[Change]:
    if isinstance(old, Scored) and isinstance(new, Scored):
        yield from _of_models(old.model, new.model, rows)
        if old.at != new.at:
            fixed = (", ".join(f"{k} = {v.inputs[k].value_text(x)}" for k, x in v.at.items()) for v in (old, new))
            yield Change("value", "at", _was(*(text or "nothing" for text in fixed)))
        return
    formulas = [meaning(each.expression) for each in (old, new) if isinstance(each, Formula)]
    if isinstance(old, Choice) and isinstance(new, Choice) and axis_key(old.by) == axis_key(new.by):
        yield from _of_cases(old, new)
    elif len(formulas) < 2 or formulas[0] != formulas[1]:
        yield Change("value", name, _was(summary(old), summary(new)))
    yield from _of_policies((old.inputs, new.inputs), (old.factors, new.factors))


def _of_cases(old: Choice, new: Choice) -> Iterator[Change]:
    before, after = (
        {
            label: (case if isinstance(case, Level) else meaning(case), text)
            for (label, text), case in zip(case_rows(choice), choice.cases.values(), strict=True)
        }
        for choice in (old, new)
    )
    is_recut = old.by != new.by and isinstance(old.by, Bands)
    yield from _of_edges(short_label(old.by), [[old.by], [new.by]])
    if is_recut and list(before.values()) == list(after.values()) and list(old.cases) == list(new.cases):
        return
    for label in {**before, **after}:
        was, now = before.get(label, (None, "NULL")), after.get(label, (None, "NULL"))
        if was[0] != now[0]:
            yield Change("value" if is_recut else "case", f"{short_label(old.by)} {label}", _was(was[1], now[1]))


def _by_column(model: Model) -> tuple[dict[str, Input], Callable[[Term], Term]]:
    """An input's name means nothing, unless several read one column."""
    readers = Counter(source.column for source in model.inputs.values())
    names = {name: s.column for name, s in model.inputs.items() if readers[s.column] == 1 and s.column != name}

    def renamed(node: Factor) -> Factor | None:
        if isinstance(node, Column | Categorical | IsIn | IsMissing) and node.name in names:
            return replace(node, name=names[node.name])
        return None

    def on_columns(term: Term) -> Term:
        return replace(term, factors=tuple(substituted(f, renamed) for f in term.factors)) if names else term

    sources = (replace(s, name=names[s.name]) if s.name in names else s for s in model.inputs.values())
    return {source.name: source for source in sources}, on_columns


def _of_models(old: Model, new: Model, rows: Sequence[Rows]) -> Iterator[Change]:
    (old_inputs, old_terms), (new_inputs, new_terms) = _by_column(old), _by_column(new)
    inputs, scale = (old_inputs, new_inputs), scale_of(new) if scale_of(old) == scale_of(new) else scale_of(None)
    usual = [Rows(side, each.table) for side, each in zip(inputs, rows, strict=True)]
    shared = [outcome for outcome in outcomes(old) if outcome in outcomes(new)]
    base = min(shared, key=lambda o: len(_predictor(old, o).parameters)) if len(shared) > 1 else None
    factors: tuple[list[Factor], list[Factor]] = ([], [])
    for outcome in (outcome for outcome in shared if outcome != base):
        terms = [
            [(on_columns(term), sign) for term, sign in _signed_terms(model, outcome, base)]
            for model, on_columns in ((old, old_terms), (new, new_terms))
        ]
        for own, signed in zip(factors, terms, strict=True):
            own.extend({factor: None for term, _ in signed for factor in term.factors})
        difference, prefix = Difference(terms, inputs), f"{outcome}: " if outcome else ""
        spreads: dict[Monomial, float] = {}
        for term, level, was, now, monomial in difference.effects():
            if monomial not in spreads:
                spreads[monomial] = _spread(monomial, usual)
            subject, effect = prefix + (term or scale.intercept), abs(now - was) * spreads[monomial]
            yield Change("coefficient", subject, level, scale.shown(was), scale.shown(now), scale.name, effect)
        for term, side in difference.one_sided_terms():
            yield Change("term", prefix + term, "added" if side else "removed")
        yield from (change for axis in difference.axes.values() for change in _of_axis(axis, inputs))
    yield from _of_responses(old, new)
    yield from _of_policies(inputs, factors)


def _predictor(model: Model, outcome: str) -> Predictor:
    return model.predictors[outcomes(model).index(outcome)]


def _signed_terms(model: Model, outcome: str, base: str | None) -> Iterator[tuple[Term, float]]:
    """Only differences between a softmax's classes matter, and an ordinal model starts from its first cutpoint."""
    for name, sign in [(outcome, 1.0), *([] if base is None else [(base, -1.0)])]:
        predictor = _predictor(model, name)
        start = model.response.cutpoints[0] if isinstance(model.response, Cumulative) else 0.0
        yield Term((), {(): predictor.intercept or 0.0}), sign
        yield Term((), {(): -start}), sign
        yield from ((term, sign) for term in predictor.terms)
    if model.offset is not None:
        yield Term((model.offset,), {(): 1.0}), 1.0


def _spread(monomial: Monomial, sides: Sequence[Rows]) -> float:
    atoms = [atom.spelling for atom in monomial]
    for rows in sides if atoms else ():
        if set(input_names(*atoms)) <= rows.inputs.keys():
            with suppress(InputError):  # the input may be text on this side
                values = math.prod((factor_values(atom, rows) for atom in atoms), start=np.ones(rows.count))
                return float(np.ma.masked_invalid(values).std() or 1.0)
    return 1.0


def _of_axis(axis: Axis, inputs: Sides) -> Iterator[Change]:
    factors = [[factor for own, factor in axis.readings if own == side] for side in (0, 1)]
    if not all(factors) or axis.is_curve:
        return
    if isinstance(first := factors[0][0], Categorical):
        old, new = ({level_text(level) for level in side[first.name].data_levels} for side in inputs)
        for label in axis.labels if old != new else ():
            if (label in old) != (label in new) and label not in (MISSING, UNSEEN):
                yield Change("level", axis.name, f"{label} {'removed' if label in old else 'added'}")
        return
    yield from _of_edges(axis.name, factors)
    for cell in np.flatnonzero(axis.scored[0] != axis.scored[1]):
        happened = "is now NULL" if axis.scored[0][cell] else "now scores"
        yield Change("level", axis.name, f"{axis.labels[cell]} {happened}")


def _of_edges(name: str, factors: Sequence[Sequence[Factor]]) -> Iterator[Change]:
    banded = [[factor for factor in side if isinstance(factor, Bands)] for side in factors]
    old, new = ({edge for bands in side for edge in bands.edges} for side in banded)
    for _, run in groupby(sorted(old ^ new), partial(bisect, sorted(old & new))):  # between two edges that stay
        edges = list(run)
        gone, come = ([number_text(edge) for edge in edges if edge in side] for side in (old, new))
        details = [*(f"{edge} removed" for edge in gone), *(f"{edge} added" for edge in come)]
        if len(gone) == len(come):
            details = [f"{was} moved to {now}" for was, now in zip(gone, come, strict=True)]
        yield from (Change("edge", name, detail) for detail in details)
    was, now = (" and ".join(sorted({bands.closed for bands in side})) for side in banded)
    if was != now:
        yield Change("edge", name, f"bands closed on the {was}, and now close on the {now}")


def _of_responses(old: Model, new: Model) -> Iterator[Change]:
    before, after = _response_facts(old), _response_facts(new)
    # Two classes that only one spec names change no output, but two that swap change what the prediction means.
    is_named = bool(old.response.classes) == bool(new.response.classes)
    for key in {**before, **after}:
        if before.get(key) != after.get(key) and (is_named or key != "classes"):
            yield Change("response", key, _was(before.get(key, "none"), after.get(key, "none")))


def _response_facts(model: Model) -> dict[str, str]:
    response = model.response
    facts = {"link": "softmax" if isinstance(response, Softmax) else str(response.link)}
    classes = list(map(level_text, response.classes))
    if isinstance(response, Mean) and response.threshold is not None:
        facts["threshold"] = number_text(response.threshold)
    if classes:
        facts["classes"] = ", ".join(sorted(classes) if isinstance(response, Softmax) else classes)
    if isinstance(response, Cumulative):
        facts["gaps between cutpoints"] = ", ".join(f"{b - a:.12g}" for a, b in pairwise(response.cutpoints))
    return facts


def _kind(source: Input) -> str:
    return "number" if source.type == "integer" else source.type


def _of_policies(inputs: Sides, factors: Sequence[Sequence[Factor]]) -> Iterator[Change]:
    reading = [factors_by_input(side) for side in factors]
    for name in {**inputs[0], **inputs[1]}:
        if (name in inputs[0]) != (name in inputs[1]):
            yield Change("policy", name, "is no longer read" if name in inputs[0] else "is now read")
            continue
        old, new = (
            {"column": side[name].column, "type": _kind(side[name]), **policies(side[name], own.get(name, ()))}
            for side, own in zip(inputs, reading, strict=True)
        )
        for key in (key for key in old if old[key] != new[key]):
            yield Change("policy", name, f"{key}: {old[key] or 'not set'} before; {new[key] or 'not set'} now")
