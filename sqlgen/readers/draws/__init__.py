"""Posterior draws: a row for each draw and a column for each term, from brms, CmdStan or an array."""

import logging
import math
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from sqlgen.errors import InputError, did_you_mean, listing, located, option
from sqlgen.readers.coefficients.building import build
from sqlgen.readers.coefficients.estimates import Estimate, Estimates, is_intercept
from sqlgen.readers.coefficients.sample import Inputs
from sqlgen.readers.core.contract import Imported
from sqlgen.readers.core.options import ImportOptions
from sqlgen.readers.core.source import Source
from sqlgen.readers.draws.chains import Chain, read_chain
from sqlgen.reference import Floats

notes = logging.getLogger("sqlgen")

_SAMPLER = re.compile(r"(?i)[a-z_]*[a-z]__|\.?(?:chains?|draws?|iter|iterations?|warmup)|lprior|Unnamed: 0|\.\.\.1|")
#: Beside brms's b_ columns, these leave the mean's linear predictor as it is. `Intercept` is the centred one.
_BRMS_EXTRAS = re.compile(r"Intercept|sigma|shape|phi|nu|prior_.*")
_BRMS_OTHER_PARTS = re.compile(r"b_(?:(?:sigma|shape|phi|zi|hu|nu|disc|mu\w+)_.*|\w+_Intercept|Intercept[\[.]\d.*)")
#: Names that a modeller gives to parameters, and nobody to a column of data.
_PARAMETER = re.compile(
    r"(?i).*(?:\[[\d, ]+\]|\.\d+)|(?:alpha|beta|gamma|theta|sigma|tau|phi|mu|nu|eta|lambda|rho|b|a)[_\d]*"
    r"|sigma.*|shape|deviance|lp|log_?lik.*|mean_PPD|(?:reciprocal_)?dispersion|(?:sd|cor|r|z|sds)_\w+__.*"
)


def read(given: Source, options: ImportOptions) -> Imported:
    source = given.value
    is_several = isinstance(source, list | tuple) and not all(np.ndim(row) == 1 for row in source)
    paths = [os.path.realpath(item) for item in source if isinstance(item, str | os.PathLike)] if is_several else []
    if len(set(paths)) < len(paths):
        raise InputError("a file of draws is given twice. Give each chain once.")
    first, *others = chains = [read_chain(item, options) for item in (source if is_several else [source])]
    for chain in others:
        if differing := set(chain.names) ^ set(first.names):
            raise InputError(f"{chain.source}: it differs from {first.source} in columns {listing(sorted(differing))}.")
    if options.names is not None:  # the user chose these, so each is a term
        options = replace(options, terms={n: n for n in first.names if n not in options.drop} | dict(options.terms))
    options = replace(options, sample_sheet=None)  # it named the sheet of draws
    inputs = Inputs(options, None, [*first.names, *options.terms.values()])
    with located(first.source):
        terms = _terms(first.names, inputs, options)
    matrix = np.hstack([_matrix(chain, list(terms)) for chain in chains])
    if matrix.shape[1] < 2:
        raise InputError(f"{first.source}: it needs two or more draws. For one row, leave out {option('draws')}.")
    notes.info("Read %s draws of %s.", f"{matrix.shape[1]:,}", listing(terms.values(), 6))
    means = (math.fsum(draws / len(draws)) for draws in matrix)
    rows = list(map(Estimate, terms.values(), means))
    # Stan writes every parameter, and each has been placed or dropped by name.
    has_none = "lp__" in first.names and options.intercept is None and not any(row.is_intercept for row in rows)
    estimates = Estimates(first.source, rows, are_ratios=False, has_intercept=False if has_none else None)
    return build(estimates, replace(options, terms={}), matrix)


def _matrix(chain: Chain, names: Sequence[str]) -> Floats:
    positions = {name: at for at, name in enumerate(chain.names)}
    matrix = np.array([chain.column(positions[name]) for name in names])
    for name, draws in zip(names, matrix, strict=True):
        if not np.isfinite(draws).all():
            at = int(np.argmin(np.isfinite(draws)))
            raise InputError(f"{chain.source}: draw {at + 1} of {name!r} is not a finite number. Correct or remove it.")
    flag = next((at for name, at in positions.items() if name.strip("._").lower() == "warmup"), None)
    return matrix if flag is None else matrix[:, chain.column(flag) == 0]


def _indexed(name: str) -> str:
    """beta[1,2] as CmdStan's files spell it: beta.1.2."""
    return re.sub(r"\[([\d, ]+)\]$", lambda index: "." + index[1].replace(" ", "").replace(",", "."), name)


def _terms(names: Sequence[str], inputs: Inputs, options: ImportOptions) -> dict[str, str]:
    """The term for each column that holds a coefficient."""
    if len(spellings := {_indexed(name): name for name in names}) < len(names):
        raise InputError("two columns have the same name. Give each its own.")
    families = {name: re.sub(r"(?:\.\d+)+$|\[.*\]$", "", name) for name in names}
    known = spellings.keys() | families.values()
    for keyword, given, choices in (("terms", options.terms, spellings), ("drop", options.drop, known)):
        for name in (name for name in given if _indexed(name) not in choices):
            raise InputError(f"{option(keyword, name)}: there is no such column.{did_you_mean(name, names)}")
    mapped = {spellings[_indexed(name)]: term for name, term in options.terms.items()}
    dropped = set(map(_indexed, options.drop))
    rest = [name for name in names if name not in mapped and not {_indexed(name), families[name]} & dropped]
    placed = _placed([name for name in rest if not _SAMPLER.fullmatch(name) or is_intercept(name)], names, inputs)
    if unplaced := [name for name, term in placed.items() if term is None]:
        raise InputError(
            f"cannot tell which terms these columns belong to: {listing(unplaced)}. Map each coefficient, as in "
            f"{option('terms', {unplaced[0]: 'age'})} or {option('terms', {unplaced[0]: 'Intercept'})}, and "
            f"leave out the rest with {option('drop', ['A', 'B'])}. Dropping a group-level or smooth term changes the "
            "predictions."
        )
    if not (terms := {name: term for name in names if (term := mapped.get(name) or placed.get(name))}):
        raise InputError("no column holds a coefficient. Name each after its term.")
    return terms


def _placed(names: Sequence[str], every_name: Sequence[str], inputs: Inputs) -> Mapping[str, str | None]:
    """Each column's term; None if only the user can tell. brms's other parameters are left out."""
    effects = [name for name in names if name.startswith("b_") and name not in inputs]
    is_stan = "lp__" in every_name
    if effects and (is_stan or "b_Intercept" in effects or len(effects) == len(names)):
        extras = [
            name for name in names if _BRMS_EXTRAS.fullmatch(name) and (name != "Intercept" or "b_Intercept" in names)
        ]
        if extras:
            notes.info("Left out, as not being coefficients: %s.", listing(extras))
        terms = {name: name[2:] for name in effects if not _BRMS_OTHER_PARTS.fullmatch(name)}
        return {name: terms.get(name) for name in names if name not in extras}
    # A Stan program's parameters can have any name, so there it takes a sample to show that they are terms.
    is_doubtful = is_stan and inputs.table is None and not any(map(is_intercept, names))
    return {name: name if name in inputs or not (is_doubtful or _PARAMETER.fullmatch(name)) else None for name in names}
