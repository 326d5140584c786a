"""Links and their inverses, accurate in both tails."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from sqlgen.model import Link
from sqlgen.model.functions import FUNCTIONS
from sqlgen.reference.design import finite
from sqlgen.reference.rows import Floats

Transform = Callable[[Floats], Floats]


class _Pair(NamedTuple):
    to_mean: Transform
    from_mean: Transform


def _cauchy_cdf(eta: Floats) -> Floats:
    return np.where(eta < -1, np.arctan(-1 / eta) / np.pi, 0.5 + np.arctan(eta) / np.pi)


_LINKS = {
    "identity": _Pair(np.copy, np.copy),
    "logit": _Pair(lambda eta: 1 / (1 + np.exp(-eta)), lambda mean: np.log(mean) - np.log1p(-mean)),
    "probit": _Pair(partial(FUNCTIONS["normal_cdf"].numpy, np), partial(FUNCTIONS["normal_quantile"].numpy, np)),
    "cloglog": _Pair(lambda eta: -np.expm1(-np.exp(eta)), lambda mean: np.log(-np.log1p(-mean))),
    "loglog": _Pair(lambda eta: np.exp(-np.exp(-eta)), lambda mean: -np.log(-np.log(mean))),
    "cauchit": _Pair(_cauchy_cdf, lambda mean: -1 / np.tan(np.pi * mean)),
    "log": _Pair(np.exp, np.log),
    "sqrt": _Pair(np.square, np.sqrt),
    "inverse": _Pair(np.reciprocal, np.reciprocal),
    "inverse-squared": _Pair(lambda eta: 1 / np.sqrt(eta), lambda mean: 1 / np.square(mean)),
}


@np.errstate(all="ignore")
def inverse_link(link: Link, eta: Floats) -> Floats:
    """The mean; NaN outside the link's domain, or where it is too large for a double."""
    return finite(np.power(eta, 1 / link.power) if link.power else _LINKS[link.name].to_mean(eta))


@np.errstate(all="ignore")
def apply_link(link: Link, mean: Floats) -> Floats:
    """The linear predictor that gives `mean`."""
    return np.power(mean, link.power) if link.power else _LINKS[link.name].from_mean(mean)
