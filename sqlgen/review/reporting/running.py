"""`report`: gather the figures, and write the page or the rating manual."""

from pathlib import Path

from sqlgen.checking import check
from sqlgen.checking.user_rows import UserRows
from sqlgen.errors import InputError, option
from sqlgen.files import StrPath, open_output, refuse_overwriting, write_text
from sqlgen.model import Outputs, Spec, as_calculation
from sqlgen.reference import Rows, evaluate
from sqlgen.reference.edge_rows import usual_rows
from sqlgen.review.auditing import audit
from sqlgen.review.diffing import diff
from sqlgen.review.manual import write_manual
from sqlgen.review.reporting.page import ModelReport
from sqlgen.review.reporting.profiles import profiles_of
from sqlgen.review.reporting.worked_example import rounded, worked_example
from sqlgen.sql import to_sql
from sqlgen.tabular.frames import Frame

_CANDIDATE_ROWS = 1_000


def report(
    model: Spec,
    output: StrPath | None = None,
    *,
    data: Frame = None,
    actual: str | None = None,
    weight: str | None = None,
    against: Spec | None = None,
    select: str | None = None,
    dialect: str = "duckdb",
    table: str = "source_rows",
    decimal: str | None = None,
    sheet: str | None = None,
) -> ModelReport:
    """Describe a model for a reviewer. `output` is a self-contained .html page, or the rating manual as .xlsx.

    `data` (a file or a frame) adds exposure, by the column `weight`. The column `actual` adds actual against expected,
    calibration and lift, for the output `select`. `against` is an older model, and adds the diff.
    The page shows the SQL that scores `table` in `dialect`, and its check.
    """
    suffix = Path(output).suffix.lower() if output else ".html"
    if suffix not in (".html", ".htm", ".xlsx"):
        raise InputError(f"{output}: give a name that ends in .html for the page, or in .xlsx for the rating manual.")
    if suffix == ".xlsx" and (data is not None or against):
        raise InputError(f"{option('against' if against else 'data')} is for the page. Give a name that ends in .html.")
    if data is None and (given := [k for k, v in {"actual": actual, "weight": weight, "select": select}.items() if v]):
        raise InputError(f"{option(given[0])} describes your rows. Give those with {option('data')}.")
    rows = UserRows(data, decimal, sheet)
    if rows.path == "-":
        raise InputError(f"{option('data')}: the rows are read more than once. Save them to a file first.")
    refuse_overwriting(output, [rows.path] if rows.path else [])
    calculation, sql = as_calculation(model), to_sql(model, dialect, table)
    found = None
    if data is not None:
        numbers = [name for name, each in Outputs().columns(model).items() if each.type == "number"]
        select = select or (numbers[0] if len(numbers) == 1 else None)
        found = audit(
            model, data, select=select, actual=actual, weight=weight, by_level=True, decimal=decimal, sheet=sheet
        )
    candidates = rows.first(model, _CANDIDATE_ROWS) if found is not None and found.rows else rounded(usual_rows(model))
    seen = evaluate(model, Rows(model.inputs, candidates), Outputs()).rows
    result = ModelReport(
        model,
        {name: tuple(profiles_of(each, seen[name])) for name, each in calculation.models.items() if name in seen},
        worked_example(model, candidates),
        check(model, dialect),
        sql,
        found,
        diff(against, model, data, weight=weight, select=select, decimal=decimal, sheet=sheet) if against else None,
    )
    if output and suffix == ".xlsx":
        with open_output(output) as stream:
            write_manual(model, stream)
    elif output:
        write_text(result.html(), output)
    return result
