"""What is done to every reader's result: its trial, what the sample shows of it, and the options for any source."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from sqlgen.errors import InputError, listing, located, option
from sqlgen.model import (
    Call,
    Expr,
    Family,
    Input,
    Link,
    Mean,
    Model,
    Response,
    Scored,
    Softmax,
    Spec,
    as_calculation,
    call,
    level_text,
    parse_expression,
)
from sqlgen.model.uses import special_codes
from sqlgen.model.values import read_inputs, with_inputs
from sqlgen.readers.core.booleans import with_booleans
from sqlgen.readers.core.contract import Imported
from sqlgen.readers.core.options import ImportOptions


def finished(imported: Imported, options: ImportOptions) -> Imported:
    spec, oracle = imported.result, imported.oracle
    if options.data is not None or oracle:  # a spec alone needs neither numpy nor Arrow
        from sqlgen.readers.core.sample import Sample
        from sqlgen.readers.core.trial import own_predictions, run_trial

        sample, values = Sample(options), as_calculation(spec).values
        coded = {name: [f for f in value.factors if getattr(f, "specials", ())] for name, value in values.items()}
        spec = with_each_input(spec, lambda name, each: sample.with_range(each, special_codes(coded[name], each.name)))
        if oracle:
            run_trial(spec, oracle)
            imported = replace(imported, on_sample=partial(own_predictions, spec, oracle, sample))
        spec = with_each_input(spec, lambda _, source: sample.described(source))
        spec = with_booleans(spec, {name for name in sample.columns if sample.kind(name) == "boolean"})
    return replace(imported, result=_with_common_options(spec, options))


def with_each_input(spec: Spec, change: Callable[[str, Input], Input]) -> Spec:
    """`change` is given the value's name and each of its inputs that reads a column."""
    whole = as_calculation(spec)
    values = {
        name: with_inputs(value, {s.name: change(name, s) for s in read_inputs(value) if s.column not in whole.results})
        for name, value in whole.values.items()
    }
    changed = replace(whole, values=values)
    return changed.lone or changed


def _with_common_options(spec: Spec, options: ImportOptions) -> Spec:
    if isinstance(spec, Model):
        _require_offset([spec], options)
        return _with_options(spec, options)
    _require_offset(spec.models.values(), options)
    own = [name for name in spec.outputs if name in spec.models]
    for keyword in ("link", "family", "classes", "threshold"):
        if getattr(options, keyword) is not None and (len(own) != 1 or len(spec.models) != 1):
            raise InputError(f"{option(keyword)} is for a source whose result is one model's. Leave it out.")
    if any(_names_other_class(model.response, options) for model in spec.models.values()):
        raise InputError(f"{option('classes')}: the source's other results would change too. Leave it out.")
    values = {
        name: replace(value, model=_with_options(value.model, replace(options, name=None)))
        if isinstance(value, Scored)
        else value
        for name, value in spec.values.items()
    }
    return replace(spec, name=options.name or spec.name, values=values)


def flipped(model: Model) -> Model:
    """The model of the other class's probability."""
    response = model.response
    assert isinstance(response, Mean)
    threshold = response.threshold
    if threshold is not None:
        threshold = 1 - threshold if response.link.gives_probability else 0.0 - threshold
    return replace(
        model,
        predictors=(model.predictor.with_parameters([0.0 - value for value in model.predictor.parameters]),),
        response=Mean(response.link.mirror, response.classes[::-1], threshold),
        offset=model.offset and call("negative", model.offset),
        draws={name: tuple(0.0 - draw for draw in draws) for name, draws in model.draws.items()},
    )


def _with_options(model: Model, options: ImportOptions) -> Model:
    _require_link(model.response, options.link)
    if _names_other_class(model.response, options):
        model = flipped(model)
    changes = {
        "name": options.name or model.name,
        "stated_family": _family(model, options.family),
        "response": _with_classes(model.response, options),
    }
    changed: dict[str, Any] = {key: value for key, value in changes.items() if value != getattr(model, key)}
    return replace(model, **changed) if changed else model


def _names_other_class(response: Response, options: ImportOptions) -> bool:
    """Without a probability, the prediction is a decision function, whose sign names the class."""
    if not (isinstance(response, Mean) and response.classes and options.classes):
        return False
    is_reversed = list(map(level_text, options.classes)) == list(map(level_text, response.classes[::-1]))
    is_reversed |= list(options.classes) == list(response.classes[::-1])  # 0 and 1 for false and true
    return is_reversed and (response.link.gives_probability or response.link.name == "identity")


def _require_link(response: Response, link: str | None) -> None:
    own = "softmax" if isinstance(response, Softmax) else str(response.link)
    with located(option("link")):
        if link is not None and link.lower() != own and str(Link.parse(link)) != own:
            raise InputError(f"{link!r} contradicts the source, whose link is {own}. Leave it out.")


def _require_offset(models: Iterable[Model], options: ImportOptions) -> None:
    stated, own = options.offset, [(model.offset, model.inputs) for model in models if model.offset]
    with located(option("offset")):
        if options.no_offset and own:
            raise InputError("'none' contradicts the source, which has an offset. Leave it out.")
        if stated is not None and not any(parse_expression(stated, names) in _addends(each) for each, names in own):
            problem = "has another offset" if own else "was fitted without an offset"
            raise InputError(f"{stated!r} contradicts the source, which {problem}. Leave it out.")


def _addends(offset: Expr) -> list[Expr]:
    """The offset and each part of it, since a source may show one part and need to be told another."""
    parts = offset.arguments if isinstance(offset, Call) and offset.function == "+" else ()
    return [offset, *(addend for part in parts for addend in _addends(part))]


def _family(model: Model, name: str | None) -> Family | None:
    with located(option("family")):
        if name is None:
            return model.stated_family
        family = Family(name)
        is_settled = model.stated_family or not isinstance(model.response, Mean)
        if is_settled and model.family.name != family.name:
            raise InputError(f"{name!r} contradicts the source, whose family is {model.family.name}. Leave it out.")
        return model.stated_family or family


def _with_classes(response: Response, options: ImportOptions) -> Response:
    if options.classes is not None:
        classes, own = tuple(options.classes), response.classes
        if list(map(level_text, classes)) != list(map(level_text, own)):
            # 0, 1, ... and false, true are only positions, which may be given names but not another order.
            if own and (list(own) != list(range(len(classes))) or set(own) == set(classes)):
                raise InputError(
                    f"{option('classes')}: {listing(classes)} contradicts the source's {listing(own)}. Leave it out."
                )
            if isinstance(response, Mean) and not response.link.gives_probability and options.threshold is None:
                raise InputError(
                    f"{option('classes')}: the {response.link} link gives no probability. Add {option('threshold')}."
                )
            response = replace(response, classes=classes)
    if options.threshold is None:
        return response
    if not isinstance(response, Mean):
        raise InputError(f"{option('threshold')}: a model with several classes predicts the likeliest. Leave it out.")
    if not math.isfinite(options.threshold):
        raise InputError(f"{option('threshold')}: {options.threshold} is not a finite number.")
    return replace(response, threshold=float(options.threshold))
