"""FunctionTransformer: the user's function is called on a stand-in that records numpy's elementwise operations."""

from collections.abc import Callable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from sqlgen.errors import InputError
from sqlgen.model import Column
from sqlgen.model.functions import FUNCTIONS, SPELLINGS
from sqlgen.readers.core.features import Feature, apply, clipped
from sqlgen.readers.formulas.arithmetic import require_exact_steps
from sqlgen.readers.python.syntax import WEEKDAY_ATTRIBUTES
from sqlgen.readers.sklearn.columns import Slot, fitted_table, number
from sqlgen.readers.sklearn.numeric import box_cox, log_of_inverse_box_cox

_NUMPY_NAMES = {spelling: name for spelling, name in SPELLINGS.items() if not FUNCTIONS[name].takes_digits} | {
    "add": "+",
    "subtract": "-",
    "multiply": "*",
    "divide": "/",
    "less": "<",
    "less_equal": "<=",
    "greater": ">",
    "greater_equal": ">=",
    "equal": "==",
    "not_equal": "!=",
}


def function_transformer(step: Any, slots: Sequence[Slot]) -> list[Slot]:
    return [slot if step.func is None else traced(step.func, number(slot), step.kw_args) for slot in slots]


def traced(function: Callable[..., Any], argument: Feature, keywords: Mapping[str, Any] | None) -> Feature:
    try:
        result = _feature(function(_Traced(argument), **(keywords or {})))
    except Exception as error:  # the function is the user's, and may fail in any way on the stand-in
        raise InputError(
            f"the function {getattr(function, '__name__', function)} is not elementwise numpy arithmetic that "
            f"sqlgen knows ({error}). Compute its result as a column first, and refit."
        ) from None
    if result.exact:
        require_exact_steps(result.exact)
    return result


class _Traced(NDArrayOperatorsMixin):
    def __init__(self, feature: Feature) -> None:
        self.feature = feature

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *arguments: Any, **keywords: Any) -> "_Traced":
        if method != "__call__":
            raise TypeError(f"it calls {ufunc.__name__}.{method}")
        return self.__array_function__(ufunc, (), arguments, keywords)

    def __array_function__(self, function: Any, types: Any, arguments: Any, keywords: Any) -> "_Traced":
        name = function.__name__
        if name == "clip":
            return _Traced.clip(*arguments, **keywords)
        if name == "boxcox":
            return _Traced(box_cox(self.feature, float(arguments[1])))
        if name == "inv_boxcox":
            return _Traced(apply("exp", log_of_inverse_box_cox(self.feature, float(arguments[1]))))
        if name == "square":
            return _Traced(apply("^", self.feature, 2.0))
        if keywords or name not in _NUMPY_NAMES or len(arguments) != FUNCTIONS[_NUMPY_NAMES[name]].arity:
            raise TypeError(f"it calls {name}")
        return _Traced(apply(_NUMPY_NAMES[name], *map(_feature, arguments)))

    def __bool__(self) -> bool:
        raise TypeError("it branches on the data")

    def clip(self, a_min: Any = None, a_max: Any = None, *, lower: Any = None, upper: Any = None) -> "_Traced":
        """With numpy's names for the bounds, or pandas'."""
        return _Traced(clipped(clipped(self.feature, a_min, a_max), lower, upper))

    def fillna(self, value: float) -> "_Traced":
        return _Traced(apply("coalesce", self.feature, float(value)))

    def toarray(self) -> "_Traced":
        return self

    to_frame = toarray

    def apply(self, function: Callable[["_Traced"], "_Traced"]) -> "_Traced":
        return function(self)

    def __getitem__(self, name: Any) -> "_Traced":
        if self.feature.exact != Column(name):
            raise TypeError("it picks among the columns")
        return self

    @property
    def dt(self) -> SimpleNamespace:
        if not isinstance(self.feature.exact, Column):
            raise TypeError("it reads a date that is not a raw column")
        fitted_table.get().types[self.feature.exact.name] = "date"
        year, month, weekday = (_Traced(apply(part, self.feature)) for part in ("year", "month", "weekday"))
        return SimpleNamespace(year=year, month=month, **dict.fromkeys(WEEKDAY_ATTRIBUTES, weekday - 1))

    def astype(self, kind: Any) -> "_Traced":
        if np.dtype(kind) != np.float64:
            raise TypeError(f"it converts to {np.dtype(kind).name}")
        return self


def _feature(value: Any) -> Feature:
    return value.feature if isinstance(value, _Traced) else Feature.of(float(value))
