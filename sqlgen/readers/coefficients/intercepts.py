"""Which row is the intercept, and whether a source that has no such row has lost it."""

import math
from collections.abc import Sequence
from dataclasses import replace

from sqlgen.errors import InputError, option
from sqlgen.model import INTERCEPT, Categorical, Column, Keyed, Level, Link, call
from sqlgen.readers.coefficients.estimates import Estimate, Estimates
from sqlgen.readers.coefficients.headings import BASE_RATE
from sqlgen.readers.coefficients.sample import Inputs
from sqlgen.readers.coefficients.scale import LARGEST_LOG
from sqlgen.readers.core.assembly import Coded, DesignColumn
from sqlgen.readers.core.contract import Answer, Blank, ask
from sqlgen.readers.core.options import ImportOptions

#: An intercept that is to be solved for is one that rounding may have moved this far.
_ANY_SIZE = 1e9


def with_one_intercept(estimates: Estimates, inputs: Inputs) -> Estimates:
    """`const` may be a column's name, and glmnet lists a column of ones beside its own intercept."""
    rows = list(estimates.rows)
    found = [at for at, row in enumerate(rows) if row.is_intercept and row.outcome == rows[0].outcome]
    if [rows[at].name for at in found] == [INTERCEPT] * 2 and rows[found[1]].value == 0 and rows[0].outcome is None:
        return replace(estimates, rows=[*rows[: found[1]], *rows[found[1] + 1 :]])
    for row in (rows[at] for at in found if BASE_RATE.fullmatch(rows[at].name)):
        if (known := inputs.levels(row.name)) and set(known.values) != {row.value}:
            _ask_if_intercept(row.name, "the sample has a column of that name", may_be=True)
    spellings = dict.fromkeys(rows[at].name for at in found if rows[at].parts is None)
    for name in filter(str.isalpha, spellings):
        known = inputs.levels(name) if name in inputs else None
        varies = known is not None and set(known.values) != {1}
        has_rival = len(spellings) > 1 and (name.lower() != "intercept" or INTERCEPT in spellings)
        if name in (estimates.variables or ()) or estimates.has_intercept is False or (varies and has_rival):
            rows = [row._replace(parts=(Column(name),)) if row.name == name else row for row in rows]
        elif varies or has_rival:
            sign = "the sample has a column of that name" if varies else "so could another row"
            _ask_if_intercept(name, sign, may_be=not has_rival)
            rows = [row._replace(parts=(Column(name),)) if row.name == name and has_rival else row for row in rows]
    return replace(estimates, rows=rows)


def _ask_if_intercept(name: str, doubt: str, *, may_be: bool) -> None:
    answers: dict[str, Answer] = {"if it is a column": {"terms": {name: f"`{name}`"}}}
    if may_be:
        answers["if it is the intercept"] = {"terms": {name: INTERCEPT}}
    ask(f"{name!r} could be the intercept, but {doubt}.", answers)


def with_stated_intercept(
    rows: list[Estimate], estimates: Estimates, are_ratios: bool, options: ImportOptions
) -> list[Estimate]:
    """`rows` are on the link's scale. NaN stands for an intercept that known predictions are to give."""
    value, keyword = options.intercept, "intercept"
    if options.base_rate is not None:
        if value is not None or not are_ratios or not options.base_rate > 0:
            raise InputError(
                f"{option('base_rate')} takes a number above 0, for a table of ratios. Give it or "
                f"{option('intercept')}, not both."
            )
        value, keyword = math.log(options.base_rate), "base_rate"
    if value is None:
        return rows
    if are_ratios and value > LARGEST_LOG:
        raise InputError(f"{option(keyword)} is the log of the base rate. Did you mean {option('base_rate', value)}?")
    own = [row.value for row in rows if row.is_intercept]
    if (own and own != [value]) or (estimates.has_intercept is False and value) or estimates.cutpoints:
        raise InputError(f"{option(keyword)} contradicts the source, which shows its intercept. Leave it out.")
    if rows[0].outcome is not None and value:
        raise InputError(f"{option(keyword)}: each class has an intercept of its own. Give each a row.")
    if math.isnan(value) and options.expect is not None:
        return [*rows, Estimate(INTERCEPT, 0.0, rounding=_ANY_SIZE)]
    # Standardising moves a part of each term into the intercept.
    if own or not (value or estimates.scaling):
        return rows
    return [*rows, Estimate(INTERCEPT, value, outcome=rows[0].outcome)]


def ask_about_intercept(
    estimates: Estimates, columns: Sequence[DesignColumn], link: Link | None, inputs: Inputs
) -> None:
    if any(not column for column in columns) or estimates.cutpoints:
        return
    if estimates.has_intercept is False or inputs.options.intercept == 0 or inputs.options.base_rate == 1:
        return
    if not (estimates.unseen_adds_zero or estimates.scaling) and _shows_none(estimates, columns, link, inputs):
        return
    if estimates.are_ratios:
        evidence = "It has no base rate or intercept for its ratios to multiply."
        answers: dict[str, Answer] = {"to give it": {"base_rate": Blank("VALUE")}, "if it is 1": {"intercept": 0}}
    else:
        evidence = "It has no intercept row, and nothing shows that the model was fitted without one."
        answers = {"to give it": {"intercept": Blank("VALUE")}, "if there is none": {"intercept": 0}}
    ask(evidence, answers, [{"intercept": math.nan}])


def _shows_none(estimates: Estimates, columns: Sequence[DesignColumn], link: Link | None, inputs: Inputs) -> bool:
    """A term that gives every row a coefficient stands in for an intercept."""
    terms: dict[tuple[Keyed, ...], list[tuple[Estimate, list[Coded]]]] = {}
    for row, column in zip(estimates.rows, columns, strict=True):
        parts = [part for part in column if isinstance(part, Coded) and set(part.weights.values()) == {1}]
        if len(parts) == len(column):
            terms.setdefault(tuple(p.axis for p in parts if isinstance(p.axis, Keyed)), []).append((row, parts))
    whole = {
        axes: [row for row, _ in cells]
        for axes, cells in terms.items()
        if estimates.lists_every_level or _has_every_cell(axes, cells, inputs)
    }
    if any(rows[0].is_listed for rows in whole.values()):
        # Where each has a reference level, they are measured from something. Only points may start from nothing.
        return link == Link("identity") or any(all(row.value for row in rows) for rows in whole.values())
    alone = {column[0] for column in columns if len(column) == 1 and not isinstance(column[0], Coded)}
    both_truths = any(call("not", test) in alone for test in alone)
    # A formula gives every level to one factor alone. An encoder does so to each, and leaves the intercept apart.
    return both_truths or (bool(whole) and sum(len(axes) == 1 for axes in whole) < 2)


def _has_every_cell(axes: tuple[Keyed, ...], cells: Sequence[tuple[Estimate, list[Coded]]], inputs: Inputs) -> bool:
    count = 1
    for position, axis in enumerate(axes):
        keys: set[Level] = {key for _, parts in cells for key in parts[position].weights}
        known = inputs.levels(axis.name) if isinstance(axis, Categorical) else None
        wanted = (known.members if known else keys) if isinstance(axis, Categorical) else set(range(axis.size))
        if len(keys) < len(wanted) or (len(wanted - keys) == 1 and not cells[0][0].is_listed):
            return False
        count *= len(keys)
    return sum(math.prod(len(part.weights) for part in parts) for _, parts in cells) >= count
