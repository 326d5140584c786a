"""R's output as it is after a paste, and what cannot be read from it."""

import contextlib

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import sqlgen
from sqlgen import InputError
from tests.support import EXAMPLES

SUMMARY = (EXAMPLES / "penguins/gentoo/summary.txt").read_text()
PASTES = {
    "knitr": "".join(f"## {line}\n" for line in SUMMARY.splitlines()),
    "reprex": "summary(fit)\n" + "".join(f"#> {line}\n" for line in SUMMARY.splitlines()),
    "console": "> summary(glm(y ~ x,\n+   binomial))\n" + SUMMARY + "> \n",
    "windows": SUMMARY.replace("\n", "\r\n").encode("cp1252"),
    "double spaced": SUMMARY.replace("\n", "\n\n"),
    "spaces lost": "\n".join(" ".join(line.split()) for line in SUMMARY.splitlines()),
    "web page": SUMMARY.replace(" ", "\N{NO-BREAK SPACE}").replace("-3", "−3"),
    "tabs": SUMMARY.replace("  ", "\t"),
}


@pytest.mark.parametrize("form", PASTES)
def test_a_paste_gives_the_same_model(imported, form):
    model = imported(PASTES[form], file="paste.txt", link=None)
    assert (str(model.response.link), model.predictor.parameters) == ("logit", [-32.4, 0.08891, 0.006358])


def test_a_vector_that_lost_its_first_indent(imported):
    model = imported("(Intercept)  gb c     x\n          1.5     2 -0.25\n", data={"g": ["a", "b c"], "x": [1, 2]})
    assert model.predictor.parameters == [1.5, 0, 2, -0.25]


def test_glmnet_prints_zero_as_a_dot(imported):
    text = '3 x 1 sparse Matrix of class "dgCMatrix"\n     s1\n(Intercept)  1.5\ngb   .  \nx   -2.0\n'
    rows = {"g": ["a", "b"], "x": [1, 2]}
    np.testing.assert_array_equal(sqlgen.score(imported(text, data=rows), rows)["prediction"], [-0.5, -2.5])


def summary(call):
    return f"Call:\n{call}\n\nCoefficients:\n(Intercept)  x\n  1.5  2.5\n"


@pytest.mark.parametrize(
    ("family", "link"),
    [
        ("tweedie(var.power = 1.5, link.power = 0)", "log"),
        ("statmod::tweedie(var.power = 1.5)", "power(-0.5)"),
        ("stats::binomial", "logit"),
        ("inverse.gaussian", "inverse-squared"),
    ],
)
def test_links(imported, family, link):
    assert str(imported(summary(f"glm(formula = y ~ x, family = {family})"), link=None).response.link) == link


@pytest.mark.parametrize("offset", ["log(d$months)", "off", "rep(1, n)"])
def test_an_offset_that_is_not_a_column_is_asked_for(imported, offset):
    text, rows = summary(f"lm(formula = y ~ x, offset = {offset})"), {"x": [0], "exposure": [1]}
    with pytest.raises(InputError, match="--offset"):
        imported(text, data=rows)
    assert sqlgen.score(imported(text, data=rows, offset="2 * exposure"), rows)["prediction"] == 3.5


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (SUMMARY, {"link": "probit"}, "contradicts"),
        (SUMMARY, {"family": "poisson"}, "contradicts"),
        (SUMMARY, {"offset": "log(x)"}, "without an offset"),
        (SUMMARY, {"odds_ratios": True}, "--odds-ratios"),
        (SUMMARY * 2, {}, "several models"),
        (SUMMARY[: SUMMARY.index("body_mass_g   ")], {}, "formula has 'body_mass_g'"),
        (SUMMARY.replace("(Intercept) ", "## -- cut -- \n#"), {}, "line 12"),
        (SUMMARY.replace("   1.507 ", "\n1.507 "), {}, "line 13: expected a name and 4 numbers"),
        (summary("lm(formula = y ~ x + offset(log(n)))"), {"offset": "n"}, "another offset"),
        (summary("lm(formula = y ~ x + log(z))"), {}, "formula has 'log..'"),
        (summary("glm(formula = y ~ x, family = chosen)"), {}, "--link"),
        (summary("glm(formula = y ~ x, family = binomial(link = mine))"), {}, "--link"),
        (summary("multinom(formula = y ~ x)"), {}, "multinomial model.*saveRDS"),
        (summary("MASS::polr(formula = y ~ x)"), {}, "ordinal model.*saveRDS"),
        (summary("coxph(formula = Surv(t, s) ~ x)"), {}, "coxph"),
        ("Random effects:\n id (Intercept) 1 1\n" + SUMMARY, {}, "mixed model"),
        (summary("lm(formula = y ~ .)") + ' [ reached getOption("max.print") -- omitted 3 entries ]', {}, "max.print"),
        ("# A tibble: 1 x 2\n  term estimate\n  <chr> <dbl>\n1 x 0.123\n", {}, "Save it as CSV"),
    ],
)
def test_refusals(imported, text, options, message):
    with pytest.raises(InputError, match=message):
        imported(text, **{"file": "paste.txt", "link": None} | options)


@settings(derandomize=True, max_examples=200, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.integers(0, len(SUMMARY)), st.integers(0, 30), st.text("()[]:`\"' \n,=~.-e019xNA", max_size=6))
def test_damaged_text_is_read_or_refused_but_never_crashes(imported, start, length, insert):
    with contextlib.suppress(InputError):
        assert imported(SUMMARY[:start] + insert + SUMMARY[start + length :], file="paste.txt", link="logit").predictors


@pytest.mark.parametrize(
    ("call", "question"),
    [("speedglm(y ~ x, d, poisson())", "its link"), ("glm(formula = y ~ x - offset(z), family = poisson)", "offset")],
)
def test_a_call_that_hides_its_family_or_offset_is_a_question(imported, call, question):
    text = f"Call:  {call}\n\nCoefficients:\n(Intercept)  x\n    0.12345  -0.54321\n"
    with pytest.raises(InputError, match=f"(?s)one question open.*{question}"):
        imported(text, file="model.txt", link=None)
