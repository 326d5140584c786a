"""glum's GeneralizedLinearRegressor, fitted on an array, on a frame with categorical columns, or from a formula."""

import ast
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sqlgen.errors import InputError
from sqlgen.model import Categorical, Family, Input, Link, Mean, type_of_levels
from sqlgen.readers.core.assembly import Coded, DesignColumn
from sqlgen.readers.core.contract import Imported
from sqlgen.readers.core.features import Feature
from sqlgen.readers.core.options import ImportOptions
from sqlgen.readers.core.readings import spare_level
from sqlgen.readers.core.source import Source
from sqlgen.readers.formulas.coders import categorical
from sqlgen.readers.python.formulaic_design import FormulaicDesign
from sqlgen.readers.python.levels import plain_levels
from sqlgen.readers.python.syntax import function_name
from sqlgen.readers.sklearn import read_estimator, require_fitted
from sqlgen.readers.sklearn.columns import Raw, Slot, fitted_table
from sqlgen.readers.sklearn.fits import Fit, linear

_LINKS = ("identity", "log", "logit", "cloglog")


def read(source: Source, options: ImportOptions) -> Imported:
    require_fitted(source.value)
    return read_estimator(source.value, _column_names(source.value), options)


def _column_names(glm: Any) -> list[str]:
    if hasattr(glm, "X_model_spec_"):
        return sorted(map(str, glm.X_model_spec_.required_variables))
    names = list(getattr(glm, "feature_dtypes_", None) or dict.fromkeys(glm.term_names_))
    return [] if names[0] == "_col_0" else list(map(str, names))


def _glm(glm: Any, slots: Sequence[Slot]) -> Fit:
    table, names = fitted_table.get(), _column_names(glm)
    if hasattr(glm, "X_model_spec_") or getattr(glm, "categorical_levels_", None):
        if list(slots) != [Raw(table, name) for name in names]:
            raise InputError("a glum fit with a formula or categorical columns must read the raw table. Pass it alone.")
        formula = getattr(glm, "X_model_spec_", None)
        slots = (
            _frame_features(glm, names, slots)
            if formula is None
            else _TabmatDesign(formula, pd.DataFrame()).features(table)
        )
        table.null_levels |= {s.column: str(s.missing) for s in table.inputs().values() if s.levels and s.missing}
    family = _family(glm.family_instance)
    link = _link(glm.link_instance)
    fit = linear(glm, slots, Mean(link, (0, 1) if link.gives_probability else ()), family)
    return replace(fit, may_hide_offset=True)


def _frame_features(glm: Any, names: Sequence[str], slots: Sequence[Slot]) -> list[Slot]:
    features: list[Slot] = []
    for name, slot in zip(names, slots, strict=True):
        if name not in glm.categorical_levels_:
            features.append(slot)
            continue
        has_missing = glm.has_missing_category_[name]
        source = _source(name, glm.categorical_levels_[name], has_missing or glm.cat_missing_method == "zero")
        axis = Categorical(fitted_table.get().add(source))
        coded = source.levels[glm.drop_first : len(glm.categorical_levels_[name]) + has_missing]
        features += [Feature.coded(axis, {level: 1.0}) for level in coded]
    return features


def _source(name: str, categories: Sequence[Any], takes_null: bool) -> Input:
    levels = plain_levels(categories)
    source = Input(name, type_of_levels(levels), levels=tuple(levels))
    missing = spare_level("missing", levels)
    return replace(source, levels=(*levels, missing), missing=missing) if takes_null else source


class _TabmatDesign(FormulaicDesign):
    """tabmat has its own coding of a factor, and puts the factors of an interaction before its splines."""

    def ordered(self, factors: Sequence[Any]) -> Sequence[Any]:
        return sorted(
            factors, key=lambda scoped: self.spec.encoder_state[scoped.factor.factor.expr][0].value != "categorical"
        )

    def factor_columns(self, node: ast.expr, state: dict[str, Any], is_reduced: bool) -> list[DesignColumn]:
        method = self.spec.materializer_params.get("cat_missing_method")
        if isinstance(node, ast.Call) and function_name(node) == "C":
            stated = {keyword.arg: keyword.value for keyword in node.keywords}.get("missing_method")
            method, node = self.translator.tree(stated) if stated else method, node.args[0]
        count = len(state["categories"]) + state["add_missing_category"]
        if not isinstance(node, ast.Name):
            return self.coded(node, self.translator, state["categories"], np.eye(count)[:, is_reduced:])
        source = _source(node.id, state["categories"], state["add_missing_category"] or method == "zero")
        axis = categorical(source, self.categoricals)
        return [[Coded(axis, {level: 1.0})] for level in source.levels[is_reduced:count]]


def _link(link: Any) -> Link:
    name = type(link).__name__.removesuffix("Link").lower()
    if type(link).__module__.startswith("glum.") and name in (*_LINKS, "tweedie"):
        return Link.of_power(float(1 - link.power)) if name == "tweedie" else Link(name)
    raise InputError(f"the link {type(link).__name__} is not supported. Refit with one of {', '.join(_LINKS)}.")


def _family(distribution: Any) -> Family | None:
    try:
        family = Family(type(distribution).__name__.removesuffix("Distribution"))
    except InputError:
        return None  # the family does not change a prediction
    if family.name == "negative-binomial":
        return replace(family, theta=1 / distribution.theta)
    return replace(family, variance_power=distribution.power) if family.name == "tweedie" else family


READERS = {"predict": {"GeneralizedLinearRegressorBase": _glm}}
