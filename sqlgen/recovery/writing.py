"""A finding as the model that a person would have typed: steps become bands, and NULL gets a value or a bin."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from itertools import accumulate, pairwise

import numpy as np
from scipy.optimize import brentq

from sqlgen.model import (
    Bands,
    Categorical,
    Column,
    Input,
    IsMissing,
    Mean,
    Model,
    Predictor,
    Term,
    call,
    input_names,
)
from sqlgen.recovery.findings import Finding, Verdict
from sqlgen.recovery.observations import Effect, column_numbers, names_in, predictor_of
from sqlgen.recovery.precision import rounding_margin
from sqlgen.recovery.search.breaks import Break, break_of, breaks_in
from sqlgen.reference import Floats, Rows, design_matrix


@dataclass(frozen=True, kw_only=True, repr=False)
class Recovered(Model):
    """A model, usable wherever one is, with the evidence that it is the black box's."""

    verdict: Verdict
    max_error: float  # against the black box, on the held-out rows
    rms_error: float
    held_out: int
    queries: int  # rows sent to the black box, the held-out ones included

    @property
    def model(self) -> Model:
        return Model(**{part.name: getattr(self, part.name) for part in fields(Model)})

    def __repr__(self) -> str:
        return f"<Recovered {self.name!r}: {self.verdict}, largest error {self.max_error:.2g}, {self.queries} queries>"


@np.errstate(all="ignore")
def recovered(finding: Finding, name: str, queries: int, description: str) -> Recovered:
    writer = _Writer(finding)
    for source in finding.seen.inputs.values():
        if source.range:
            writer.rewrite(source)
    for source in finding.closed_inputs:
        if source.name not in names_in(finding.effects):
            zeros = Term((Categorical(source.name),), {(level,): 0.0 for level in source.levels})
            writer.inputs[source.name], writer.terms[zeros.factors] = source, zeros
    places = {name: place for place, name in enumerate(writer.inputs)}
    terms = sorted(writer.terms.values(), key=lambda term: (len(term.factors), places[input_names(*term.factors)[0]]))
    factors = [factor for term in terms for factor in term.factors]
    inputs = {
        name: _declared(writer.inputs[name], Categorical(name) in factors, finding) for name in input_names(*factors)
    }
    return Recovered(
        name,
        inputs,
        (Predictor(_short(writer.intercept), tuple(_with_reference(term, inputs) for term in terms)),),
        Mean(finding.link),
        description=description,
        verdict=finding.verdict,
        max_error=float(finding.errors.max()),
        rms_error=finding.rms_error,
        held_out=len(finding.errors),
        queries=queries,
    )


