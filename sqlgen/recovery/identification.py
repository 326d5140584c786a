"""Reasons why rows that a model matches may still not pin it down, each with what to send next."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from sqlgen.errors import InputError, listing, option
from sqlgen.model import Categorical, IsMissing, Link, level_text
from sqlgen.recovery.observations import (
    Effect,
    Observations,
    Undecided,
    coefficient_count,
    column_numbers,
    names_in,
    predictor_of,
)
from sqlgen.recovery.precision import EXACT
from sqlgen.recovery.regression import Fit
from sqlgen.reference import Rows, design_matrix, inverse_link
from sqlgen.reference.rows import Mask

FEWEST_HELD_OUT = 5
#: Beyond the coefficients: those to hold out, and as many for the search to work with.
EXTRA_ROWS = 2 * FEWEST_HELD_OUT
MAX_CELLS = 200_000_000  # rows times coefficients

_MOST_LONE_SHARE = 0.05

_SATURATED = (
    "Send more rows that score well inside 0 and 1, or the answers with more digits, "
    "or the linear predictor in place of the probability."
)


def require_enough_rows(seen: Observations) -> None:
    count = coefficient_count(seen.inputs)
    if len(seen) < count + EXTRA_ROWS and not seen.is_exhaustive:
        raise Undecided(
            f"too few rows to tell: {len(seen):,} distinct rows for {count:,} coefficients leave too few to check "
            f"them on. Send at least {2 * count + EXTRA_ROWS:,}, as `sqlgen probe` writes them."
        )


def require_few_cells(rows: int, coefficients: int) -> None:
    if rows * coefficients > MAX_CELLS:
        raise InputError(
            f"{rows:,} rows of {coefficients:,} coefficients are more than the limit of {MAX_CELLS:,} cells. "
            f"Send at most {MAX_CELLS // coefficients:,} rows."
        )


def require_separate_inputs(seen: Observations, effects: Sequence[Effect]) -> None:
    fit = Fit.of_design(seen.design(effects))
    if not len(fit.aliased):
        return
    shares = np.abs(fit.dependencies[:, 0]) * np.linalg.norm(fit.triangle[:, :-1], axis=0)
    involved = {*np.flatnonzero(shares > 1e-6 * shares.max()), fit.aliased[0]}
    tied = [effect for effect, numbers in column_numbers(effects, seen.inputs).items() if involved & set(numbers)]
    raise Undecided(
        f"the rows do not identify the coefficients of {listing(names_in(tied))}: these columns move "
        "together. Send rows in which they vary separately, as `sqlgen probe` writes them, "
        f"or leave out with {option('exclude')} one that the black box does not read."
    )


def aliasing_doubt(seen: Observations, link: Link, effects: Sequence[Effect], fit: Fit) -> str:
    if not len(fit.aliased):
        return ""
    names = listing(_coefficient_names(seen, effects)[column] for column in fit.aliased)
    if link.gives_probability and np.isin(seen.answers, (0, 1)).any():
        return f"the answers that are not saturated do not identify the coefficients of {names}. {_SATURATED}"
    return (
        f"the rows do not identify the coefficients of {names}. "
        f"Send rows with those levels, or {max(4 * len(fit.triangle), 2 * len(seen)):,} from `sqlgen probe --rows`."
    )


def _coefficient_names(seen: Observations, effects: Sequence[Effect]) -> list[str]:
    terms = predictor_of(effects, seen.inputs).terms
    cells = ((term.label, ", ".join(map(level_text, cell))) for term in terms for cell in term.coefficients)
    return ["the intercept", *(f"{label} at {levels}" if levels else label for label, levels in cells)]


def values_seen_once(seen: Observations, effects: Sequence[Effect]) -> dict[str, int]:
    """The levels and NULLs that have a main effect and only one row, as NAME=VALUE, with that row."""
    rows = {}
    for effect in () if seen.is_exhaustive else effects:
        match effect:
            case (Categorical(name),):
                codes, firsts, counts = np.unique(seen.rows.levels(name), return_index=True, return_counts=True)
                for code, row in zip(codes[counts == 1], firsts[counts == 1], strict=True):
                    rows[f"{name}={level_text(seen.inputs[name].levels[code])}"] = int(row)
            case (IsMissing(name),) if seen.table[name].null_count == 1:
                rows[f"{name}=NULL"] = int(seen.rows.is_missing(name).argmax())
    return rows


def lone_row_doubt(seen: Observations, effects: Sequence[Effect], is_lone: Mask) -> str:
    """Logs have a few rare levels, which the verdict names. Any other lone row may be hiding a misfit."""
    lone = np.flatnonzero(is_lone)
    if 0 < len(lone) <= _MOST_LONE_SHARE * len(seen):
        lone = np.setdiff1d(lone, list(values_seen_once(seen, effects).values()))
    if seen.is_exhaustive or seen.is_one_line or not len(lone):
        return ""
    example = row_text(seen.table[lone[0] :], list(seen.inputs))
    return (
        f"too few rows to tell: {len(lone):,} of the coefficients rest on one row each, which nothing confirms, "
        f"such as the row with {example}. Send more rows with the same levels, as `sqlgen probe` writes them."
    )


def row_text(table: pa.Table, names: Sequence[str]) -> str:
    """Some values of the first row."""
    values = {name: table[name][0].as_py() for name in names[:8]}
    return ", ".join(f"{name}={'NULL' if value is None else repr(value)}" for name, value in values.items())


def held_out_doubt(seen: Observations, telling: int) -> str:
    """`telling` is the number of held-out answers that are not saturated."""
    if seen.is_exhaustive or telling >= FEWEST_HELD_OUT:
        return ""
    return (
        f"too few rows to tell: only {telling} of those that could be held out put the model to a test. "
        f"Send {3 * len(seen):,} rows, as `sqlgen probe --rows` writes them."
    )


def vagueness_doubt(seen: Observations, link: Link, effects: Sequence[Effect], fit: Fit) -> str:
    """Answers near 0 or 1 pin coefficients down loosely, which shows on new combinations of the same values."""
    if not link.gives_probability or seen.is_exhaustive:
        return ""
    rng = np.random.default_rng(0)
    rows = np.flatnonzero(seen.is_ordinary)
    mixed = {name: seen.table[name].take(rng.choice(rows, 2000)) for name in seen.inputs}
    design = design_matrix(predictor_of(effects, seen.inputs), Rows(seen.inputs, mixed))
    eta, error = design @ fit.coefficients, np.sqrt(fit.variance_factors(design) * fit.squares / fit.spare_rows)
    worst = np.max(inverse_link(link, eta + error) - inverse_link(link, eta - error)) / 2
    if worst <= 20 * seen.rounding.max() + EXACT:
        return ""
    return f"the rows identify the coefficients too loosely: new rows could be off by {worst:.1g}. {_SATURATED}"


def saturation_doubt(seen: Observations) -> str:
    """For answers that no link explains: perhaps too few of them said anything."""
    inside = np.count_nonzero((seen.answers > 0) & (seen.answers < 1))
    if seen.answers.min() < 0 or seen.answers.max() > 1 or inside == len(seen):
        return ""
    if inside >= coefficient_count(seen.inputs) + EXTRA_ROWS:
        return ""
    return f"too few rows to tell: all but {inside:,} of the answers are saturated at 0 or 1. {_SATURATED}"
