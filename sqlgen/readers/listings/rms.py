"""What R's rms package prints of an `lrm`, `orm`, `ols` or `Glm` fit.

rms names a coefficient after its variable alone, whatever the formula did to it, so the formula is read too.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from sqlgen.errors import InputError, located
from sqlgen.model import Expr, Level, call
from sqlgen.model.parsing import expression_of
from sqlgen.model.syntax import Apply, Name, Syntax, parse_syntax
from sqlgen.numerals import PRINTED
from sqlgen.readers.coefficients import Estimate, Estimates
from sqlgen.readers.coefficients.calls import call_end, split_call
from sqlgen.readers.core.levels import typed_levels
from sqlgen.readers.core.options import ImportOptions
from sqlgen.readers.core.sample import Sample
from sqlgen.readers.core.source import Source
from sqlgen.readers.listings import page
from sqlgen.readers.listings.page import Part
from sqlgen.readers.pasted.r_call import read_call

SIGNATURE = re.compile(r"(?m)^(?:#[#>])? ?Coef S\.E\. (?:Wald Z|t) Pr\(>\|[Zt]\|\)")
_CALL = re.compile(r"(?m)^ *(?:rms::)?(lrm|orm|ols|Glm|cph|psm|Rq|bj|Gls|fit\.mult\.impute)\(")
_ROW = re.compile(rf"(.+?) +({PRINTED})(?: +<?{PRINTED}){{3,4}}")  # a penalised fit has a fifth column
_SAVE_IT = "Save the fit with saveRDS(), and import that."
_DESIGNS = ("rcs", "lsp", "pol", "catg", "scored", "asis", "factor", "as.factor")


class Variable(NamedTuple):
    value: Syntax
    design: str = "asis"  # one of rms's transformations
    knots: tuple[float, ...] = ()


def read(source: Source, sample: Sample, options: ImportOptions) -> Estimates:
    text = "\n".join(source.lines)
    starts = [found.start() for found in _CALL.finditer(text)]
    fits = [text[start:end] for start, end in zip(starts, [*starts[1:], None], strict=False)]
    if not (fits := [fit for fit in fits if "S.E." in fit]):
        raise InputError("rms's names do not show log() and the like, but its call does. Paste the whole output.")
    text = page.chosen(fits, [fit.strip().partition("\n")[0] for fit in fits], options).strip().removeprefix("rms::")
    function, end = text.partition("(")[0], call_end(text) or 0
    if function not in ("lrm", "orm", "ols", "Glm") or "~" not in text[:end]:
        raise InputError(f"the output of this {function}() call does not show all that a score needs. {_SAVE_IT}")
    printed = " ".join(text[:end].split())
    estimates, _ = read_call(("lm" if function == "ols" else "glm") + printed.removeprefix(function), "", source.name)
    variables = dict(_variables(_terms(printed)))
    cells = list(_cells(text))
    rows = [_estimate(name, value, variables) for name, value in cells if not name.startswith("y>=")]
    cuts = [-page.value_of(name, value) for name, value in cells if name.startswith("y>=")]
    if function in ("lrm", "orm"):
        estimates = _with_classes(replace(estimates, link=_link(printed)), cuts, rows, text, options)
    return replace(estimates, rows=rows, variables=None, is_printed=True)


def _cells(text: str) -> Iterator[tuple[str, str]]:
    lines = text[text.index("S.E.") :].splitlines()[1:]
    for line in map(str.strip, lines):
        if not line:
            return
        if not (row := _ROW.fullmatch(line)):
            raise InputError(f"cannot tell the estimate in {line[:100]!r}. {_SAVE_IT}")
        yield row[1], row[2]


def _terms(printed: str) -> Syntax:
    formula = next(argument for argument in split_call(printed)[1].values() if "~" in argument)
    return parse_syntax(formula.partition("~")[2].replace("%ia%", "*"))


def _variables(term: Syntax) -> Iterator[tuple[str, Variable]]:
    if isinstance(term, Apply) and term.function in ("+", "-", "*", ":", "^"):
        for argument in term.arguments:
            yield from _variables(argument)
    elif isinstance(term, Apply) and term.function in _DESIGNS and term.arguments:
        value, *rest = *term.arguments, term.keywords.get("parms")
        listed = rest[0].arguments if isinstance(rest[0], Apply) and rest[0].function == "c" else rest[:1]
        knots = tuple(sorted(knot for knot in listed if isinstance(knot, float)))
        yield from ((name, Variable(value, term.function, knots)) for name in _first_name(value))
    elif not (isinstance(term, Apply) and term.function == "offset"):
        yield from ((name, Variable(term)) for name in _first_name(term))


def _first_name(tree: Syntax) -> list[str]:
    if isinstance(tree, Apply):
        return [name for argument in tree.arguments for name in _first_name(argument)][:1]
    return [tree.text] if isinstance(tree, Name) else []


def _estimate(name: str, printed: str, variables: Mapping[str, Variable]) -> Estimate:
    with located(repr(name)):
        parts = [] if name == "Intercept" else [_part(piece, variables) for piece in name.split(" * ")]
        return page.estimate_of(name, printed, parts)


def _part(piece: str, variables: Mapping[str, Variable]) -> Part:
    found = re.fullmatch(r"([\w.]+)(?:=(.*)|('+)|\^(\d+))?", piece)
    if not found or not (found[1] in variables or "." in variables):
        raise InputError(f"this is no variable of the formula. {_SAVE_IT}")
    name, level, primes, power = found.groups()
    variable = variables.get(name, Variable(Name(name)))
    if variable.design == "scored" or (level is not None and not isinstance(variable.value, Name)):
        raise InputError(f"the output does not show how this variable was coded. {_SAVE_IT}")
    if level is not None:
        return name, level
    value = expression_of(variable.value)
    if primes:
        return _spline_column(value, variable, len(primes) - 1)
    return call("^", value, int(power)) if power else value


def _spline_column(x: Expr, variable: Variable, position: int) -> Expr:
    """Harrell's truncated powers: a restricted cubic's are scaled by the square of the span of its knots."""
    knots = variable.knots
    if position >= len(knots) - 2 * (variable.design == "rcs"):
        raise InputError(f"rms does not print a spline's knots. {_SAVE_IT} Or list the knots in the formula.")

    def beyond(knot: float) -> Expr:
        return call("max", call("-", x, knot), 0)

    if variable.design != "rcs":
        return beyond(knots[position])
    knot, (before, last) = knots[position], knots[-2:]
    own, at_before, at_last = (call("^", beyond(each), 3) for each in (knot, before, last))
    tail = call("-", call("*", at_before, last - knot), call("*", at_last, before - knot))
    return call("/", call("-", own, call("/", tail, last - before)), (last - knots[0]) ** 2)


def _link(printed: str) -> str:
    family = found[1] if (found := re.search(r"""family = ["']?(\w+)""", printed)) else "logistic"
    # rms models P(y >= k), and a spec P(y <= k). Only a symmetric link serves for both.
    if family not in (links := {"logistic": "logit", "probit": "probit", "cauchit": "cauchit"}):
        raise InputError(f"sqlgen cannot read orm()'s family {family} from its output. {_SAVE_IT}")
    return links[family]


def _with_classes(
    estimates: Estimates, cuts: Sequence[float], rows: Sequence[Estimate], text: str, options: ImportOptions
) -> Estimates:
    """The classes stand under `Obs` with their counts or, if there are many, under `Frequencies of Responses`."""
    listed = re.search(r"Frequencies of Responses\s+(.+)", text)
    counted = re.search(r"(?m)^ *Obs .*\n((?:(?! *(?:max |Sum of|Distinct|Cluster)).*\n)*)", text)
    labels = listed[1].split() if listed else re.findall(r"(?m)^ *(\S.*?) +\d+(?:  |$)", counted[1] if counted else "")
    classes: tuple[Level, ...] = tuple(typed_levels(labels))
    if not cuts:
        if all(row.parts for row in rows):
            raise InputError(f"the output leaves out the intercepts. {_SAVE_IT}")
        return replace(estimates, classes=classes if len(classes) == 2 else ())
    classes = page.ordered_classes(classes, len(cuts), options, "lowest first")
    return replace(estimates, classes=classes, cutpoints=tuple(cuts), has_intercept=False)
