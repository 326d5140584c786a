"""SAS's LOGISTIC, GENMOD, REG and GLM: the listing, its tables copied from a viewer, and ODS data sets."""

import logging
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from sqlgen.errors import InputError, listing, located
from sqlgen.model import Column, Family, Level
from sqlgen.readers.coefficients import Estimate, Estimates
from sqlgen.readers.core.contract import ask
from sqlgen.readers.core.levels import typed_levels
from sqlgen.readers.core.options import ImportOptions
from sqlgen.readers.core.sample import Sample
from sqlgen.readers.core.source import Source
from sqlgen.readers.listings import page
from sqlgen.readers.listings.page import Part
from sqlgen.readers.listings.sas_tables import Fit, Row, class_codings, fits_of, response_levels

notes = logging.getLogger("sqlgen")

SIGNATURE = re.compile(
    r"(?im)^\W*(?:\w+\W+){0,4}?(?:Parameter|Variable)\b.{0,80}\bEstimate\b.{0,80}?"
    r"(?:Pr ?> ?(?:ChiSq|\\?\|[tZ]|F\b)|Chi-Square|\bStdErr\b.*\b(?:Prob(?:ChiSq|t|Z)|WaldChiSq|tValue)\b)"
)
_PROCEDURES = "LOGISTIC SURVEYLOGISTIC GENMOD REG SURVEYREG GLM GLMSELECT".split()
_OTHER_MODELS = re.compile(r"(?i)zero.inflat\w+|conditional (?:analysis|maximum)|adjacent.categor\w+|hazard")
_LONGEST_NAME = 20  # unless NAMELEN= says otherwise


def read(source: Source, sample: Sample, options: ImportOptions) -> Estimates:
    fits = fits_of(page.lines_of(source))
    effects = (dict.fromkeys(row.effect for row in fit.rows) for fit in fits)
    fit = page.chosen(fits, [f"on {listing(names, 6)}" for names in effects], options)
    text = "\n".join(line.text for line in fit.above)
    procedure = _procedure(text, fit)
    offset = _fact(text, r"Offset Variable (\S+)")
    codings = class_codings(fit)
    designs = {name: coding.levels for name, coding in codings.items()}
    rows = [row for row in fit.rows if row.effect != offset]  # LOGISTIC lists the offset, with 1
    outcomes = response_levels(fit.above)
    would_show_offset = "Model Information" in text or procedure in ("REG", "GLM")
    estimates = Estimates(
        source.name,
        [],
        link=_link(text, procedure),
        family=_family(text, fit.scales),
        offsets=(offset,) if offset else () if would_show_offset else None,
        is_printed=True,
        are_ratios=False,
        has_intercept=False if re.search("(?i)No intercept|Without Covariates", text) else None,
        levels=designs,
        description=f"Predicts {y}." if (y := _fact(text, r"(?:Dependent|Response) Variable:? (\w+)")) else "",
    )
    cuts = [row for row in rows if re.fullmatch(r"Intercept\d*", row.effect)]
    if len(cuts) > 1 and _is_multinomial(fit, text):
        rows = [_with_outcome(row, outcomes) for row in rows]
        estimates = replace(estimates, link=None, family=None, classes=tuple(typed_levels(outcomes)))
    elif len(cuts) > 1:
        rows = [row for row in rows if row not in cuts]
        estimates = _ordinal(estimates, cuts, outcomes, options)
    else:
        estimates = replace(estimates, classes=_classes(text, outcomes))
    resolved = _resolved(rows, designs, sample)
    if estimates.cutpoints:  # SAS adds the linear predictor to each intercept, where a spec subtracts it
        resolved = [row._replace(value=-(row.value or 0)) for row in resolved]
        estimates = replace(estimates, offsets=(f"-{offset}",)) if offset else estimates
    shown = {name: coding.contrasts for name, coding in codings.items()}
    return with_codings(replace(estimates, rows=resolved), shown, fit.is_logistic, options)


