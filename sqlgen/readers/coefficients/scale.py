"""The scale of a source's numbers: its link, whether they are ratios, and whether the inputs were standardised."""

import logging
import math
import re
from collections.abc import Sequence
from statistics import median

import pyarrow.compute as pc

from sqlgen.errors import InputError, listing, located, option
from sqlgen.model import Link
from sqlgen.readers.coefficients import headings
from sqlgen.readers.coefficients.estimates import Estimate, Estimates
from sqlgen.readers.coefficients.sample import Inputs
from sqlgen.readers.core.contract import Answer, Blank, allow_for, ask
from sqlgen.readers.core.options import ImportOptions

notes = logging.getLogger("sqlgen")

Numbers = Sequence[float | None]

_WITH_RATIOS = ("logit", "log", "cloglog")
_RARER_LINKS = ("probit", "cloglog", "loglog", "cauchit", "inverse", "sqrt", "inverse-squared")
_RATIO_WORDS = re.compile(r"factor|rat[ei]|odds|^exp|mult|load|index|^rel")
#: One account must fit this many times better than the other. Rounding and profile intervals blur both.
_MARGIN = 4
#: No base rate or odds is as large as e to this power, so such a number is the rate itself.
LARGEST_LOG = 25


def link_and_scale(estimates: Estimates, inputs: Inputs) -> tuple[Link | None, bool]:
    """The link, which a multinomial model lacks, and whether the values are ratios."""
    options = inputs.options
    if options.odds_ratios and estimates.link and not estimates.are_ratios and estimates.is_printed:
        raise InputError(
            f"{option('odds_ratios', True)} does not apply: this output prints coefficients. Leave it out."
        )
    are_ratios = estimates.are_ratios if options.odds_ratios is None else options.odds_ratios
    text = estimates.link or options.link
    is_multinomial = estimates.rows[0].outcome is not None
    with located("link"):
        link = Link.parse(text) if text and not is_multinomial else None
    if are_ratios is None and (link.name in _WITH_RATIOS if link else estimates.usual_link != "identity"):
        are_ratios = _ask_about_ratios(estimates, inputs)
    if link is None and not is_multinomial:
        link = _unstated_link(estimates, bool(are_ratios), options)
    if are_ratios and link and link.name not in _WITH_RATIOS:
        raise InputError(
            f"its values are ratios, which the {link} link does not give. Use {option('link', 'logit')} or log; or, "
            f"if they are not ratios, {option('odds_ratios', False)}."
        )
    return link, bool(are_ratios)


def _unstated_link(estimates: Estimates, are_ratios: bool, options: ImportOptions) -> Link:
    usual = estimates.usual_link or ("logit" if options.odds_ratios else None)
    if usual and are_ratios == (usual != "identity"):
        notes.info(
            "The link is taken to be %s, as is usual for such values. If it is not, give %s.", usual, option("link")
        )
        allow_for("The link.", ({"link": name} for name in _WITH_RATIOS if name != usual))
        return Link.parse(usual)
    offset_too = f", with {option('offset', 'EXPR')} or none" * (estimates.is_printed and estimates.offsets is None)
    ask(
        "It does not show its link.",
        {
            "for a linear model": {"link": "identity"},
            "for a logistic one": {"link": "logit"},
            f"for counts, amounts or a tariff{offset_too}": {"link": "log"},
            f"for another: {', '.join(_RARER_LINKS)} or power(P)": {"link": Blank("NAME")},
        },
        ({"link": name} for name in _RARER_LINKS),
    )
    return Link("logit" if are_ratios else "identity")


def _ask_about_ratios(estimates: Estimates, inputs: Inputs) -> bool:
    """Ratios are all above 0, as a few coefficients may be by chance, so it takes one more sign to ask."""
    rows = [row for row in estimates.rows if row.value is not None]
    if not rows or any((row.value or 0) <= 0 for row in rows):
        return False
    heading = headings.word(estimates.heading)
    slopes = [row.value or 0 for row in rows if not row.is_intercept]
    is_headed = heading in headings.COEFFICIENT.split()  # exp(coef(fit)) is not, so it takes less to doubt it
    says_logs = heading in headings.LOGS.split() or "log" in heading
    least = math.inf if is_headed and len(slopes) < 2 else 0.6 if is_headed or len(slopes) < 2 else 0.25
    if unit := next((row for row in rows if row.value == 1 and row.is_listed), None):
        sign = f"{unit.name!r} has a level at exactly 1, as a reference level's ratio is"
    elif _RATIO_WORDS.search(heading) and not says_logs:
        sign = f"their heading is {estimates.heading!r}"
    elif not says_logs and any(row.is_intercept and headings.BASE_RATE.fullmatch(row.name) for row in rows):
        sign = "one is a base rate"
    elif not says_logs and slopes and median(slopes) > least:
        sign = "they lie around 1" if median(slopes) < 1 / least else "they are large for logs"
    elif (size := sum((row.value or 0) * _usual_size(row, inputs) for row in rows)) > LARGEST_LOG:
        sign = f"as coefficients they would give a linear predictor of about {size:.0f}"
    else:
        allow_for("Ratios.", [{"odds_ratios": True}])
        return False
    ask_if_ratios(f"The values are all above 0, and {sign}.")
    return False


