"""statsmodels results, fitted from a patsy or formulaic formula or from arrays."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike

from sqlgen.errors import CheckError, InputError, option
from sqlgen.model import Expr, Mean, Model, Outputs, Predictor, Softmax
from sqlgen.readers.core.assembly import Design
from sqlgen.readers.core.contract import Imported, Oracle
from sqlgen.readers.core.options import ImportOptions
from sqlgen.readers.core.sample import Sample
from sqlgen.readers.core.source import Source
from sqlgen.readers.core.trial import run_trial
from sqlgen.readers.formulas.matrices import refuse_naming_options, resolves_names, spelled_design
from sqlgen.readers.python.factors import FormulaDesign
from sqlgen.readers.statsmodels.array_design import ArrayDesign
from sqlgen.readers.statsmodels.covariance import covariance_of
from sqlgen.readers.statsmodels.offsets import fitted_offset
from sqlgen.readers.statsmodels.responses import kind_of, response_of
from sqlgen.reference import Rows, factor_values

#: With more coefficients than this, the covariance is kept only on request.
_SMALL = 100


def read(source: Source, options: ImportOptions) -> Imported:
    kind_of(result := source.value)
    fitted = _design_of(result.model, options)
    columns = fitted.columns()
    if len(columns) != len(result.params) - getattr(result.model, "k_extra", 0):
        raise InputError(f"the formula gives {len(columns)} columns, which are not the fit's. Refit without drop_cols.")
    offset = fitted_offset(result.model, fitted.frame, options.offset)
    design = Design(columns, fitted.inputs(columns, offset))
    model = _model(result, design, len(columns), offset)
    oracle = _oracle(model, result, fitted)
    if isinstance(fitted, ArrayDesign) and resolves_names(options):
        design = spelled_design(fitted.names, offset, options)
        spelled = _model(result, design, len(columns), offset)
        if spelled.factors != model.factors:  # statsmodels knows only the matrix
            run_trial(model, oracle)
            return Imported(_with_covariance(spelled, result, design, len(columns), options))
        model = spelled
    return Imported(_with_covariance(model, result, design, len(columns), options), oracle)


def matrix_names(fit: Any) -> list[str]:
    """The inputs, and the intercept, that an array's columns stand for, in order. A formula reads no array."""
    kind_of(fit)
    return ArrayDesign(fit.model, None).names if _formula_state(fit.model) is None else []


def _with_covariance(model: Model, result: Any, design: Design, count: int, options: ImportOptions) -> Model:
    if not (count <= _SMALL if options.covariance is None else options.covariance):
        return model
    covariance = covariance_of(result, design, count) if isinstance(model.response, Mean) else None
    if options.covariance and covariance is None:
        raise InputError(f"{option('covariance')}: this fit has none that gives a prediction's interval. Leave it out.")
    return replace(model, covariance=covariance)


def _model(result: Any, design: Design, count: int, offset: Expr | None) -> Model:
    response, family = response_of(result)
    # After the first `count` come the cutpoints, or the negative binomial's alpha.
    estimates = np.asarray(result.params, dtype=float).reshape(len(result.params), -1)[:count]
    reference_class = [Predictor(0.0)] if isinstance(response, Softmax) else []
    predictors = [*reference_class, *map(design.predictor, estimates.T)]
    return design.model("model", predictors, response, offset=offset, stated_family=family)


def _training_rows(model: Any) -> pd.DataFrame:
    """The rows of a formula's data that were fitted."""
    frame = getattr(model.data, "frame", None)
    try:
        frame = pd.DataFrame(frame)
    except ValueError:  # a mapping that also holds matrices, or things of other lengths
        return pd.DataFrame()
    dropped = getattr(model.data, "missing_row_idx", None)
    return frame.iloc[np.delete(np.arange(len(frame)), dropped)] if dropped else frame


def _formula_state(model: Any) -> Any:
    """statsmodels keeps a formula's fitted state, and so does a matrix that patsy or formulaic built."""
    holders = (model.data, model.data.orig_exog)
    found = (getattr(holder, key, None) for holder in holders for key in ("model_spec", "design_info"))
    state = next((state for state in found if state is not None), None)
    return None if getattr(state, "term_codings", True) is None else state


def _design_of(model: Any, options: ImportOptions) -> FormulaDesign:
    if (state := _formula_state(model)) is None:
        return ArrayDesign(model, options.names)
    refuse_naming_options(options)
    training = _training_rows(model)
    if hasattr(state, "term_codings"):
        from sqlgen.readers.python.patsy_design import PatsyDesign

        data = getattr(model.data, "frame", None)
        known = list(data if isinstance(data, Mapping) else training.columns) or Sample(options).columns
        return PatsyDesign(state, training, known)
    from sqlgen.readers.python.formulaic_design import FormulaicDesign

    return FormulaicDesign(state, training)


def _oracle(model: Model, result: Any, source: FormulaDesign) -> Oracle:
    def predict(trial: pa.Table) -> dict[str, ArrayLike]:
        rows = Rows(model.inputs, trial)
        arguments = {} if model.offset is None else {"offset": np.asarray(factor_values(model.offset, rows))}
        try:
            with np.errstate(all="ignore"):
                matrix = source.matrix(trial.to_pandas(date_as_object=False))
                predicted = result.model.predict(np.asarray(result.params), matrix, **arguments)
        except Exception as error:  # the formula's functions are the user's, and may raise anything
            raise CheckError(f"the import cannot be checked, since statsmodels refused the rows: {error}") from None
        outputs = ["prediction"] if isinstance(model.response, Mean) else Outputs().names(model)[:-1]
        return dict(zip(outputs, np.asarray(predicted).reshape(len(trial), -1).T, strict=True))

    return Oracle("statsmodels' predict()", predict)
