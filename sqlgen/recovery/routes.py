"""`recover`: from scored rows, a function or SQL to a model with a verdict."""

import os
from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np

from sqlgen.errors import InputError, listing, option
from sqlgen.files import StrPath
from sqlgen.recovery.asking.black_boxes import BlackBox, function_box, sql_box
from sqlgen.recovery.asking.challenges import Challenges
from sqlgen.recovery.asking.confirmation import Confirmation
from sqlgen.recovery.asking.inquiry import Inquiry
from sqlgen.recovery.asking.mentions import Mentions
from sqlgen.recovery.asking.questioning import first_finding
from sqlgen.recovery.columns import numeric_answers
from sqlgen.recovery.examination import examine
from sqlgen.recovery.findings import Finding
from sqlgen.recovery.identification import MAX_CELLS
from sqlgen.recovery.probes.descriptions import PROBE_ID, columns_except
from sqlgen.recovery.probes.space import Space
from sqlgen.recovery.reports import description, report, report_left_out, require_exact
from sqlgen.recovery.writing import Recovered, recovered
from sqlgen.synthetic.samples import random_generator
from sqlgen.tabular import find_columns, progress
from sqlgen.tabular.frames import Frame

DEFAULT_BUDGET = 5_000
_BUDGET_AN_INPUT = 100


def recover(
    source: Callable[[Any], Any] | Frame | StrPath | None = None,
    *,
    target: str | None = None,
    like: Frame | StrPath | None = None,
    inputs: Mapping[str, Any] | None = None,
    sql: str | None = None,
    url: str | None = None,
    table: str = "probes",
    exclude: Collection[str] = (),
    rows: int | None = None,
    budget: int | None = None,
    correlated: bool = False,
    seed: int = 0,
    approximate: bool = False,
    name: str = "recovered",
    plot: StrPath | None = None,
) -> Recovered:
    """The model inside a black box, with a verdict from rows that the fit did not see.

    `source` is a frame or file of inputs with the answers in `target`, or a function from a frame to its scores.
    In its place, `sql` is an expression, or a query on `table`, to run in DuckDB or on the database at `url`.
    A function or SQL is asked about `rows` probes at first. Once a model matches, the rest of the `budget` goes on
    trying to prove it wrong. `like`, `inputs`, `exclude`, `correlated` and `seed` are those of `probe`.
    Unless `approximate` is true, a model that is not exact raises CheckError.
    `plot` names an image of the fit, which is drawn whatever the verdict.
    """
    sql = sql if sql and sql.strip() else None
    target = None if target is None else str(target)  # a frame that is made of an array numbers its columns
    if (source is None) == (sql is None):
        raise InputError(
            f"give one black box: scored rows with {option('target')}, or {option('sql')} with {option('like')} "
            f"or {option('inputs')}."
        )
    if url is not None and sql is None:
        raise InputError(f"{option('url')} is where {option('sql')} runs. Give both, or neither.")
    if plot is not None and Path(plot).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{option('plot', os.fspath(plot))}: give a name that ends in .png, .svg or .pdf.")
    if sql is None and not callable(source):
        given = {"like": like is not None, "inputs": inputs, "rows": rows, "budget": budget, "correlated": correlated}
        if keyword := next((keyword for keyword, value in given.items() if value), None):
            raise InputError(f"{option(keyword)} is for making probes, but these rows are scored. Leave it out.")
        finding, queries = _from_log(source, target, exclude)
    else:
        space = Space.of(like, inputs, exclude, correlated)
        if callable(source):
            box = function_box(source, like, target)
        else:
            box = sql_box(str(sql), url, table, target, space.names)
        finding, queries = _from_box(box, space, rows, budget, seed)
    result = recovered(finding, name, queries, description(finding, queries))
    if plot is not None:
        from sqlgen.recovery.plots import save_plot

        save_plot(finding, plot)
    report_left_out(finding)
    if not approximate:
        require_exact(finding, result, is_sql=sql is not None)
    report(finding, result)
    return result


def _from_box(
    box: AbstractContextManager[tuple[BlackBox, Mentions]],
    space: Space,
    rows: int | None,
    budget: int | None,
    seed: int,
) -> tuple[Finding, int]:
    first = space.usual_rows if rows is None else rows
    budget = max(DEFAULT_BUDGET, 4 * first + _BUDGET_AN_INPUT * len(space.inputs)) if budget is None else budget
    space.require_room(first, "rows")
    space.require_room(min(first, budget), "budget")
    budget = min(budget, MAX_CELLS // space.coefficients // 2 + first)  # NULLs and new levels add coefficients
    with np.errstate(all="ignore"), box as (ask, mentions), progress("Asking the black box") as show_progress:
        inquiry = Inquiry(ask, space, budget, random_generator(seed), show_progress)
        finding = first_finding(inquiry, first)
        if finding.is_match:
            finding = Confirmation(inquiry, finding, challenges=Challenges(space, mentions)).run()
    return finding, inquiry.spent


def _from_log(source: Frame | StrPath, target: str | None, exclude: Collection[str]) -> tuple[Finding, int]:
    log = columns_except(source, exclude)
    if target is None:
        raise InputError(
            f"{option('target')}: name the column of the black box's answers, one of {listing(log.column_names)}."
        )
    place = os.fspath(source) if isinstance(source, str | os.PathLike) else option("target")
    position = find_columns([target], log.column_names, place)[target]
    answers, log = numeric_answers(log.column(position)), log.remove_column(position)
    # sqlgen's own scores come as a pair, and neither is an input of the other.
    pair = {"linear_predictor": "prediction", "prediction": "linear_predictor"}
    ignored = [name for name in log.column_names if name.casefold() in (PROBE_ID, pair.get(target.casefold()))]
    finding = examine(log.drop_columns(ignored), answers)
    assert finding
    return finding, len(answers)
