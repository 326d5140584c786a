"""What every public function gains: it takes whatever `load` takes, and it names a keyword or value that is wrong."""

import inspect
import os
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import fields
from functools import wraps
from logging import getLogger
from numbers import Real
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from sqlgen.errors import InputError, did_you_mean
from sqlgen.model import Model, OutputOptions, Outputs, Spec

Result = TypeVar("Result")

_LOAD_FIRST = "Give that to sqlgen.load(), and pass on the model that it returns."


class KeywordError(InputError, TypeError):
    """A call that does not fit the function's signature."""


def public(function: Callable[..., Result]) -> Callable[..., Result]:
    signature, title = _spelled_out(inspect.signature(function)), function.__name__
    parameters = signature.parameters
    models = [name for name, each in parameters.items() if each.annotation in (Spec, Spec | None)]

    @wraps(function)
    def called(*arguments: Any, **keywords: Any) -> Result:
        given = _bound(title, signature, arguments, keywords)
        for name in models:
            if given.get(name) is not None or parameters[name].default is not None:
                given |= _with_model(title, name, given)
        return function(**given)

    called.__signature__ = signature  # type: ignore[attr-defined]
    return called


def _spelled_out(signature: inspect.Signature) -> inspect.Signature:
    """With `**outputs` as the keywords that it stands for, so that help() lists them."""
    named = [each for each in signature.parameters.values() if each.kind != each.VAR_KEYWORD]
    if len(named) == len(signature.parameters):
        return signature
    types, keyword = get_type_hints(OutputOptions), inspect.Parameter.KEYWORD_ONLY
    added = [
        inspect.Parameter(field.name, keyword, default=field.default, annotation=types[field.name])
        for field in fields(Outputs)
        if field.name not in signature.parameters
    ]
    return signature.replace(parameters=[*named, *added])


def _bound(title: str, signature: inspect.Signature, arguments: Any, keywords: Mapping[str, Any]) -> dict[str, Any]:
    parameters = signature.parameters
    takes = f"It takes {', '.join(parameters)}."
    if unknown := next((keyword for keyword in keywords if keyword not in parameters), None):
        from sqlgen.readers import load

        hint = did_you_mean(unknown, parameters)
        if unknown in inspect.signature(load).parameters and {"model", "new"} & parameters.keys():
            hint += f" It is a keyword of load(). {_LOAD_FIRST}"
        raise KeywordError(f"{title}() has no keyword {unknown!r}.{hint} {takes}")
    try:
        given = signature.bind(*arguments, **keywords).arguments
    except TypeError as error:
        raise KeywordError(f"{title}(): {error}. {takes}") from None
    if not isinstance(given.get("dialect"), str | None):
        hint = " Give the rows as data=." if "data" in parameters else ""
        raise KeywordError(f"{title}(): the dialect must be a name, such as 'duckdb'.{hint}")
    kinds = {name: _kinds(parameters[name].annotation) for name in given}
    for name, value in given.items():
        if wanted := _misfit(value, kinds[name]):
            found = repr(value) if isinstance(value, str | Real | None) else f"a {type(value).__name__}"
            raise KeywordError(f"{title}(): {name} takes {wanted}, not {found}.")
    return {name: _plain(value, kinds[name]) for name, value in given.items()}


def _kinds(hint: Any) -> set[Any]:
    """The types that a parameter takes, without their own arguments: Sequence, and not Sequence[str]."""
    return {get_origin(each) or each for each in (get_args(hint) if get_origin(hint) in (Union, UnionType) else [hint])}


def _misfit(value: Any, kinds: set[Any]) -> str | None:
    """What a parameter takes, if `value` is plainly something else."""
    if kinds & {Any, Model, Sequence, Collection} or (value is None and kinds & {NoneType, float}):
        return None
    if os.PathLike in kinds:
        return None if isinstance(value, str | os.PathLike) else "a file's path"
    if kinds & {str, Literal}:
        is_data = isinstance(value, list | dict) or bool(getattr(value, "shape", None))
        return "one name or text" if is_data or value is None else None
    if Mapping in kinds:
        return None if hasattr(value, "items") else "a mapping"
    if bool in kinds:
        return "True or False" if isinstance(value, str) else None
    if int in kinds:
        return None if isinstance(value, Real) and value % 1 == 0 else "a whole number"
    return None if isinstance(value, Real) else "a number"


def _plain(value: Any, kinds: set[Any]) -> Any:
    """One value, an array or an Index where a list is wanted, and 1e6 where an integer is."""
    if kinds & {Sequence, Collection}:
        if isinstance(value, str | Real):
            return [value]
        return value.tolist() if hasattr(value, "tolist") else value
    return int(value) if int in kinds and value is not None else value


def _with_model(title: str, name: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """The spec, and what else only its source knows: a file's path, an array's columns, a fit's own predictions."""
    source, found = given[name], {}
    if title == "to_dbt" and isinstance(source, str | os.PathLike):
        found["spec_file"] = given.get("spec_file", source)
    if isinstance(source, str | os.PathLike | Mapping):
        source = _loaded(source)[0]
    for key in ("data", "frame"):
        if getattr(given.get(key), "ndim", None) == 2:
            from sqlgen.readers.python.arrays import with_named_columns  # brings numpy, which plain SQL does without

            found[key] = with_named_columns(given[key], source)
    data = found.get("data", given.get("data"))
    if isinstance(source, Spec):
        return found | {name: source}
    if title != "check" or data is None or given.get("expect") is not None:
        return found | {name: _loaded(source)[0]}
    spec, predictions = _loaded(source, data=data, decimal=given.get("decimal"), sheet=given.get("sheet"))
    if not predictions:
        note = "The source cannot predict from these rows. To compare with its predictions, give them as expect=."
        getLogger("sqlgen").warning(note)
    expect = {given.get("prefix", "") + output: values for output, values in predictions.items()}
    return found | {name: spec, "expect": expect}


def _loaded(source: Any, **sample: Any) -> tuple[Spec, Mapping[str, Any]]:
    """The spec, and the source's own predictions for any `data`."""
    from sqlgen.readers import load, load_with_predictions

    try:
        return load_with_predictions(source, **sample) if sample else (load(source), {})
    except InputError as error:
        if set(re.findall(r"(\w+)=", str(error))).isdisjoint(inspect.signature(load).parameters):
            raise
        raise InputError(f"{error}\n{_LOAD_FIRST}") from None