def _usual_size(row: Estimate, inputs: Inputs) -> float:
    """What the coefficient multiplies in a usual row, as far as that is plain to see."""
    if row.is_intercept or row.is_listed or inputs.kind(row.name) not in ("number", "integer"):
        return float(row.is_intercept)
    return float(pc.approximate_median(inputs.table[inputs.require(row.name)]).as_py() or 0)


def ask_if_ratios(evidence: str) -> None:
    ask(
        evidence,
        {
            "if they are odds ratios or relativities, which multiply": {"odds_ratios": True},
            "if they are coefficients, which add": {"odds_ratios": False},
        },
    )


def ask_if_raw(evidence: str, *more: tuple[str, Answer]) -> None:
    remedy = "" if more else " If so, add to the table a column `mean` and a column `scale`, or import the fit."
    ask(evidence + remedy, {**dict(more), "if the columns to be scored need no such change": {"standardized": False}})


def on_link_scale(rows: Sequence[Estimate], are_ratios: bool) -> list[Estimate]:
    """With logs in place of ratios."""
    if aliased := [row for row in rows if row.value is None]:
        if any(row.is_intercept for row in aliased):
            raise InputError("the intercept is NA. Give its value, or remove the row if the model has none.")
        notes.info("These coefficients are NA (aliased), and count as 0: %s.", listing(row.name for row in aliased))
    if not are_ratios:
        return list(rows)
    hundred = next((row for row in rows if row.value == 100 and row.is_listed), None)
    has_base = any(row.is_intercept and row.value != 1 for row in rows)
    if hundred and has_base and median(row.value or 1 for row in rows if row.name == hundred.name) > 10:
        raise InputError(f"the ratios of {hundred.name!r} look like percentages, with one at 100. Divide them by 100.")
    return list(map(logged, rows))


def logged(row: Estimate) -> Estimate:
    ratio = 1.0 if row.value is None else row.value
    if ratio <= 0:
        raise InputError(f"{row.name!r}: a ratio must be above 0, not {ratio:g}. Are these coefficients?")
    rounding = -math.log1p(-min(row.rounding / ratio, 0.99))
    return Estimate(row.name, math.log(ratio), row.level, row.outcome, rounding, row.parts)


def on_raw_inputs(rows: list[Estimate], scaling: Sequence[tuple[float, float]]) -> list[Estimate]:
    """b (x - mean) / scale is b / scale times x, and a part of the intercept."""
    if not scaling:
        return rows
    shifts: dict[str | None, list[tuple[float, float]]] = {}
    for at, (row, (mean, scale)) in enumerate(zip(list(rows), scaling, strict=False)):
        if not row.is_intercept:
            value, rounding = (row.value or 0.0) / scale, row.rounding / scale
            rows[at] = row._replace(value=value, rounding=rounding)
            shifts.setdefault(row.outcome, []).append((-value * mean, rounding * abs(mean)))
    for at, row in enumerate(rows):
        if row.is_intercept:
            values, roundings = zip((row.value or 0.0, row.rounding), *shifts.get(row.outcome, ()), strict=True)
            rows[at] = row._replace(value=math.fsum(values), rounding=sum(roundings))
    return rows


def shown_as_ratios(
    values: Numbers, errors: Numbers, statistics: Numbers, lows: Numbers, highs: Numbers
) -> bool | None:
    """Whether a table's other columns show that its estimates were exponentiated; None if they do not tell.

    broom leaves the standard error and the statistic on the link's scale, and exponentiates the interval.
    """
    if any(value is not None and value < 0 for value in (*values, *lows)):
        return False
    tested = _complete(values, errors, statistics)
    verdict = _better(
        # Stata scales the standard error by the ratio.
        [min(abs(math.log(v) - z * se), abs(math.log(v) - z * se / v)) for v, se, z in tested],
        [abs(v - z * se) for v, se, z in tested],
    )
    if verdict is not None:
        return verdict
    bounded = [row for row in _complete(values, lows, highs) if min(row) > 0]
    geometric = [abs(math.sqrt(low * high) / v - 1) for v, low, high in bounded]
    arithmetic = [abs((low + high) / 2 / v - 1) for v, low, high in bounded]
    return _better(geometric, arithmetic) or None


def _complete(values: Numbers, first: Numbers, second: Numbers) -> list[tuple[float, float, float]]:
    rows = zip(values, first, second, strict=False)
    return [(v, a, b) for v, a, b in rows if v and a is not None and b is not None and math.isfinite(v + a + b)]


def _better(as_ratios: Sequence[float], as_logs: Sequence[float]) -> bool | None:
    """Misfits of under a hundredth may be rounding alone."""
    ratios, logs = sum(as_ratios), sum(as_logs)
    if max(ratios, logs) < 0.01 * len(as_logs) or _MARGIN * min(ratios, logs) >= max(ratios, logs):
        return None
    return ratios < logs
