"""The call that R prints above a fit: its formula, family, link, offset and contrasts."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from sqlgen.errors import InputError
from sqlgen.model import Family
from sqlgen.model.syntax import PRECEDENCE, Apply, Name, Syntax, parse_syntax
from sqlgen.numerals import NUMBER
from sqlgen.readers.coefficients.calls import call_end, coding_of, split_call, split_outside_calls
from sqlgen.readers.coefficients.estimates import Estimates, Statistic

_LINEAR = ("lm", "aov", "rlm", "lmrob", "lm_robust", "rq")
_GENERALISED = ("glm", "glm2", "glm.nb", "bayesglm", "speedglm", "svyglm")
_BY_DEVIANCE = ("lm", "aov", "glm", "glm2", "speedglm")
_DEFAULT_LINKS = {
    **dict.fromkeys(("gaussian", "quasi"), "identity"),
    **dict.fromkeys(("binomial", "quasibinomial"), "logit"),
    **dict.fromkeys(("poisson", "quasipoisson", "negative.binomial"), "log"),
    "Gamma": "inverse",
    "inverse.gaussian": "inverse-squared",
}
_LINK = re.compile(r"""["']?(logit|probit|cloglog|cauchit|identity|log|sqrt|inverse|1/mu\^2|power\([-.0-9]+\))["']?""")


def read_call(from_call: str, text: str, source: str) -> tuple[Estimates, list[Syntax]]:
    """All that the output states apart from the coefficients, and the calls that must turn up in their names."""
    printed = re.sub(r"\s*\n\s*", " ", from_call).strip().removeprefix("Call:").strip()
    if not printed or printed.startswith("NULL"):  # caret keeps no call
        return Estimates(source, [], family=_printed_family(text), is_printed=True), []
    if (end := call_end(printed)) is None:
        raise InputError("the model's call is cut short. Paste the whole output.")
    function, arguments = split_call(printed[:end])
    if function not in (*_LINEAR, *_GENERALISED):
        raise InputError(
            f"sqlgen cannot read the output of {function}(). It reads that of lm(), glm() and glm.nb(). "
            "For another, save the fit with saveRDS(), and import that."
        )
    outcome, tilde, terms = arguments.get("formula", arguments.get("1", "")).partition("~")
    pieces = split_outside_calls(terms, "+")
    offsets = [piece[: call_end(piece)] for piece in pieces if piece.startswith("offset(")]
    shows_offsets = len(offsets) == len(re.findall(r"\boffset\(", terms))
    offsets += [arguments["offset"]] if arguments.get("offset", "NULL") != "NULL" else []
    leaves = formula_terms([piece[call_end(piece) :] if piece.startswith("offset(") else piece for piece in pieces])
    is_whole = bool(tilde) and None not in leaves
    lacks_intercept = any(leaf in (0, -1) for leaf in leaves)
    outcome = "" if outcome.startswith("..") or not tilde else outcome.strip()
    names = frozenset(leaf.text for leaf in leaves if isinstance(leaf, Name))
    estimates = Estimates(
        source,
        [],
        link=link_of(function, arguments),
        family=_printed_family(text),
        offsets=tuple(offsets) if shows_offsets and (tilde or offsets) else None,
        variables=names if is_whole and "." not in names else None,
        contrasts=dict(_contrasts(arguments.get("contrasts", ""))),
        are_ratios=False,
        has_intercept=not lacks_intercept if tilde else None,
        is_printed=True,
        statistic=_statistic(text, outcome, arguments.get("weights", "1")) if function in _BY_DEVIANCE else None,
        description=f"Predicts {outcome}." if outcome else "",
    )
    return estimates, [leaf for leaf in leaves if isinstance(leaf, Apply)] if is_whole else []


def formula_terms(pieces: Sequence[str]) -> list[Syntax | None]:
    """The names, calls and numbers in the summands of a formula; None for one that is removed or cannot be read."""

    def leaves(tree: Syntax) -> Iterator[Syntax | None]:
        match tree:
            case Apply("-", (kept, removed)):
                yield from (*leaves(kept), -1.0 if removed == 1 else None)
            case Apply("negative"):
                yield None
            case Apply(operator, operands) if operator in PRECEDENCE:
                is_sum = operator == "+"  # the 0 of (x > 0) says nothing of the intercept
                yield from (leaf for each in operands if is_sum or not isinstance(each, float) for leaf in leaves(each))
            case _:
                yield tree

    found: list[Syntax | None] = []
    for piece in filter(None, pieces):
        try:
            found += leaves(parse_syntax(piece))
        except InputError:
            found.append(None)
    return found


def _statistic(text: str, outcome: str, weights: str) -> Statistic | None:
    """Its count of rows is short by the coefficients, which the caller adds."""
    found = re.search(r"Residual (deviance|standard error): +(\S+) +on (\d{1,12}) +degrees", text)
    if not (found and outcome):
        return None
    name = "deviance" if found[1] == "deviance" else "residual standard error"
    function, counts = split_call(outcome)
    if function == "cbind" and counts:  # successes and failures
        trials = " + ".join(f"({count})" for count in counts.values())
        outcome, weights = f"({next(iter(counts.values()))}) / ({trials})", f"({weights}) * ({trials})"
    return Statistic(name, found[2], outcome, int(found[3]), int(found[3]), weights)


def link_of(function: str, arguments: dict[str, str]) -> str | None:
    """None where a variable holds the family or the link."""
    if function in _LINEAR:
        return "identity"
    if function == "glm.nb":
        stated = arguments.get("link", "log")
    elif "family" not in arguments and any(re.fullmatch("[2-9]|fam.*", key) for key in arguments):
        return None  # the call is printed as it was typed, and the family may be among its unnamed arguments
    else:
        family, settings = split_call(arguments.get("family", "gaussian"))
        if family == "tweedie":
            return _tweedie_link(settings)
        if family not in _DEFAULT_LINKS:
            return None
        stated = settings.get("link", settings.get("2" if family == "negative.binomial" else "1", ""))
        if not stated:
            return _DEFAULT_LINKS[family]
    return found[1] if (found := _LINK.fullmatch(stated)) else None


def _tweedie_link(settings: dict[str, str]) -> str | None:
    variance, power = settings.get("var.power", settings.get("1", "")), settings.get("link.power", settings.get("2"))
    if power is None:
        is_default = NUMBER.fullmatch(variance) and len(settings) == 1
        return f"power({1 - float(variance)!r})" if is_default else None
    return f"power({power})" if NUMBER.fullmatch(power) else None


def _printed_family(text: str) -> Family | None:
    if error := re.search(rf"Residual standard error: ({NUMBER.pattern}) ", text):
        return Family("gaussian", dispersion=float(error[1]) * float(error[1]))
    found = re.search(
        rf"Dispersion parameter for ([\w. ]+?)(?:\(({NUMBER.pattern})\))? family taken to be (\S+)\)", text
    )
    if not found or found[1] == "quasi":
        return None
    name, theta, dispersion = found.groups()
    is_estimated = dispersion != "1" and NUMBER.fullmatch(dispersion)
    return Family(name, float(dispersion) if is_estimated else None, float(theta) if theta else None)


def _contrasts(text: str) -> Iterator[tuple[str, str]]:
    """The coding of each input in `contrasts = list(f = contr.sum)`, where f may be `factor(f)`."""
    for name, value in split_call(text)[1].items():
        coding = None
        with suppress(InputError):
            tree = parse_syntax(value)
            coding = coding_of(tree)
            if isinstance(tree, Apply) and (coding == "treatment" or tree.keywords):
                coding = None  # contr.treatment(3) names its columns by position, and not by level
        yield split_call(name)[1].get("1", name) if call_end(name) else name, coding or "unknown"
