"""A finding in words: the spec's description, the notes, and the refusal of a model that is not exact."""

import logging
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from sqlgen.errors import CheckError, InputError, listing, option
from sqlgen.model import MISSING, UNSEEN, Categorical, input_names
from sqlgen.recovery.findings import Finding
from sqlgen.recovery.identification import values_seen_once
from sqlgen.recovery.observations import names_in
from sqlgen.recovery.precision import linked
from sqlgen.recovery.writing import Recovered
from sqlgen.synthetic.copula import MAX_CODES

notes = logging.getLogger("sqlgen")

_MOST_CROSSED = 12
_SMALL_RANGE = 200


def description(finding: Finding, queries: int) -> str:
    """The verdict, its errors and its limits. They travel with the spec, into the comments of its SQL too."""
    limits, errors = list(_limits(finding)), finding.errors
    if finding.verdict == "approximate":
        verdict = "approximate, not the black box's own model"
    else:
        verdict = f"{finding.verdict}, as far as these rows show" if limits else finding.verdict
    rows = "rows, which are every combination" if finding.seen.is_exhaustive else "held-out rows"
    summary = (
        f"Recovered from {queries:,} answers of a black box: {verdict}. On {len(errors):,} {rows}, "
        f"the largest error is {errors.max():.2g} and the root mean square {finding.rms_error:.2g}."
    )
    return " ".join(filter(None, [summary, finding.departure, *limits]))


def _limits(finding: Finding) -> Iterator[str]:
    """What the model will score although no answer confirms it."""
    if finding.unanswered:
        yield f"The verdict leaves out {finding.unanswered:,} rows with no answer, which this model may score."
    if fixed := [f"{name}={value}" for name, value in finding.fixed.items() if value is not None]:
        yield (
            f"Every row has {listing(fixed)}, so the rows do not identify the effect of other values, "
            "and this model ignores them. If they matter, send rows that have them."
        )
    if lone := values_seen_once(finding.seen, finding.effects):
        yield f"The coefficients of {listing(lone)} rest on one row each, which nothing confirms."
    yield from _unasked_pairs(finding)
    yield from _open_gaps(finding)
    yield from finding.limits if finding.seen.is_asked else _unasked_numbers(finding)


def _open_gaps(finding: Finding) -> Iterator[str]:
    gaps = [gap for gap in finding.gaps.values() if gap.is_open(finding.seen.inputs[gap.name]) and finding.reaches(gap)]
    if gaps:
        name, low, high, _ = gaps[0]
        yield (
            f"{len(gaps):,} of the {len(finding.gaps):,} band edges lie between two rows, and are the roundest number "
            f"there: one in {name} could be anywhere from {low:.10g} to {high:.10g}."
        )


def _unasked_numbers(finding: Finding) -> Iterator[str]:
    """Of the model's whole-number inputs with a small range, the first that has values with no row."""
    seen = finding.seen
    for name in names_in(finding.effects):
        low, high = seen.inputs[name].range or (0, 0)
        is_coded = (Categorical(name),) in finding.effects
        if seen.inputs[name].type == "integer" and high - low <= _SMALL_RANGE and not is_coded:
            unasked = np.setdiff1d(np.arange(low, high + 1), seen.rows.numbers(name)).astype(int).tolist()
            if unasked:
                yield f"No row has {name} at {listing(unasked, 4)}, so a special rule for such a value would not show."
                return


def _unasked_pairs(finding: Finding) -> Iterator[str]:
    """Of the model's categorical inputs, the two with most combinations about which the rows are silent."""
    seen = finding.seen
    names = input_names(*(factor for effect in finding.effects for factor in effect if isinstance(factor, Categorical)))
    if len(names) < 2 or seen.is_exhaustive:
        return
    sizes = {name: len(set(seen.inputs[name].levels) - {MISSING, UNSEEN}) for name in names}  # those two come last
    telling = linked(finding.link, seen.answers, seen.rounding).weights > 0
    codes = {name: seen.rows.levels(name)[telling] for name in sorted(names, key=lambda n: -sizes[n])[:_MOST_CROSSED]}

    def reached(a: str, b: str) -> int:
        return len(np.unique((codes[a] * sizes[b] + codes[b])[(codes[a] < sizes[a]) & (codes[b] < sizes[b])]))

    unasked, first, second = max((sizes[a] * sizes[b] - reached(a, b), a, b) for a, b in combinations(codes, 2))
    if unasked:
        rows, cells = "row" if telling.all() else "unsaturated row", sizes[first] * sizes[second]
        yield (
            f"No {rows} reached {unasked:,} of the {cells:,} combinations of {first} and {second}, so a special rule "
            f"for one of them would not show. {max(2 * cells, 2 * len(seen)):,} probes should ask about each."
        )


def report_left_out(finding: Finding) -> None:
    if finding.identifiers:
        notes.info(f"Left out {listing(finding.identifiers)}: the values are dates, or seldom repeat.")
    if empty := [name for name, value in finding.fixed.items() if value is None]:
        notes.info(f"Left out {listing(empty)}: no row with an answer has a value.")


def require_exact(finding: Finding, result: Recovered, *, is_sql: bool) -> None:
    hint = " If the SQL's text holds the whole model, `sqlgen import` reads it exactly." if is_sql else ""
    if finding.doubt:
        raise InputError(f"{finding.doubt} With {option('approximate', True)}, the closest model is written as it is.")
    if finding.departure:
        raise CheckError(
            f"the fit is only approximate, so no spec is written. {result.description} "
            f"To accept the {finding.link} model that matched the other rows, use {option('approximate', True)}.{hint}"
        )
    if not finding.is_match:
        raise CheckError(
            f"the fit is only approximate, so no spec is written. {result.description} The black box is not a "
            "generalised linear model in these columns, or its answers are noisy, or too few of them are clear of "
            "0 and 1, or an interaction needs more rows. Check that every input is a column, that codes of more than "
            f"{MAX_CODES} values are text and that probabilities are not percentages, and send more rows; "
            f"or accept this {finding.link} model with {option('approximate', True)}.{hint}"
        )


def report(finding: Finding, result: Recovered) -> None:
    has_caveat = finding.verdict == "approximate" or any(_limits(finding))
    notes.log(logging.WARNING if has_caveat else logging.INFO, result.description)
    notes.info(f"Link: {finding.link}. Terms: {listing(term.label for term in result.terms()) or 'none'}.")
    if unused := [name for name in finding.seen.inputs if name not in result.inputs]:
        notes.info(f"No effect was found for {listing(unused)}.")
    spans = [
        f"{name} {source.span_text(source.confirmed)}" for name, source in result.inputs.items() if source.confirmed
    ]
    if spans and finding.is_match:
        notes.info(f"Confirmed for {', '.join(spans[:6])}{', ...' if len(spans) > 6 else ''}, and not beyond.")
    if finding.rival_links and any(source.range for source in result.inputs.values()):
        rivals = listing(map(str, finding.rival_links))
        notes.warning(f"These rows fit {rivals} too. Wider ranges would tell the links apart.")
    if finding.doubt:
        notes.warning(finding.doubt[0].upper() + finding.doubt[1:])
