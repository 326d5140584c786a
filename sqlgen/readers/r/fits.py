"""From the exporter's JSON to a spec, with the predictions that came with it."""

import logging
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa

from sqlgen.errors import InputError, listing, located, option
from sqlgen.model import INTERCEPT, Call, Column, Expr, Mean, Model, Outputs, Predictor, Spec, text_of, walk
from sqlgen.readers.core.assembly import Design, DesignColumn
from sqlgen.readers.core.contract import TOLERANCE, Blank, Imported, Oracle, ask
from sqlgen.readers.core.options import ImportOptions
from sqlgen.readers.core.sample import Sample
from sqlgen.readers.core.trial import run_trial
from sqlgen.readers.formulas.arithmetic import expression
from sqlgen.readers.formulas.calculations import calculation_of
from sqlgen.readers.formulas.matrices import (
    input_names_for,
    refuse_naming_options,
    resolves_names,
    spelled_design,
    without_zero_terms,
)
from sqlgen.readers.formulas.offsets import total, with_offset
from sqlgen.readers.formulas.survival import note_times
from sqlgen.readers.r.calls import Json, syntax_of
from sqlgen.readers.r.responses import family_of, response_of
from sqlgen.readers.r.variables import Variables
from sqlgen.reference import Rows, factor_values, score

notes = logging.getLogger("sqlgen")

#: A spline through rounded heights strays further than each of them.
_ROUNDING_MARGIN = 10
_MOST_ROUNDING = 1e-7


def read_export(export: Json, name: str, options: ImportOptions) -> Imported:
    times = export.get("times", [])
    if options.times and set(options.times) != set(times):
        held = f"the times {listing(times)}" if times else "no times"
        raise InputError(f"{option('times')}: this export is for {held}. Export again, with times = c(...).")
    if export["family"] == "cox":
        note_times(times, export.get("last_time"))
    parts: Mapping[str, Model] = {}
    if "matrix" in export:
        tried, rows = _glmnet_model(export, name, options)
        model = _with_spelled_columns(tried, export, options)
    else:
        tried, parts, rows = _formula_models(export, name, options)
        model = tried
    if export["unnamed_offset"]:
        model = _with_stated_offset(model, export, options)
    spec = _combined(export, tried, parts)
    oracle = _oracle(export, spec, tried, rows)
    if model is tried:
        return Imported(spec, oracle)
    run_trial(spec, oracle)  # R's rows have neither the stated offset nor the columns behind a matrix
    return Imported(_combined(export, model, parts))


def _with_stated_offset(model: Model, export: Json, options: ImportOptions) -> Model:
    if options.offset is not None:
        return with_offset(model, options.offset)
    if not options.no_offset:
        dropped = _offset(export.get("dropped_offsets") or ())
        ask(
            "The fit has an offset that R's predict() leaves out."
            if dropped
            else "The fit has an offset that is not an expression in its columns.",
            {
                "to add it, as in the fit": {"offset": text_of(dropped) if dropped else Blank("EXPR")},
                "to score without it": {"offset": "none"},
            },
        )
    return model


def _offset(trees: Json) -> Expr | None:
    with located("the offset"):
        return total([expression(syntax_of(tree)) for tree in trees])


def _combined(export: Json, main: Model, parts: Mapping[str, Model]) -> Spec:
    if "formulas" not in export:
        return main
    return calculation_of(main.name, {export["main"]: main, **parts}, export["formulas"])


def _formula_models(export: Json, name: str, options: ImportOptions) -> tuple[Model, dict[str, Model], pa.Table]:
    refuse_naming_options(options)
    variables = Variables(export, Sample(options).kind)

    def model_of(part: Json) -> Model:
        columns = variables.columns(part)["cutpoints" in part :]  # the cutpoints take the intercept's place
        design = Design(columns, variables.inputs)
        model = _model(part, name, design, len(columns), _offset(part["offsets"]))
        if part.get("root") and options.covariance is not False:
            return replace(model, covariance=design.covariance(part["root"], part.get("residual_df")))
        return without_zero_terms(model) if part.get("is_pruned") else model

    main = model_of(export)
    if options.covariance and not main.covariance:
        raise InputError(
            f"{option('covariance')}: there is none. It takes a fit from lm, glm, svyglm, gam or rms, exported with "
            "covariance = TRUE."
        )
    return main, {key: model_of(part) for key, part in (export.get("parts") or {}).items()}, variables.trial_rows()