def with_codings(
    estimates: Estimates, shown: Mapping[str, str], is_logistic: bool, options: ImportOptions
) -> Estimates:
    """Without its class level table, a factor shows its coding only by a row of zeros, which GLM coding gives."""
    picks = [(part[0], row) for row in estimates.rows for part in row.parts or () if isinstance(part, tuple)]
    factors = dict.fromkeys(str(name) for name, _ in picks)
    zeroed = {str(name) for name, row in picks if row.value == 0 and not row.rounding}
    codings = {name: shown.get(name, "treatment") for name in factors if name in shown or name in zeroed}
    stated = {name.casefold() for name in options.contrasts}
    for name in factors:
        if name not in codings and name.casefold() not in stated:
            default = "PROC LOGISTIC's default is effect coding" if is_logistic else "it has no row for a reference"
            ask(
                f"The output does not show how {name!r} is coded, and {default}. Its Class Level Information would.",
                {
                    "for effect coding, where the last level has -1": {"contrasts": {name: "sum"}},
                    "for PARAM=REF": {"contrasts": {name: "treatment"}},
                },
            )
    levels = {name: labels for name, labels in estimates.levels.items() if name in factors}
    return replace(estimates, contrasts=codings, levels=levels)


def _fact(text: str, pattern: str) -> str | None:
    """The last that the text states, since titles and earlier steps come first."""
    return next(reversed(re.findall(f"(?m)^{pattern}", text)), None)


def _procedure(text: str, fit: Fit) -> str | None:
    procedure = _fact(text, r".*\bThe (\w+) Procedure")
    if procedure and procedure.upper() not in _PROCEDURES:
        raise InputError(f"sqlgen cannot read PROC {procedure}. It reads {', '.join(_PROCEDURES)}.")
    if kind := _OTHER_MODELS.search(f"{text} {fit.header}"):
        raise InputError(f"sqlgen cannot read this kind of model from SAS's output: it says {kind[0]!r}.")
    is_regression = "Root MSE" in text or re.match("Variable .*DF .* t Value", fit.header)
    return procedure.upper() if procedure else "REG" if is_regression else None


def _link(text: str, procedure: str | None) -> str | None:
    if name := _fact(text, r"(?:Link Function|Model(?= (?i:binary|cumulative|generalized) )) (.+)"):
        return page.link_named(name)
    return "identity" if procedure and re.search("REG|GLM", procedure) else None


def _family(text: str, scales: Mapping[str, float]) -> Family | None:
    name = (_fact(text, "Distribution (.+)") or "").lower().replace(" ", "-")
    scale, dispersion = scales.get("Scale"), scales.get("Dispersion")
    if name == "negative-binomial":
        return Family(name, theta=1 / dispersion if dispersion else None)
    if name == "gamma":  # its scale is the shape, and the others' is a standard deviation
        return Family(name, dispersion=1 / scale if scale else None)
    if name == "tweedie":
        return Family(name, dispersion=dispersion, variance_power=scales.get("Power"))
    if name in ("normal", "inverse-gaussian", "poisson", "binomial"):
        return Family(name.replace("normal", "gaussian"), dispersion=scale**2 if scale and scale != 1 else None)
    return None


def _classes(text: str, outcomes: Sequence[str]) -> tuple[Level, ...]:
    """SAS models the first level unless told otherwise, which for 0 and 1 is the chance of 0."""
    found = re.search(
        r"(?m)(?:Probability modeled is|modeling the probability that) (\w+) ?= ?('.*?'|\S+?)\.(?: |$)", text
    )
    if not found:
        return ()
    event = found[2].strip("'")
    notes.info("As in SAS, the prediction is the probability that %s is %s.", found[1], event)
    pair = outcomes if len(outcomes) == 2 else ["0", "1"]
    return tuple(typed_levels(sorted(pair, key=event.__eq__))) if event in pair else ()


def _is_multinomial(fit: Fit, text: str) -> bool:
    """Otherwise a model with several intercepts is ordinal."""
    if fit.has_class_column and re.search(r"(?im)^(?:Model|Link Function) cum", text):
        raise InputError("this ordinal model has slopes for each class (UNEQUALSLOPES), and a spec has one set.")
    return fit.has_class_column or bool(re.search("(?im)^Model generalized", text))


def _ordinal(estimates: Estimates, cuts: Sequence[Row], outcomes: Sequence[str], options: ImportOptions) -> Estimates:
    how = "in the order of the Response Profile, or paste that table too"
    classes = page.ordered_classes(typed_levels(outcomes), len(cuts), options, how)
    cutpoints = tuple(page.value_of(row.effect, row.estimate) for row in cuts)
    return replace(estimates, family=None, classes=classes, cutpoints=cutpoints, has_intercept=False)


