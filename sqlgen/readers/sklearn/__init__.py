"""scikit-learn: a fitted linear estimator, alone or behind its preprocessing.

Each step is replayed on symbolic columns, so that the last one's coefficients land on the raw inputs.
"""

import logging
from collections.abc import Sequence
from typing import Any

from sqlgen.errors import InputError, listing, option
from sqlgen.model import Spec
from sqlgen.readers.core.contract import Imported
from sqlgen.readers.core.options import ImportOptions
from sqlgen.readers.core.readings import assemble
from sqlgen.readers.core.source import Source
from sqlgen.readers.formulas.offsets import with_unrecorded_offset
from sqlgen.readers.sklearn.columns import Table, fitted_table
from sqlgen.readers.sklearn.estimators import read_fit
from sqlgen.readers.sklearn.fits import AgainstRest, Fit, outputs_of
from sqlgen.readers.sklearn.trial import oracle_of

__all__ = ["matrix_names", "read", "read_estimator", "require_fitted"]


def read(source: Source, options: ImportOptions) -> Imported:
    require_fitted(source.value)
    return read_estimator(source.value, _fitted_names(source.value), options)


def matrix_names(fit: Any) -> list[str]:
    """The inputs that an array's columns stand for, in order."""
    count = getattr(_first_fitted(fit), "n_features_in_", 0)
    return _fitted_names(fit) or [f"x{position}" for position in range(count)]


def read_estimator(estimator: Any, fitted: Sequence[str], options: ImportOptions) -> Imported:
    """`fitted` are the names of the columns that it was fitted on, if they had any."""
    table = Table(_column_names(estimator, fitted, options), bool(fitted), options)
    token = fitted_table.set(table)
    try:
        fit = read_fit(estimator, table.slots())
        if isinstance(fit, Fit) and not isinstance(fit.response, AgainstRest) and not table.values.named:
            spec: Spec = assemble("model", fit.predictors, table, fit.response, stated_family=fit.family)
            outputs = {}
        else:
            outputs = outputs_of(fit) if isinstance(fit, Fit) else fit
            spec = table.values.calculation("model", list(outputs.values()))
    finally:
        fitted_table.reset(token)
    if hasattr(estimator, "decision_function") and not hasattr(estimator, "predict_proba"):
        logging.getLogger("sqlgen").info(
            "The classifier gives no probability, so the scores are its decision function."
        )
    imported = Imported(spec, oracle_of(estimator, spec, outputs, table))
    may_hide_offset = isinstance(fit, Fit) and fit.may_hide_offset and not outputs
    return with_unrecorded_offset(imported, options) if may_hide_offset else imported


def require_fitted(estimator: Any) -> None:
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    try:
        check_is_fitted(estimator)
    except (NotFittedError, TypeError):
        raise InputError(f"this {type(estimator).__name__} is not fitted. Call its fit() first.") from None
    if getattr(estimator, "refit", True) is False and hasattr(estimator, "cv_results_"):
        raise InputError(f"this {type(estimator).__name__} kept no model. Fit it with refit=True.")


def _first_fitted(estimator: Any) -> Any:
    """The step that saw the table. A pipeline asks its first step, which may be "passthrough"."""
    estimator = getattr(estimator, "best_estimator_", estimator)
    steps = [step for _, step in getattr(estimator, "steps", ()) if step not in (None, "passthrough")]
    return _first_fitted(steps[0]) if steps else estimator


def _fitted_names(estimator: Any) -> list[str]:
    """None for a fit on a bare array, though interpret makes some up."""
    first = _first_fitted(estimator)
    names = list(map(str, getattr(first, "feature_names_in_", getattr(first, "variable_names", ()))))
    is_made_up = names == [f"feature_{at:04}" for at in range(len(names))]
    return [] if is_made_up and "interpret" in Source(first).packages else names


def _column_names(estimator: Any, fitted: Sequence[str], options: ImportOptions) -> list[str]:
    first = _first_fitted(estimator)
    count = len(fitted) or getattr(first, "n_features_in_", None)
    if count is None:
        raise InputError(f"{type(first).__name__} is not supported: it does not say which columns it was fitted on.")
    names = list(options.names or fitted)
    if fitted and names != list(fitted):
        raise InputError(f"{option('names')}: the estimator was fitted on the columns {listing(fitted)}. Leave it out.")
    if not names:
        note = "The fit has no column names, so they are x0, x1, ... Give others with %s."
        logging.getLogger("sqlgen").info(note, option("names"))
        return matrix_names(estimator)
    if not len(set(names)) == len(names) == count:
        raise InputError(f"{option('names')}: the estimator takes {count} columns, but got {listing(names)}.")
    return names
