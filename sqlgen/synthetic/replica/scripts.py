"""Training code. Python works out each value here, and templates/trainers arranges them."""

from typing import Any

import pyarrow as pa

from sqlgen.errors import InputError
from sqlgen.model import Link, Mean, Model
from sqlgen.sql.templates import render
from sqlgen.synthetic.replica.formulas import INVERSE_LINKS, Formulas
from sqlgen.synthetic.replica.outcomes import variance_power
from sqlgen.synthetic.replica.refit import statsmodels_family
from sqlgen.synthetic.replica.sql_features import bigquery_script, spark_values
from sqlgen.synthetic.replica.trainers import Recipe
from sqlgen.synthetic.replica.window import is_linear

#: The quasi families fit as the plain ones do, without their warnings about counts that are not whole.
_R_FAMILIES = {
    "binomial": "quasibinomial",
    "poisson": "quasipoisson",
    "gamma": "Gamma",
    "inverse-gaussian": "inverse.gaussian",
}
_LINK_POWERS = {"identity": 1.0, "log": 0.0, "sqrt": 0.5, "inverse": -1.0, "inverse-squared": -2.0}


def training_script(recipe: Recipe, rows: pa.Table | None, *, table: str | None, replace: bool) -> str:
    plan, coding = recipe.plan, recipe.coding
    if plan.iterative and not coding.features:
        raise InputError(f"{plan.trainer} cannot fit a model that has only an intercept. Use `sqlgen sql`.")
    values: dict[str, Any] = {"exact": plan.exact, "intercept": coding.has_intercept, "kind": _kind(plan.fitted)}
    if plan.trainer == "bigquery-ml":
        return bigquery_script(recipe, rows, table, overwrite=replace, **values)
    formulas = Formulas("r" if plan.trainer == "r" else "python", plan.model.inputs)
    literal = formulas.literal
    values |= {
        "helpers": formulas.helpers,
        "name": literal(plan.model.name),
        "rows": None if rows is None else [(literal(n), literal(rows[n].to_pylist())) for n in rows.column_names],
        "label": literal(recipe.label),
        "weight": recipe.weight and literal(recipe.weight),
        "classes": literal(recipe.classes),
        "terms": literal(coding.labels),
        "expected": literal(coding.coefficients.T.ravel().tolist()),
        "family": _family(plan.fitted, plan.trainer) if isinstance(plan.model.response, Mean) else None,
    }
    values |= spark_values(recipe, rows, literal) if plan.trainer == "spark" else _feature_values(recipe, formulas)
    return render(f"trainers/{plan.trainer}.{'R' if plan.trainer == 'r' else 'py'}.jinja", **values)


def _kind(model: Model) -> str:
    if not isinstance(model.response, Mean):
        return "multinomial"
    return "linear" if is_linear(model) else "binomial" if model.family.name == "binomial" else "glm"


def _feature_values(recipe: Recipe, formulas: Formulas) -> dict[str, Any]:
    model = recipe.plan.model
    link = model.response.link if isinstance(model.response, Mean) else Link("identity")
    return {
        "features": [(name, formulas.column(parameter)) for name, parameter in recipe.features.items()],
        "offset": model.offset and formulas.expression(model.offset),
        "invalid": list(map(formulas.expression, recipe.invalid)),
        "variables": list(formulas.variables.values()),
        "inverse_link": formulas.pick(INVERSE_LINKS[link.name]).format(link.power),
    }


def _family(model: Model, trainer: str | None) -> str:
    """The trainer's way to name the family and link."""
    assert isinstance(model.response, Mean)
    name, link, power = model.family.name, model.response.link, variance_power(model)
    if trainer == "r":
        return _r_family(model, link)
    if trainer == "sklearn":
        return f'power={power}, link="log"'
    if trainer == "spark" and name == "binomial":
        return f'family="binomial", link="{link}"'
    if trainer == "spark":  # every other family is a Tweedie one, and only that takes every link
        return f'family="tweedie", variancePower={power}, linkPower={link.power or _LINK_POWERS[link.name]}'
    (family, settings), (link_class, link_settings) = statsmodels_family(model)
    keywords = "".join(f", {key}={value}" for key, value in settings.items())
    link_code = f"sm.families.links.{link_class}({', '.join(map(str, link_settings.values()))})"
    return f"sm.families.{family}({link_code}{keywords}, check_link=False)"


def _r_family(model: Model, link: Link) -> str:
    name = model.family.name
    known = "1/mu^2" if link.name == "inverse-squared" else link.name
    code = f"power({link.power})" if link.power else f'make.link("{known}")'
    if name == "negative-binomial":
        return f"MASS::negative.binomial({model.family.theta or 1.0}, link = {code})"
    # Base R has no Tweedie family, and the variance function does not change these rows' coefficients.
    return f"{'quasipoisson' if name == 'tweedie' else _R_FAMILIES.get(name, name)}(link = {code})"