def _with_outcome(row: Row, outcomes: Sequence[str]) -> Row:
    """In a generalised logit model, the last of a row's labels is its class."""
    text = " ".join(row.labels)
    outcome = max((label for label in outcomes if f" {text}".endswith(f" {label}")), key=len, default=None)
    if outcome is None:
        raise InputError(f"line {row.line}: {text!r} does not end in a class of the Response Profile. Paste that too.")
    rest = row.labels[:-1] if row.labels[-1] == outcome else text.removesuffix(outcome).split()
    return row._replace(labels=rest, outcome=outcome)


def _resolved(rows: Sequence[Row], designs: Mapping[str, Collection[str]], sample: Sample) -> list[Estimate]:
    levels = {name: dict.fromkeys(design) for name, design in designs.items()}
    numbers = set()
    for row in rows:
        if re.fullmatch(r"\w+", row.effect) and not row.labels:
            numbers.add(row.effect)
        elif re.fullmatch(r"\w+", row.effect) and row.effect not in designs:
            levels.setdefault(row.effect, {})[" ".join(row.labels)] = None
    known = {*levels, *numbers} or set(sample.columns)
    estimates = []
    for row in rows:
        with located(f"line {row.line}"):
            names = [] if row.effect == "Intercept" else _names(row.effect, known, sample)
            parts = _parts(names, row.labels, levels, numbers, sample)
            name = " ".join([row.effect, *row.labels])
            estimate = page.estimate_of(name, row.estimate, parts, is_exact=row.is_zeroed)
        estimates.append(estimate._replace(outcome=row.outcome))
    return estimates


def _names(effect: str, known: Collection[str], sample: Sample) -> list[str]:
    """The inputs of `a*b` or `b(a)`. To fit an effect in 20 characters, SAS cuts each of them short."""
    names = re.findall(r"[^*()\s]+", effect)
    if len(effect) < _LONGEST_NAME - 1:
        return names
    candidates = [name for name in known if name not in names] + list(sample.columns)
    remedy = "Run the procedure again with NAMELEN=100."
    for at, name in enumerate(names):
        longer = {
            other.casefold(): other for other in reversed(candidates) if other.casefold().startswith(name.casefold())
        }
        if longer and not sample.column(name) and (name not in known or len(names) == 1):
            names[at] = page.in_full(name, re.escape(name) + ".*", longer.values(), remedy)
    return names


def _parts(
    names: Sequence[str],
    labels: Sequence[str],
    levels: Mapping[str, Collection[str]],
    numbers: Collection[str],
    sample: Sample,
) -> list[Part]:
    factors = [name for name in names if name in levels or sample.kind(name) == "text"] if labels else []
    if len(factors) < len(labels) and (len(names) == 1 or not factors):
        factors = [name for name in names if name not in numbers]
    known = [levels.get(name) or page.labels_of(sample, name) for name in factors]
    splits = [labels] if len(labels) == len(factors) else list(_splits(" ".join(labels).split(), known))
    if len(splits) != 1:
        raise InputError(
            f"it is not clear which of {listing(names)} the levels {' '.join(labels)!r} belong to. "
            "Paste the Class Level Information too."
        )
    picked = dict(zip(factors, splits[0], strict=True))
    for name, label in picked.items():
        if page.is_value_label(sample, name, label):
            raise InputError(
                f"{name!r} has the level {label!r}, but the sample holds numbers: SAS prints a variable's formatted "
                "values. Fit the model without the format, or give a sample that holds those values."
            )
    return [(name, _uncut(picked[name], levels.get(name, ()))) if name in picked else Column(name) for name in names]


def _splits(words: Sequence[str], known: Sequence[Collection[str]]) -> Iterator[list[str]]:
    """Each way to share the words of an interaction's levels among its factors."""
    if len(known) == 1:
        yield [" ".join(words)]
    for cut in range(1, len(words)) if len(known) > 1 else ():
        if (first := " ".join(words[:cut])) in known[0] or not known[0]:
            for rest in _splits(words[cut:], known[1:]):
                if rest[0] in known[1] or not known[1]:
                    yield [first, *rest]


def _uncut(label: str, levels: Collection[str]) -> str:
    if not levels or label in levels:
        return label
    return page.in_full(label, re.escape(label) + ".*", levels, "Export the ParameterEstimates table, and import that.")
