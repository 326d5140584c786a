"""A formula's factors as inputs and design columns, whichever library built the design."""

import ast
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.api.types import is_bool_dtype, is_datetime64_any_dtype, is_numeric_dtype, is_string_dtype

from sqlgen.errors import InputError
from sqlgen.model import Bands, BSpline, ColumnType, Expr, Input, IsIn, NaturalSpline, input_names, type_of_levels, walk
from sqlgen.model.levels import PYTHON_TYPES
from sqlgen.model.syntax import Apply, Name, Syntax
from sqlgen.model.uses import dated_names
from sqlgen.readers.core.assembly import Coded, DesignColumn
from sqlgen.readers.curves import coded_columns
from sqlgen.readers.formulas.arithmetic import expression
from sqlgen.readers.formulas.coders import Coder, band_coder, categorical, computed_coder, keyed_coder
from sqlgen.readers.python.levels import plain_levels
from sqlgen.readers.python.syntax import Translator, function_name
from sqlgen.reference import Floats


class FormulaDesign(ABC):
    """A fitted design. `frame` is the training data, or has no columns if the fit did not keep it."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self.frame = frame
        self.categoricals: dict[str, Input] = {}

    @abstractmethod
    def columns(self) -> list[DesignColumn]:
        """The design's columns, in its order."""

    @abstractmethod
    def matrix(self, rows: pd.DataFrame) -> Floats:
        """The design matrix, as the library itself builds it."""

    def inputs(self, columns: Sequence[DesignColumn], offset: Expr | None = None) -> list[Input]:
        """Those that the columns read, with the types and ranges that the training data or their uses show."""
        parts = dict.fromkeys(part.axis if isinstance(part, Coded) else part for column in columns for part in column)
        factors = [*parts, *([offset] if offset else [])]
        compared = {node.name for factor in factors for node in walk(factor) if isinstance(node, IsIn)}
        dates = set(dated_names(factors))
        kinds: dict[str, ColumnType] = {name: "date" if name in dates else "text" for name in compared | dates}
        return [self.categoricals.get(name) or self._uncoded(name, kinds.get(name)) for name in input_names(*factors)]

    def _uncoded(self, name: str, kind: ColumnType | None) -> Input:
        column = self.frame.get(name, pd.Series(dtype=float)).dropna()
        if is_datetime64_any_dtype(column):
            if column.dt.tz is not None or (column != column.dt.normalize()).any():
                raise InputError(f"{name!r} has times of day or a time zone. Refit with plain dates.")
            column, kind = (column - pd.Timestamp(0)).dt.days, "date"
        if kind == "text" or not is_numeric_dtype(column):
            return Input(name, kind or ("text" if is_string_dtype(column) else "number"))
        if is_bool_dtype(column):
            return Input(name, "boolean")
        column = column[np.isfinite(column)]
        return Input(name, kind or "number", range=(float(column.min()), float(column.max())) if len(column) else None)

    def coded(
        self, node: ast.expr, translator: Translator, levels: Sequence[Any], contrasts: ArrayLike
    ) -> list[DesignColumn]:
        """A column for each column of `contrasts`, whose rows are the levels."""
        while isinstance(node, ast.Call) and function_name(node) == "C":  # its settings are in the contrasts
            node = node.args[0]
        coder = self._coder(translator.tree(node), levels)
        columns = np.asarray(contrasts, dtype=float).T
        return [coder({at: float(column[at]) for at in np.flatnonzero(column).tolist()}) for column in columns]

    def _coder(self, tree: Syntax, labels: Sequence[Any]) -> Coder:
        while isinstance(tree, Apply) and tree.function in ("C", "I"):
            tree = tree.arguments[0]
        if isinstance(tree, Apply) and tree.function == "cut":
            return _band_coder(tree, labels)
        levels = plain_levels(labels)
        kind = type_of_levels(levels)
        typed = tuple(map(PYTHON_TYPES[kind], levels))
        match tree:
            case Name(name):
                source = Input(name, kind, levels=typed)
            case Apply("coalesce", (Name(name), str() | float() as fill)):  # a level that was never filled in is new
                source = Input(name, kind, levels=typed, missing=next((v for v in typed if v == fill), None))
            case _:
                return computed_coder(tree, [[level] for level in levels])
        return keyed_coder(categorical(source, self.categoricals), [[level] for level in typed])


def _band_coder(tree: Apply, levels: Sequence[Any]) -> Coder:
    settings = dict(zip(("x", "bins", "right", "labels"), tree.arguments, strict=False)) | tree.keywords
    bins, labels = settings["bins"], settings.get("labels")
    edges = [edge for edge in bins.arguments if isinstance(edge, float)] if isinstance(bins, Apply) else []
    if not isinstance(bins, Apply) or bins.function != "c" or len(edges) != len(bins.arguments):
        raise InputError(
            "cut() depends on the training data unless its bins are a list of numbers. List them, and refit."
        )
    argument, include_end = expression(settings["x"]), settings.get("include_lowest") is True
    if settings.get("right", True):
        bands = Bands(argument, tuple(edges), "right", include_end)
    else:  # the lowest edge is included already, and pandas never includes the highest
        bands = Bands(argument, tuple(edges), "left")
    names = list(labels.arguments) if isinstance(labels, Apply) else list(range(bands.size))
    if isinstance(levels[0], pd.Interval):
        if len(levels) != bands.size:
            raise InputError("some of its bands have no rows. Merge each with a neighbour, and refit.")
        names = sorted(levels)
    return band_coder(bands, [[at for at, name in enumerate(names) if name == level] for level in levels])


def cubic_columns(
    argument: Expr, knots: Sequence[float], is_cyclic: bool, source_basis: Callable[[Floats], ArrayLike]
) -> list[DesignColumn]:
    """The columns of cr(), or of its cyclic sibling cc()."""
    basis = BSpline(argument, tuple(knots), 3, "periodic") if is_cyclic else NaturalSpline(argument, tuple(knots))
    return [[part] for part in coded_columns(basis, source_basis)]