def _glmnet_model(export: Json, name: str, options: ImportOptions) -> tuple[Model, pa.Table]:
    """With each column of the matrix as an input."""
    if options.covariance:
        raise InputError(f"{option('covariance')}: a penalised fit has none. Leave it out.")
    if options.penalty is not None and str(options.penalty) != export["penalty"]:
        raise InputError(f"{option('penalty')}: this export is for {export['penalty']}. Export again with that one.")
    notes.info("The coefficients are glmnet's at lambda = %g.", export["lambda"])
    names = input_names_for(export["names"], options.names)
    columns: list[DesignColumn] = [[], *([Column(name)] for name in names)]
    model = without_zero_terms(_model(export, name, Design(columns), len(columns), None))
    return model, pa.table(dict(zip(names, np.array(export["matrix"]).T, strict=True)))


def _with_spelled_columns(model: Model, export: Json, options: ImportOptions) -> Model:
    if not resolves_names(options):
        without = f"{option('data')} or {option('levels')}"
        notes.info("With no %s, each column of the matrix is an input: %s.", without, listing(model.inputs, 6))
        return model
    # model.matrix()'s own column of ones is often left in, and glmnet gives it 0.
    names = [INTERCEPT, *(options.names or export["names"])]
    kept = {at: column for at, column in enumerate(names) if not at or column != INTERCEPT}
    export = export | {"coefficients": [[estimates[at] for at in kept] for estimates in export["coefficients"]]}
    design = spelled_design([*kept.values()], None, options)
    return without_zero_terms(_model(export, model.name, design, len(kept), None))


def _model(part: Json, name: str, design: Design, count: int, offset: Expr | None) -> Model:
    predictors = []
    for estimates in part["coefficients"]:
        if estimates is None:  # multinom's reference class
            predictors.append(Predictor(0.0))
            continue
        if len(estimates) != count:
            raise InputError(f"the fit has {len(estimates)} coefficients, but its formula gives {count} columns.")
        if aliased := [label for label, value in zip(part["names"], estimates, strict=False) if value is None]:
            notes.info("Aliased coefficients count as 0, as they do in R: %s.", listing(aliased))
        predictors.append(design.predictor([value or 0.0 for value in estimates]))
    response = response_of(part)
    family = family_of(part) if isinstance(response, Mean) else None
    return design.model(name, predictors, response, offset=offset, stated_family=family)


def _oracle(export: Json, spec: Spec, main: Model, trial: pa.Table) -> Oracle:
    """R computes on with log(0) = -Inf, where a spec gives NULL, so such rows are left out."""
    rows = Rows(main.inputs, trial)
    is_compared = np.ones(rows.count, dtype=bool)
    for node in {node for factor in main.factors for node in walk(factor) if isinstance(node, Call)}:
        if node.function in ("log", "log2", "log10", "log1p", "/", "^", "exp"):
            is_compared &= ~np.isnan(factor_values(node, rows))
    if not is_compared.all():
        is_compared |= ~np.isnan(next(iter(score(main, trial).values())))
    expected = np.array(export["expected"], dtype=float)[:, is_compared]
    recorded = dict(zip(Outputs().names(spec), expected, strict=False))
    tolerance = max(TOLERANCE, _ROUNDING_MARGIN * min(export.get("rounding") or 0.0, _MOST_ROUNDING))
    if tolerance > 10 * TOLERANCE:
        notes.info(
            "R's own predictions are rounded by %.0e of their size, so the check allows for that.", export["rounding"]
        )
    return Oracle("R's predict()", rows=trial.filter(is_compared), recorded=recorded, tolerance=tolerance)
