"""Which statsmodels models are supported, and the link, family and classes of each."""

import re
from typing import Any

import numpy as np

from sqlgen.errors import InputError
from sqlgen.model import Cumulative, Family, Level, Link, Mean, Response, Softmax
from sqlgen.readers.core.levels import typed_levels
from sqlgen.readers.python.levels import plain_levels

#: Models whose link and family are fixed.
_FIXED = {
    **dict.fromkeys(("OLS", "WLS", "GLS", "RLM", "QuantReg"), ("identity", "gaussian")),
    **dict.fromkeys(("NegativeBinomial", "NegativeBinomialP"), ("log", "negative-binomial")),
    "Logit": ("logit", "binomial"),
    "Probit": ("probit", "binomial"),
    "Poisson": ("log", "poisson"),
}
_SUPPORTED = (*_FIXED, "GLM", "GEE", "MNLogit", "OrderedModel")
_LINKS = ("logit", "probit", "cauchy", "cloglog", "loglog", "log")
_DISTRIBUTIONS = {
    "logistic": "logit",
    "norm": "probit",
    "gumbel_l": "cloglog",
    "gumbel_r": "loglog",
    "cauchy": "cauchit",
}
_DUMMY = re.compile(r"(.+?)\[(.*)\]", re.DOTALL)


def _own_name(instance: object) -> str:
    """The name of a class of statsmodels itself. Anyone else's may predict in its own way, whatever it is called."""
    kind = type(instance)
    return kind.__name__ if kind.__module__.startswith("statsmodels.") else f"{kind.__module__}.{kind.__name__}"


def kind_of(result: Any) -> str:
    if not hasattr(result, "params") or not hasattr(result, "model"):
        raise InputError(f"this {type(result).__name__} is not a fitted result. Pass what .fit() returns.")
    if (kind := _own_name(result.model)) not in _SUPPORTED:
        raise InputError(f"statsmodels' {kind} is not supported. These are: {', '.join(_SUPPORTED)}.")
    return kind


def response_of(result: Any) -> tuple[Response, Family | None]:
    model, kind = result.model, kind_of(result)
    if kind == "MNLogit":
        return Softmax(_softmax_classes(model)), None
    if kind == "OrderedModel":
        distribution = getattr(model.distr, "name", type(model.distr).__name__)
        if distribution not in _DISTRIBUTIONS:
            raise InputError(f"the distribution {distribution!r} is not supported. Use {', '.join(_DISTRIBUTIONS)}.")
        cutpoints = model.transform_threshold_params(np.asarray(result.params))[1:-1]
        link = Link(_DISTRIBUTIONS[distribution])
        return Cumulative(link, _classes(list(model.labels)), tuple(cutpoints.tolist())), None
    link = Link(_FIXED[kind][0]) if kind in _FIXED else _link(model.family.link)
    family = _family(result, kind)
    is_binomial = family is not None and family.name == "binomial" and link.gives_probability
    return Mean(link, _two_classes(model) if is_binomial else ()), family


def _link(link: Any) -> Link:
    name = _own_name(link)
    if name.lower() in _LINKS:
        return Link.parse(name)
    if "." in name or not hasattr(link, "power"):
        raise InputError(f"the link {name} is not supported. Refit with one of {', '.join(_LINKS)}, or a power.")
    return Link.of_power(link.power)


def scale_of(result: Any) -> float:
    """NaN after fit_regularized(), or if remove_data() dropped the residuals before they were used."""
    try:
        return float(result.scale)
    except (AttributeError, TypeError):
        return np.nan


def _family(result: Any, kind: str) -> Family | None:
    model = result.model
    try:
        name = Family(_FIXED[kind][1] if kind in _FIXED else _own_name(model.family)).name
    except InputError:
        return None  # a family of the user's own making does not change a prediction
    scale = scale_of(result) if kind not in ("RLM", "QuantReg") else np.nan
    has_dispersion = np.isfinite(scale) and scale >= 0 and (name == "gaussian" or scale != 1)
    alpha = None
    if name == "negative-binomial" and kind not in _FIXED:
        alpha = model.family.alpha
    elif getattr(model, "loglike_method", None) == "nb2" or getattr(model, "parameterization", None) == 2:
        alpha = np.asarray(result.params)[-1]
    return Family(
        name,
        dispersion=scale if has_dispersion else None,
        theta=1 / alpha if alpha and alpha > 0 else None,
        variance_power=model.family.var_power if name == "tweedie" else None,
    )


def _classes(labels: list[Any]) -> tuple[Level, ...]:
    """A formula turns whole numbers into floats."""
    classes = plain_levels(labels)
    is_whole = all(isinstance(label, float) and label.is_integer() for label in classes)
    return tuple(map(int, classes) if is_whole else classes)


def _dummy_levels(model: Any) -> tuple[Level, ...]:
    """The levels of a categorical outcome, which a formula turns into columns such as y[no] and y[yes]."""
    names = getattr(model.data.orig_endog, "columns", ())
    matches = [match for name in names if (match := _DUMMY.fullmatch(str(name)))]
    if len(matches) < max(len(names), 2):
        return ()
    outcome, labels = matches[0][1], [match[2] for match in matches]
    frame = getattr(model.data, "frame", None)
    if frame is None or outcome not in frame:
        return tuple(typed_levels(labels))
    by_text = {str(value): value for value in set(frame[outcome])}
    return _classes([by_text[label] for label in labels]) if by_text.keys() >= set(labels) else tuple(labels)


def _softmax_classes(model: Any) -> tuple[Level, ...]:
    outcome = np.squeeze(np.asarray(model.data.orig_endog))
    if outcome.ndim == 1 and outcome.dtype.kind in "iufb":
        return _classes(list(np.unique(outcome[~np.isnan(outcome)])))
    return _dummy_levels(model) or _classes(list(model._ynames_map.values()))


def _two_classes(model: Any) -> tuple[Level, ...]:
    if levels := _dummy_levels(model):
        return levels[::-1]  # of two columns, statsmodels takes the first for the successes
    outcome = np.squeeze(np.asarray(model.data.orig_endog, dtype=float))
    return (0, 1) if outcome.ndim == 1 and np.isin(outcome[~np.isnan(outcome)], (0, 1)).all() else ()
