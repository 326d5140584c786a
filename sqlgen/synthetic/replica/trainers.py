"""What each trainer can fit, and so which rows to make for it."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import NamedTuple

from sqlgen.errors import InputError, did_you_mean, option
from sqlgen.model import Column, Cumulative, Expr, Family, IsMissing, Level, Link, Mean, Model, Softmax, call
from sqlgen.model.uses import special_codes
from sqlgen.synthetic.replica.coding import Coding, Parameter, label_of, plain_names
from sqlgen.synthetic.replica.outcomes import has_classes
from sqlgen.synthetic.replica.window import is_linear

ROUTES = ("native", "exact")


class Trainer(NamedTuple):
    fits: Callable[[str, Link], bool]  # this family with this link
    offsets: bool = True
    weights: bool = True
    #: It may descend a gradient, which needs a design that is nearly orthogonal and not merely of full rank.
    iterative: bool = False


def _r_fits(family: str, link: Link) -> bool:
    return link.name != "loglog" and (link.power or 1) > 0


def _sklearn_fits(family: str, link: Link) -> bool:
    return link.name == ("logit" if family == "binomial" else "log") and family != "negative-binomial"


def _spark_fits(family: str, link: Link) -> bool:
    if family == "binomial":
        return link.name in ("logit", "probit", "cloglog")
    return family != "negative-binomial" and not link.gives_probability


TRAINERS = {
    "r": Trainer(_r_fits),
    "statsmodels": Trainer(lambda family, link: True),
    "sklearn": Trainer(_sklearn_fits, offsets=False, iterative=True),
    "spark": Trainer(_spark_fits, iterative=True),
    "bigquery-ml": Trainer(
        lambda family, link: (family, link.name) == ("binomial", "logit"), offsets=False, weights=False, iterative=True
    ),
}


@dataclass(frozen=True)
class Plan:
    """How a model is to be refitted. On the exact route, that is least squares on the linear predictor."""

    model: Model
    trainer: str | None
    exact: bool
    weighted: bool

    @property
    def fitted(self) -> Model:
        """The model as the trainer sees it."""
        if not self.exact:
            return self.model
        return replace(self.model, response=Mean(Link("identity")), stated_family=Family("gaussian"))

    @property
    def iterative(self) -> bool:
        return self.trainer is not None and TRAINERS[self.trainer].iterative

    @property
    def force_intercept(self) -> bool:
        """These trainers standardise their inputs, and can centre them only beside an intercept."""
        return self.trainer == "bigquery-ml" or (self.trainer == "spark" and isinstance(self.model.response, Softmax))


@dataclass(frozen=True)
class Recipe:
    """What training code has to know about a replica's table."""

    plan: Plan
    coding: Coding
    classes: list[Level]  # of a softmax, the reference first
    label: str
    weight: str | None

    @property
    def features(self) -> dict[str, Parameter]:
        names = plain_names(map(label_of, self.coding.features), ["y", "offset", self.label])
        return dict(zip(names, self.coding.features, strict=True))

    @property
    def invalid(self) -> list[Expr]:
        """For each end of a `valid` range, a test that is 1 beyond it. Neither a special code nor NULL ever is."""
        model, tests = self.plan.model, []
        for name, source in model.inputs.items():
            for sign, end in zip("<>", source.valid or (), strict=False):
                if math.isfinite(end):
                    codes = [call("!=", Column(name), code) for code in special_codes(model.factors, name)]
                    parts = [call("not", IsMissing(name)), call(sign, Column(name), end), *codes]
                    tests.append(reduce(partial(call, "&"), parts))
        return tests


def plan_for(model: Model, trainer: str | None, route: str | None, *, unweighted: bool) -> Plan:
    _require_choice("trainer", trainer, list(TRAINERS))
    _require_choice("route", route, ROUTES)
    response, exact = model.response, option("route", "exact")
    if isinstance(response, Cumulative):
        raise InputError(f"{model.name} is an ordinal model, which cannot be replicated. Score it with `sqlgen sql`.")
    abilities = TRAINERS[trainer or "statsmodels"]
    weighted = abilities.weights and not unweighted
    if isinstance(response, Softmax):
        if route == "exact":
            raise InputError(f"{exact} fits one linear predictor, and a multinomial model has several. Omit it.")
        return Plan(model, trainer, False, weighted)
    if model.family.name == "multinomial":
        raise InputError("family: multinomial needs `link: softmax`. Correct one of them.")
    lacks_offset = model.offset is not None and not abilities.offsets
    native = not lacks_offset and (is_linear(model) or abilities.fits(model.family.name, response.link))
    # Asking for rows of 0s and 1s is asking for the native route.
    route = route or ("native" if unweighted and has_classes(model) else None)
    if not native:
        offset = " and an offset" if lacks_offset else ""
        obstacle = f"{trainer} cannot fit a {model.family.name} model with the {response.link} link{offset}"
        if route == "native":
            raise InputError(f"{obstacle}. Use {exact}, which fits the linear predictor.")
        logging.getLogger("sqlgen").info(f"{obstacle}, so it takes the exact route.")
    # Without weights, the native route only comes near.
    route = route or ("native" if native and abilities.weights else "exact")
    return Plan(model, trainer, route == "exact", weighted)


def _require_choice(keyword: str, value: str | None, choices: Sequence[str]) -> None:
    if value is not None and value not in choices:
        hint = did_you_mean(value, choices)
        raise InputError(f"{option(keyword, value)} is unknown.{hint} Use {', '.join(choices)}.")
