"""A spec as a rating manual: a sheet for each factor, which `sqlgen import` reads back after any edit.

The sheets are a view of the spec's document, so each number stands once.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any, BinaryIO

from sqlgen.batching import batches
from sqlgen.errors import InputError
from sqlgen.model import (
    Bands,
    Basis,
    Calculation,
    Categorical,
    Factor,
    Keyed,
    Level,
    Mean,
    Model,
    Predictor,
    Scored,
    Softmax,
    Spec,
    Term,
    axis_keys,
    short_label,
    text_of,
)
from sqlgen.model.band_labels import keys_of
from sqlgen.readers.rating.manual import FORMAT, LISTS, SETTINGS, heading
from sqlgen.review.manual.workbook import Page, write_workbook
from sqlgen.spec.inputs import SPANS
from sqlgen.spec.writing import Document, bands_text, model_document, typed_ratio
from sqlgen.spec.writing_values import calculation_document

#: An interaction with more cells lists only those that it has, a row for each.
_MOST_FILLED_CELLS = 20_000
_MOST_GRID_COLUMNS = 60
_NOTE = "Edit any number, or add levels and bands. Then `sqlgen import` reads this workbook back."
_INPUT_KEYS = ("label", "column", "type", "missing", "unseen", "fixed_at")

Facts = dict[str, object]


def write_manual(spec: Spec, stream: BinaryIO) -> None:
    """Write a model or calculation as an .xlsx workbook. A covariance is left out, since an edit would outdate it."""
    write_workbook(list(_pages(spec)), stream)


def _pages(spec: Spec) -> Iterator[Page]:
    front: Facts = {"format": FORMAT, "note": _NOTE}
    if isinstance(spec, Calculation):
        yield from _calculation_pages(spec, front)
        return
    model = _filled_in(spec)
    document = model_document(model, is_json=False)
    yield from _model_pages(model, document, front, None)
    yield from _input_pages({None: document})


def _calculation_pages(calculation: Calculation, front: Facts) -> Iterator[Page]:
    values = {
        name: replace(value, model=_filled_in(value.model)) if isinstance(value, Scored) else value
        for name, value in calculation.values.items()
    }
    document = calculation_document(replace(calculation, values=values), is_json=False)
    steps = {name: each if isinstance(each, dict) else {"formula": each} for name, each in document["values"].items()}
    rows = [[name, entry.get("formula"), _explained(entry)] for name, entry in steps.items()]
    yield _page(
        "Calculation", calculation.name, front | _settings(document), [["Calculate", "Formula", "Or see"], *rows]
    )
    for name, value in values.items():
        if isinstance(value, Scored):
            yield from _model_pages(value.model, steps[name], {"step": name}, name)
        elif "by" in steps[name]:
            yield _choice_page(name, steps[name])
    yield from _input_pages({None: document, **steps})


def _page(
    name: str, title: str, facts: Mapping[str, object], table: Sequence[Sequence[object]] = (), labels: int = 1
) -> Page:
    rows = [[heading(key), *(value if isinstance(value, list) else [value])] for key, value in facts.items()]
    return Page(name, title, rows, table, labels)


def _explained(entry: Document) -> str | None:
    return None if "formula" in entry else f"its own sheet, a {'choice' if 'by' in entry else 'model'}"


def _settings(document: Document) -> Facts:
    return {key: document[key] for key in (*SETTINGS, *LISTS) if key in document}


def _type_of(labels: Sequence[object]) -> Facts:
    return {"type": "number"} if any(isinstance(label, float) for label in labels) else {}


def _choice_page(name: str, entry: Document) -> Page:
    cases = entry.get("cases") or entry["labels"]
    facts = {"step": name} | _settings(entry) | _type_of(list(entry.get("labels", {}).values()))
    header = ["Where it is", "Value" if "cases" in entry else "Label"]
    return _page(name, name, facts, [header, *cases.items()])


def _filled_in(model: Model) -> Model:
    """With a 0 in each cell that has no coefficient, so that there is a cell to edit."""

    def filled(term: Term) -> Term:
        keys = [axis_keys(axis, model.inputs) for axis in term.axes]
        if len(keys) > 1 and math.prod(map(len, keys)) > _MOST_FILLED_CELLS:
            return term
        return replace(term, coefficients={cell: term.coefficients.get(cell, 0.0) for cell in product(*keys)})

    predictors = tuple(Predictor(each.intercept, tuple(map(filled, each.terms))) for each in model.predictors)
    return replace(model, predictors=predictors, covariance=None)


def _model_pages(model: Model, document: Document, front: Facts, step: str | None) -> Iterator[Page]:
    response, first = model.response, model.predictors[0]
    is_log = isinstance(response, Mean) and response.link.name == "log"
    multiplies = is_log and not model.draws and all(abs(value) < 700 for value in first.parameters)
    facts = front | _settings(document) | _type_of(response.classes)
    owner: Facts = {} if step is None else {"step": step}
    sections: list[tuple[Facts, Document]] = [(owner, document)]
    if isinstance(response, Softmax):
        facts |= {"classes": list(response.classes), "intercepts": [each.intercept for each in model.predictors]}
        sections = [(owner | {"class": label}, section) for label, section in document["classes"].items()]
    elif multiplies and "intercept" in facts:
        del facts["intercept"]
        facts["base_rate"] = _ratio(first.intercept or 0)
    yield _page(step or "Model", step or model.name, facts)
    for predictor, (whose, section) in zip(model.predictors, sections, strict=True):
        keys = section.get("relativities") or section.get("coefficients", {})
        terms = dict(zip(keys, predictor.terms, strict=True))
        yield from _term_pages(model, terms, whose, multiplies, "base_rate" in section)
    if model.draws:
        table = [list(model.draws), *zip(*model.draws.values(), strict=True)]
        yield _page(f"{step or ''} Draws", "Posterior draws", {"holds": "draws"} | owner, table, labels=0)


def _ratio(coefficient: float) -> float:
    return typed_ratio(coefficient) or math.exp(coefficient)


def _term_pages(
    model: Model, terms: Mapping[str, Term], whose: Facts, multiplies: bool, is_tariff: bool
) -> Iterator[Page]:
    """What multiplies a number stays a coefficient, unless it was typed otherwise: a ratio near 1 has few digits."""
    prefix = "".join(f"{value} " for value in whose.values())
    for key, term in terms.items():
        if term.axes:
            is_ratio = multiplies and (is_tariff or all(isinstance(factor, Keyed) for factor in term.factors))
            yield _factor_page(model, key, term, whose, prefix, is_ratio)
    if plain := {key: term.coefficients[()] for key, term in terms.items() if not term.axes}:
        is_ratio = multiplies and is_tariff
        rows = [(key, _ratio(value) if is_ratio else value) for key, value in plain.items()]
        header, name = ("For each unit of", "Relativity" if is_ratio else "Coefficient"), prefix + "Numeric terms"
        yield _page(name, name, {"holds": "numeric terms"} | whose, [header, *rows])


def _factor_page(model: Model, key: str, term: Term, whose: Facts, prefix: str, is_ratio: bool) -> Page:
    """A full interaction of two is a grid. Any other term has a row for each cell."""
    scale = "Relativity" if is_ratio else "Coefficient"
    rows = [
        [*map(_label, term.axes, cell), _ratio(value) if is_ratio else value]
        for cell, value in term.coefficients.items()
    ]
    sizes = [len(axis_keys(axis, model.inputs)) for axis in term.axes]
    is_full, has_bands = len(rows) == math.prod(sizes), any(isinstance(axis, Bands) for axis in term.axes)
    facts = {"holds": "a factor"} | whose | {"factor": _edgeless(term, model) if has_bands and is_full else key}
    title = prefix + " by ".join(_caption(factor, model) for factor in term.factors)
    name = prefix + " x ".join(map(_short_caption, term.factors))
    if len(sizes) == 2 and is_full and sizes[1] <= _MOST_GRID_COLUMNS:
        lines = batches(rows, sizes[1])
        across = [" \\ ".join(map(_short_caption, term.axes)), *(label for _, label, _ in lines[0])]
        grid = ([line[0][0], *(value for _, _, value in line)] for line in lines)
        return _page(name, title, facts | {"values": scale}, [across, *grid])
    header = [_axis_heading(axis, len(sizes) > 1) for axis in term.axes]
    return _page(name, title, facts, [[*header, scale], *rows], labels=len(sizes))


def _label(axis: Keyed | Basis, key: Level) -> Level:
    return key if isinstance(axis, Categorical) else axis.label(int(key)) if isinstance(axis, Bands) else int(key) + 1


def _axis_heading(axis: Keyed | Basis, is_one_of_several: bool) -> str:
    kind = "Level" if isinstance(axis, Categorical) else "Band" if isinstance(axis, Bands) else "Function"
    return f"{kind} of {short_label(axis)}" if is_one_of_several else kind


def _short_caption(factor: Factor) -> str:
    return short_label(factor.argument if isinstance(factor, Bands) else factor)


def _caption(factor: Factor, model: Model) -> str:
    name = _short_caption(factor)
    return (name in model.inputs and model.inputs[name].label) or name


def _edgeless(term: Term, model: Model) -> str:
    """The term with cut(x) for its bands, so that their labels alone give the edges."""

    def text(bands: Bands) -> str:
        # An interaction that names only some of a main effect's bands would be read as sharing them all.
        others = (f for f in model.factors if isinstance(f, Bands) and f != bands and f.argument == bands.argument)
        is_part = len(term.factors) > 1 and any(_holds(other, bands) for other in others)
        return text_of(bands) if is_part else bands_text(bands, range(bands.size))

    return ":".join(text(factor) if isinstance(factor, Bands) else text_of(factor) for factor in term.factors)


def _holds(whole: Bands, part: Bands) -> bool:
    try:
        keys_of(whole, map(part.label, range(part.size)))
    except InputError:
        return False
    return True


def _input_pages(entries: Mapping[str | None, Document]) -> Iterator[Page]:
    records, levels = [], []
    for step, entry in entries.items():
        for name in {**entry.get("inputs", {}), **entry.get("at", {})}:
            stated = dict(entry.get("inputs", {}).get(name, {}), fixed_at=entry.get("at", {}).get(name))
            levels += [[name, step, level] for level in stated.get("levels", ())]
            ends = {
                f"{key}_{end}": at
                for key in SPANS
                for end, at in zip(("from", "to"), stated.get(key, ()), strict=False)
            }
            records.append({"input": name, "in_step": step} | {key: stated.get(key) for key in _INPUT_KEYS} | ends)
    spans = (f"{key}_{end}" for key in SPANS for end in ("from", "to"))
    always = ("input", "missing", "unseen")
    every = ("input", "in_step", *_INPUT_KEYS, *spans)
    keys = [key for key in every if key in always or any(record.get(key) is not None for record in records)]
    note = "Missing and Unseen say what a NULL and a new level count as. Where they are empty, such a row scores NULL."
    table: list[list[Any]] = [list(map(heading, keys)), *([record.get(key) for key in keys] for record in records)]
    yield _page("Inputs", "Inputs", {"holds": "inputs", "note": note}, table, labels=len(keys))
    if levels:
        note = "The known levels of inputs that have no sheet of their own."
        table = [["Input", "In step", "Level"], *levels]
        yield _page("Levels", "Levels", {"holds": "levels", "note": note}, table, labels=3)
