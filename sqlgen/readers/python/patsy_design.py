"""A design that patsy built. It keeps each stateful transform as an object, which the factor's code calls."""

import ast
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
import patsy

from sqlgen.errors import InputError, located, option
from sqlgen.model.syntax import Syntax
from sqlgen.readers.core.assembly import DesignColumn
from sqlgen.readers.formulas.arithmetic import expression, scaled
from sqlgen.readers.formulas.columns import bspline_columns, interaction
from sqlgen.readers.python.factors import FormulaDesign, cubic_columns
from sqlgen.readers.python.syntax import Translator
from sqlgen.reference import Floats


class PatsyDesign(FormulaDesign):
    """`known` names the data's columns, where the fit or a sample shows them."""

    def __init__(self, info: Any, frame: pd.DataFrame, known: Collection[str]) -> None:
        super().__init__(frame)
        self.info, self.known = info, known

    def columns(self) -> list[DesignColumn]:
        subterms = [subterm for coding in self.info.term_codings.values() for subterm in coding]
        return [
            column
            for subterm in subterms
            for column in interaction([self._block(factor, subterm) for factor in subterm.factors])
        ]

    def matrix(self, rows: pd.DataFrame) -> Floats:
        keep_nan = patsy.NAAction(NA_types=[])
        return np.asarray(patsy.build_design_matrices([self.info], rows, NA_action=keep_nan)[0])

    def _block(self, factor: Any, subterm: Any) -> list[DesignColumn]:
        info = self.info.factor_infos[factor]
        with located(factor.name()):
            if not isinstance(factor, patsy.EvalFactor):
                raise InputError("only factors written in a formula are supported.")
            code = _Code(info.state, self.frame, self.known)
            if info.type == "categorical":
                return self.coded(code.root, code.translator, info.categories, subterm.contrast_matrices[factor].matrix)
            return code.numeric_columns(info.num_columns)


class _Code:
    """One factor's code, in which center(x) has become `_patsy_stobj0__center__.transform(x)`."""

    def __init__(self, state: dict[str, Any], frame: pd.DataFrame, known: Collection[str]) -> None:
        self.transforms, self.variables, self.known = state["transforms"], state["eval_env"].namespace, known
        self.root = ast.parse(state["eval_code"], mode="eval").body
        self.translator = Translator(frame, self._constant, self._scaled)

    def _constant(self, name: str) -> Any:
        """A column hides a variable of its name, and a matrix from dmatrices() does not record which was read."""
        value = None if name in self.known else self.variables.get(name)
        if np.isscalar(value) and not self.known:
            raise InputError(
                f"{name} may be a column, or the variable of that name, which is {value!r}. The fit does not keep its "
                f"data, so give a sample of it with {option('data')}."
            )
        return value

    def numeric_columns(self, count: int) -> list[DesignColumn]:
        kind, fitted = self._transform(self.root)
        if kind not in ("BS", "CR", "CC") or not isinstance(self.root, ast.Call):
            return [[expression(self.translator.tree(self.root))]]
        argument = expression(self.translator.tree(self.root.args[0]))
        knots = fitted._all_knots.tolist()
        if kind != "BS":
            return cubic_columns(argument, knots, kind == "CC", fitted.transform)
        degree = fitted._degree  # patsy raises an error outside the knots
        has_first = count == len(knots) - degree - 1
        return bspline_columns(argument, knots[degree : len(knots) - degree], degree, "null", has_first)

    def _transform(self, node: ast.expr) -> tuple[str, Any]:
        match node:
            case ast.Call(ast.Attribute(ast.Name(name), "transform")) if name in self.transforms:
                return type(self.transforms[name]).__name__, self.transforms[name]
        return "", None

    def _scaled(self, node: ast.Call) -> Syntax | None:
        kind, fitted = self._transform(node)
        if not kind:
            return None
        if kind not in ("Center", "Standardize"):
            raise InputError(f"{kind.lower()}() is not supported here. Compute its columns first, and refit.")
        value, *rest = map(self.translator.tree, node.args)
        if kind == "Center":
            return scaled(value, float((fitted._sum / fitted._count).item()), None)
        settings: dict[Any, Any] = dict(zip(("center", "rescale", "ddof"), rest, strict=False))
        settings |= {keyword.arg: self.translator.tree(keyword.value) for keyword in node.keywords}
        deviation = float(np.sqrt(fitted.current_M2 / (fitted.current_n - settings.get("ddof", 0))).item())
        center = float(fitted.current_mean.item()) if settings.get("center", True) else None
        return scaled(value, center, deviation if settings.get("rescale", True) else None)