class _Writer:
    def __init__(self, finding: Finding) -> None:
        self.finding, self.inputs, predictor = finding, dict(finding.seen.inputs), finding.predictor
        self.intercept = predictor.intercept or 0.0
        self.terms = {term.factors: term for term in predictor.terms}
        self.numbers = column_numbers(finding.effects, self.inputs)

    def rewrite(self, source: Input) -> None:
        name = source.name
        own = [effect for effect in self.terms if name in input_names(*effect)]
        line, indicator = (Column(name),), (IsMissing(name),)
        found = [part for effect in own if len(effect) == 1 and (part := break_of(effect[0]))]
        steps = sorted((part for part in found if part.is_step), key=lambda step: (step.place, step.function == ">"))
        has_bin = source.missing is not None and 0 < len(steps) == len(set(own) - {indicator})
        is_plain = all(len(effect) == 1 and effect != (Categorical(name),) for effect in own)
        if indicator in own and len(own) > 1 and is_plain and not has_bin and self.finding.is_match:
            self._stand_in(source, own, [part.place for part in found])
        if steps or self.finding.codes.get(name):
            self._add(*self._bands(self.inputs[name], steps, has_bin))
        for cap in (part for part in found if not part.is_step):
            if line in self.terms and self._cancel(line, (cap.factor,)):
                slope, _ = self._take(line), self._take((cap.factor,))
                self.intercept -= slope * cap.place  # x - max(x, c) is min(x, c) - c
                self._add(Term((call("min", Column(name), cap.place),), {(): slope}))

    def _bands(self, source: Input, steps: list[Break], has_bin: bool) -> Iterator[Term]:
        """One term for each closed side in use. The first has the special codes and the missing bin."""
        inner = [step for step in steps if self.finding.reaches(self.finding.gaps[step])]
        x, codes = Column(source.name), self._special_codes(source, inner)
        specials = (*codes, *self.finding.codes.get(source.name, ()))
        jumps = {step: self._take((step.factor,)) for step in steps}

        def total(parts: list[Break], value: float) -> float:
            return sum(jumps[s] for s in parts if (value >= s.place if s.function == ">=" else value > s.place))

        extra = [total(steps, code) for code in specials]
        if has_bin:
            extra.append(total(steps, float(source.missing or 0)) + self._take((IsMissing(source.name),)))
            self.inputs[source.name] = replace(source, missing=None)
        for first, second in codes.values():  # what is left of the pair is one step, or none
            jumps[second] = 0.0 if self._cancel((first.factor,), (second.factor,)) else jumps[first] + jumps[second]
            jumps[first] = 0.0
        # A step below the valid range has been taken by every valid value.
        lowest = self.finding.valid.get(source.name, (-math.inf,))[0]
        base = sum(jumps[step] for step in steps if self.finding.gaps[step].low < lowest)
        self.intercept, extra = self.intercept + base, [value - base for value in extra]
        sides = [[s for s in inner if s.function == function and jumps[s]] for function in (">=", ">")]
        main, other = sorted(sides, key=len, reverse=True)
        if not main and not has_bin and len(specials) == len(codes):
            yield from (Term((call("==", x, c),), {(): _short(v)}) for c, v in zip(codes, extra, strict=True))
            return
        extra[: len(specials)] = [value - total(other, code) for code, value in zip(specials, extra, strict=False)]
        yield _banded(x, {step: jumps[step] for step in main}, specials, extra, has_bin)
        if other:
            yield _banded(x, {step: jumps[step] for step in other}, (), [0.0] if has_bin else [], has_bin)

    def _special_codes(self, source: Input, steps: list[Break]) -> dict[float, tuple[Break, Break]]:
        """Each value that has a step on either side. A whole number may well be a band, unless they cancel."""
        codes: dict[float, tuple[Break, Break]] = {}
        for first, second in pairwise(() if source.name in self.finding.fractional else steps):
            value = self.finding.gaps[first].high
            is_alone = first.place == second.place
            if source.type == "integer":
                is_alone = self.finding.gaps[first].low + 2 == value + 1 == self.finding.gaps[second].high
                is_alone = is_alone and self._cancel((first.factor,), (second.factor,))
            if is_alone and not any(first in pair for pair in codes.values()):
                codes[value if source.type == "integer" else first.place] = (first, second)
        return codes

    def _stand_in(self, source: Input, effects: list[Effect], places: list[float]) -> None:
        """If NULL scores as some value does, as with COALESCE, that value takes the place of its coefficient."""
        predictor, number = predictor_of(effects, self.inputs), {source.name: _as_number(source)}
        columns = [self.numbers[effect][0] for effect in effects]

        def contrasts(values: Sequence[float]) -> Floats:
            design = design_matrix(predictor, Rows(number, {source.column: np.r_[values, np.nan]}))[:, 1:]
            return np.asarray(design[:-1] - design[-1])

        def excess(value: float) -> float:
            return float(contrasts([value])[0] @ self.finding.coefficients[columns])

        values, (low, high) = [0.0, *places], source.confirmed or (0, 0)
        if excess(low) * excess(high) < 0:
            root = brentq(excess, low, high, xtol=1e-30, disp=False)
            values += [float(f"{root:.{digits}e}") for digits in range(16)]
        differences = contrasts(values)
        margins = rounding_margin(np.sum((differences @ self.finding.fit.root[columns]) ** 2, axis=1))
        scores_alike = np.abs(differences @ self.finding.coefficients[columns]) <= margins
        if not scores_alike.any():
            return
        value = values[scores_alike.argmax()]
        if source.type == "integer" and value.is_integer():
            self.inputs[source.name] = replace(source, levels=(), unseen=None, missing=int(value))
        else:
            self.inputs[source.name] = replace(number[source.name], missing=value)
        self._take((IsMissing(source.name),))

    def _cancel(self, *effects: Effect) -> bool:
        columns = [self.numbers[effect][0] for effect in effects]
        margin = rounding_margin(np.sum(self.finding.fit.root[columns].sum(axis=0) ** 2))
        return bool(abs(self.finding.coefficients[columns].sum()) <= margin)

    def _take(self, effect: Effect) -> float:
        return self.terms.pop(effect).coefficients[()] if effect in self.terms else 0.0

    def _add(self, *terms: Term) -> None:
        self.terms |= {term.factors: term for term in terms}


def _banded(x: Column, jumps: dict[Break, float], codes: tuple[float, ...], extra: list[float], has_bin: bool) -> Term:
    """Steps that are closed on one side. `extra` has the coefficients of the special codes and the missing bin."""
    edges = (-math.inf, *(step.place for step in jumps), math.inf)
    is_right = any(step.function == ">" for step in jumps)
    bands = Bands(x, edges, "right" if is_right else "left", specials=codes, missing=has_bin)
    values = [*accumulate(jumps.values(), initial=0.0), *extra]
    return Term((bands,), {(key,): _short(value) for key, value in enumerate(values)})


def _short(value: float) -> float:
    """Without the error that a sum leaves in the last digits."""
    return float(f"{value:.15g}") if abs(value) > 1e-15 else value


def _with_reference(term: Term, inputs: dict[str, Input]) -> Term:
    """A spec lists the reference level of a main effect, and leaves out an interaction's zeros."""
    match term.factors:
        case (Categorical(name),):
            return replace(term, coefficients={inputs[name].levels[:1]: 0.0, **term.coefficients})
        case (_,):
            return term
    return replace(term, coefficients={c: v for c, v in term.coefficients.items() if v} or term.coefficients)


def _declared(source: Input, is_categorical: bool, finding: Finding) -> Input:
    if is_categorical or source.type == "boolean":
        return replace(source, range=None, confirmed=None, levels=source.levels if is_categorical else ())
    source = replace(source, levels=(), unseen=None, valid=finding.valid.get(source.name))
    # Steps between whole numbers say nothing of fractions, so the input stays whole.
    has_steps = any(step.name == source.name and step.is_step for step in breaks_in(finding.effects))
    return source if has_steps and source.name not in finding.fractional else _as_number(source)


def _as_number(source: Input) -> Input:
    missing = None if source.missing is None else float(source.missing)
    return replace(source, type="number", levels=(), unseen=None, missing=missing)
