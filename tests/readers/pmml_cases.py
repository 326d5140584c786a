"""Small PMML files in the forms that exporters write, each with rows and the values worked out for them."""

from math import exp, log, log1p
from statistics import NormalDist
from typing import NamedTuple


def tag(element, *content, **attributes):
    text = "".join(f' {key}="{value}"' for key, value in attributes.items())
    return f"<{element}{text}>{''.join(map(str, content))}</{element}>"


def field(name, *content, kind="double", **rules):
    """A DataField and its MiningField. Content that is not XML is a valid value."""
    optype = rules.pop("optype", "continuous" if kind == "double" else "categorical")
    listed = [each if str(each).startswith("<") else tag("Value", value=each) for each in content]
    return tag("DataField", *listed, name=name, optype=optype, dataType=kind), tag("MiningField", name=name, **rules)


def text(name, *content, **rules):
    return field(name, *content, kind="string", **rules)


def pmml(fields, *body, model="RegressionModel", target=None, derived=(), functions=(), **attributes):
    described, rules = zip(target or field("y", usageType="target"), *fields, strict=True)
    attributes.setdefault("functionName", "classification" if target else "regression")
    content = tag(model, tag("MiningSchema", *rules), tag("LocalTransformations", *derived), *body, **attributes)
    parts = tag("Header"), tag("DataDictionary", *described), tag("TransformationDictionary", *functions), content
    return '<?xml version="1.0"?>' + tag("PMML", *parts, xmlns="http://www.dmg.org/PMML-4_4", version="4.4")


def classes(*labels, **options):
    return text("y", *labels, usageType="target", **options)


def table(intercept, *terms, **attributes):
    return tag("RegressionTable", *terms, intercept=intercept, **attributes)


def slope(name, coefficient, **attributes):
    return tag("NumericPredictor", name=name, coefficient=coefficient, **attributes)


def level(name, value, coefficient):
    return tag("CategoricalPredictor", name=name, value=value, coefficient=coefficient)


def ref(name, **attributes):
    return tag("FieldRef", field=name, **attributes)


def apply(function, *arguments, **attributes):
    nodes = [each if str(each).startswith("<") else tag("Constant", each) for each in arguments]
    return tag("Apply", *nodes, function=function, **attributes)


def derive(name, expression, kind="double"):
    optype = "continuous" if kind == "double" else "categorical"
    return tag("DerivedField", expression, name=name, optype=optype, dataType=kind)


def interval(closure, low=None, high=None):
    margins = {side: end for side, end in (("leftMargin", low), ("rightMargin", high)) if end is not None}
    return tag("Interval", closure=closure, **margins)


def discretize(name, *bins, **attributes):
    listed = [tag("DiscretizeBin", interval(*ends), binValue=label) for label, *ends in bins]
    return tag("Discretize", *listed, field=name, **attributes)


def mapped(names, *rows, **attributes):
    columns = [*names, "out"]
    pairs = [tag("FieldColumnPair", field=name, column=name) for name in names]
    cells = [tag("row", *map(tag, columns, row)) for row in rows]
    return tag("MapValues", *pairs, tag("InlineTable", *cells), outputColumn="out", **attributes)


def norm(name, *points, **attributes):
    return tag("NormContinuous", *(tag("LinearNorm", orig=x, norm=y) for x, y in points), field=name, **attributes)


def of_derived(fields, expression, **options):
    """A model that predicts one derived field."""
    return pmml(
        fields, table(0, slope("d", 1)), derived=[*options.pop("derived", ()), derive("d", expression)], **options
    )


def general(fields, parameters, betas, factors=(), extra="", **attributes):
    """`parameters` holds each one's PPCells, and `betas` each class's estimates; the class "" is none."""
    covariates = {name for cells in parameters for name in cells if f'name="{name}"' not in "".join(factors)}
    design = [
        tag("PPCell", value=value, predictorName=name, parameterName=f"p{at}")
        for at, cells in enumerate(parameters)
        for name, value in cells.items()
    ]
    estimates = [
        tag("PCell", parameterName=f"p{at}", beta=beta, **({"targetCategory": label} if label else {}))
        for label, row in betas.items()
        for at, beta in enumerate(row)
        if beta is not None
    ]
    return pmml(
        fields,
        extra,
        tag("ParameterList", *(tag("Parameter", name=f"p{at}") for at in range(len(parameters)))),
        tag("FactorList", *factors),
        tag("CovariateList", *(tag("Predictor", name=name) for name in sorted(covariates))),
        tag("PPMatrix", *design),
        tag("ParamMatrix", *estimates),
        model="GeneralRegressionModel",
        **{"modelType": "generalizedLinear"} | attributes,
    )


def targets(*content, **attributes):
    return tag("Targets", tag("Target", *content, field="y", **attributes))


def logistic(eta):
    return 1 / (1 + exp(-eta))


class Case(NamedTuple):
    xml: str
    rows: dict
    expected: list | dict  # the predictions, or each class's probabilities


X, Z, G = field("x"), field("z"), text("g", "a", "b", "c")
FACTOR_G = tag("Predictor", name="g")
LINE = table(1, slope("x", 2))
LEVELS = table(1, level("g", "b", 2), level("g", "c", 4))
G_ROWS = {"g": ["a", "b", "c", "new", None]}
TENS = interval("closedClosed", 0, 10)
HELMERT = tag(
    "Predictor",
    tag("Categories", *(tag("Category", value=value) for value in "abc")),
    tag("Matrix", *(tag("Array", row, type="real", n=2) for row in ("2 0", "-1 1", "-1 -1")), nbRows=3, nbCols=2),
    name="g",
    contrastMatrixType="Helmert",
)
BANDS = (("low", "openOpen", None, 0), ("mid", "closedClosed", 0, 5), ("high", "openClosed", 5, 9))
BAND_ROWS = {"x": [-1.0, 0.0, 5.0, 5.5, 9.0, 9.5, None]}
PRIORS = targets(*(tag("TargetValue", value=label, priorProbability=p) for label, p in (("yes", 0.2), ("no", 0.8))))
YES_NO = classes("no", "yes")
BINARY = table(1, slope("x", 2), targetCategory="yes"), table(0, targetCategory="no")

CASES = {
    "an integer field drops its fraction": Case(
        pmml([X], table(0, slope("d", 1)), derived=[derive("d", apply("*", ref("x"), 1.5), "integer")]),
        {"x": [1.0, 3.0, -3.0]},
        [1, 4, -4],
    ),
    "an invalid result counts as missing": Case(
        of_derived([X], apply("ln", ref("x"), invalidValueTreatment="asMissing", defaultValue=5)),
        {"x": [-1.0, 1.0]},
        [5, 0],
    ),
    "powers and products": Case(
        pmml(
            [X, Z],
            table(1, slope("x", 3, exponent=2), tag("PredictorTerm", ref("x"), ref("z"), coefficient=2)),
        ),
        {"x": [3.0, None], "z": [4.0, 1.0]},
        [52, None],
    ),
    "similar names": Case(
        pmml([field("wt"), field("wt_sq"), field("my col")], table(1, slope("wt", 2), slope("wt_sq", 3))),
        {"wt": [2.0], "wt_sq": [4.0], "my col": [0.0]},
        [17],
    ),
    "listed levels": Case(pmml([G], LEVELS), G_ROWS, [1, 3, 5, None, 1]),
    "unlisted levels": Case(pmml([text("g")], LEVELS), G_ROWS, [1, 3, 5, 1, 1]),
    "invalid level as is": Case(
        pmml([text("g", *"abc", invalidValueTreatment="asIs")], LEVELS), G_ROWS, [1, 3, 5, 1, 1]
    ),
    "invalid level as missing": Case(
        pmml([text("g", *"abc", invalidValueTreatment="asMissing", missingValueReplacement="c")], LEVELS),
        G_ROWS,
        [1, 3, 5, 5, 5],
    ),
    "invalid level as a value": Case(
        pmml([text("g", *"abc", invalidValueTreatment="asValue", invalidValueReplacement="b")], LEVELS),
        G_ROWS,
        [1, 3, 5, 3, 1],
    ),
    "a level that means missing": Case(
        pmml([text("g", *"abc", tag("Value", value="?", property="missing"), missingValueReplacement="b")], LEVELS),
        {"g": ["?", "a", None]},
        [3, 1, 3],
    ),
    "awkward levels": Case(
        pmml([text("g")], table(0, *map(level, "gggggg", ["007", "7", "9:30", "O'B", "(other)", "é"], range(1, 7)))),
        {"g": ["007", "7", "9:30", "O'B", "(other)", "é", "7.0"]},
        [1, 2, 3, 4, 5, 6, 0],
    ),
    "integer and boolean levels": Case(
        pmml(
            [field("cyl", 4, 6, kind="integer"), field("flag", kind="boolean")],
            table(0, level("cyl", 6, 1), level("flag", "true", 10)),
        ),
        {"cyl": [4, 6, 5], "flag": [True, False, True]},
        [10, 1, None],
    ),
    "missing number": Case(pmml([field("x", missingValueReplacement=4)], LINE), {"x": [1.0, None]}, [3, 9]),
    "a number that means missing": Case(
        pmml([field("x", tag("Value", value=-999, property="missing"), missingValueReplacement=4)], LINE),
        {"x": [1.0, -999.0, None]},
        [3, 9, 9],
    ),
    "valid range": Case(pmml([field("x", TENS)], LINE), {"x": [0.0, 10.0, 10.5, -1.0]}, [1, 21, None, None]),
    "open range, replaced from outside it": Case(
        pmml([field("x", interval("openClosed", 0, 10), missingValueReplacement=-5)], LINE),
        {"x": [0.0, 10.0, -5.0, None]},
        [None, 21, None, -9],
    ),
    "range as is": Case(pmml([field("x", TENS, invalidValueTreatment="asIs")], LINE), {"x": [20.0]}, [41]),
    "range as missing": Case(
        pmml([field("x", TENS, invalidValueTreatment="asMissing", missingValueReplacement=4)], LINE),
        {"x": [1.0, 20.0, None]},
        [3, 9, 9],
    ),
    "capped outliers": Case(
        pmml([field("x", outliers="asExtremeValues", lowValue=0, highValue=5)], LINE),
        {"x": [-3.0, 2.0, 8.0, None]},
        [1, 5, 11, None],
    ),
    "outliers as missing": Case(
        pmml([field("x", outliers="asMissingValues", lowValue=0, highValue=5, missingValueReplacement=1)], LINE),
        {"x": [-3.0, 5.0, 8.0]},
        [3, 11, 3],
    ),
    "standardised": Case(of_derived([X], apply("/", apply("-", ref("x"), 10), 4)), {"x": [12.0, None]}, [0.5, None]),
    "broken line": Case(
        of_derived([X], norm("x", (0, 0), (2, 1), (3, 5), mapMissingTo=7)),
        {"x": [-2.0, 1.0, 2.5, 4.0, None]},
        [-1, 0.5, 3, 9, 7],
    ),
    "capped line": Case(
        of_derived([X], norm("x", (0, 0), (2, 1), outliers="asExtremeValues")), {"x": [-2.0, 1.0, 4.0]}, [0, 0.5, 1]
    ),
    "line with no outliers": Case(
        of_derived([X], norm("x", (0, 0), (2, 1), outliers="asMissingValues")), {"x": [1.0, 4.0]}, [0.5, None]
    ),
    "dummy": Case(of_derived([G], tag("NormDiscrete", field="g", value="b")), G_ROWS, [0, 1, 0, None, None]),
    "dummy times a number": Case(
        pmml(
            [G, X],
            table(0, tag("PredictorTerm", ref("d"), ref("x"), coefficient=2)),
            derived=[derive("d", tag("NormDiscrete", field="g", value="b", mapMissingTo=0.5))],
        ),
        {"g": ["a", "b", None], "x": [3.0, 3.0, 3.0]},
        [0, 6, 3],
    ),
    "bins as levels": Case(
        pmml(
            [X],
            table(1, level("d", "low", 1), level("d", "mid", 2), level("d", "high", 3), level("d", "none", 4)),
            derived=[derive("d", discretize("x", *BANDS, mapMissingTo="none"), "string")],
        ),
        BAND_ROWS,
        [2, 3, 3, 4, 4, 1, 5],
    ),
    "weights of evidence": Case(
        of_derived(
            [X],
            mapped(["band"], ("low", -1), ("mid", 0.5), ("high", 2)),
            derived=[derive("band", discretize("x", *BANDS), "string")],
        ),
        BAND_ROWS,
        [-1, 0.5, 0.5, 2, 2, None, None],
    ),
    "bins closed on the right": Case(
        of_derived([X], discretize("x", (1, "openClosed", 0, 5), (2, "openClosed", 5, 9), defaultValue=7)),
        BAND_ROWS,
        [7, 7, 1, 2, 2, 7, None],
    ),
    "effect coding by table": Case(
        of_derived([text("g")], mapped(["g"], ("a", 1), ("b", 0), ("c", -1))), G_ROWS, [1, 0, -1, None, None]
    ),
    "table with defaults": Case(
        of_derived([text("g")], mapped(["g"], ("a", 1), ("b", 2), defaultValue=8, mapMissingTo=9)),
        G_ROWS,
        [1, 2, 8, 8, 9],
    ),
    "table with a gap and a default": Case(
        of_derived(
            [text("g")],
            mapped(["group"], ("first", 1), ("rest", 3)),
            derived=[derive("group", mapped(["g"], ("a", "first"), ("b", "lost"), defaultValue="rest"), "string")],
        ),
        G_ROWS,
        [1, None, 3, 3, None],
    ),
    "table of two fields": Case(
        of_derived([G, text("h")], mapped(["g", "h"], ("a", "u", 1), ("b", "v", 2), defaultValue=8)),
        {"g": ["a", "b", "a", "new"], "h": ["u", "v", "v", "u"]},
        [1, 2, 8, None],
    ),
    "functions": Case(
        of_derived([X, Z], apply("sum", apply("ln", ref("x")), apply("pow", ref("z"), 2), apply("max", ref("x"), 5))),
        {"x": [2.0, 7.0], "z": [-3.0, 1.0]},
        [log(2) + 14, log(7) + 8],
    ),
    "imputed by function": Case(
        of_derived([X], apply("if", apply("isMissing", ref("x")), 4, apply("ln1p", ref("x")))),
        {"x": [1.0, None]},
        [log1p(1), 4],
    ),
    "a replaced value is not missing": Case(
        of_derived([field("x", missingValueReplacement=7)], discretize("x", (1, "openOpen", 5, 9), mapMissingTo=3)),
        {"x": [6.0, None]},
        [1, 1],
    ),
    **{
        f"{function} skips missing values": Case(
            of_derived([X, Z], apply(function, ref("x"), ref("z"))),
            {"x": [2.0, None, 2.0, None], "z": [-6.0, -6.0, None, None]},
            [both, -6, 2, None],
        )
        for function, both in (("min", -6), ("max", 2), ("sum", -4), ("product", -12), ("avg", -2))
    },
    "an invalid result is not missing": Case(
        of_derived([X], apply("max", apply("ln", ref("x")), 0.5)), {"x": [exp(2), None, -1.0]}, [2, 0.5, None]
    ),
    "scaled, then replaced": Case(
        of_derived([X], apply("/", apply("-", ref("x"), 10), 4, defaultValue=3)), {"x": [12.0, None]}, [0.5, 3]
    ),
    "mapMissingTo and defaultValue": Case(
        of_derived(
            [X, Z], apply("+", apply("abs", ref("x"), mapMissingTo=10), apply("exp", ref("z"), defaultValue=100))
        ),
        {"x": [-1.0, None], "z": [None, 0.0]},
        [101, 11],
    ),
    "condition on a level": Case(
        of_derived([text("g"), X], apply("if", apply("isIn", ref("g"), "a", "b"), ref("x"), -1)),
        {"g": ["a", "b", "new"], "x": [2.0, 3.0, 4.0]},
        [2, 3, -1],
    ),
    "labels from conditions": Case(
        pmml(
            [X, Z],
            table(0, level("d", "big", 1), level("d", "odd", 2), level("d", "plain", 3)),
            derived=[
                derive(
                    "d",
                    apply(
                        "if",
                        apply("greaterThan", ref("x"), 5),
                        "big",
                        apply("if", apply("lessThan", ref("z"), 0), "odd", "plain"),
                    ),
                    "string",
                )
            ],
        ),
        {"x": [6.0, 1.0, 1.0], "z": [-1.0, -1.0, 1.0]},
        [1, 2, 3],
    ),
    "edited text": Case(
        pmml(
            [G],
            table(0, level("d", "B!", 2)),
            derived=[derive("d", apply("concat", apply("uppercase", ref("g")), "!"), "string")],
        ),
        {"g": ["a", "b", "B"]},
        [0, 2, None],
    ),
    "defined function": Case(
        of_derived(
            [X],
            apply("square", apply("+", ref("x"), 1)),
            functions=[
                tag(
                    "DefineFunction",
                    tag("ParameterField", name="x", optype="continuous", dataType="double"),
                    apply("*", ref("x"), ref("x")),
                    name="square",
                    optype="continuous",
                    dataType="double",
                )
            ],
        ),
        {"x": [2.0]},
        [9],
    ),
    "rescaled": Case(pmml([X], targets(rescaleFactor=10, rescaleConstant=5), LINE), {"x": [1.0]}, [35]),
    "rescaled exponential": Case(
        pmml([X], targets(rescaleFactor=10), LINE, normalizationMethod="exp"), {"x": [1.0]}, [10 * exp(3)]
    ),
    "limited, rescaled and rounded": Case(
        pmml(
            [X, G],
            targets(min=-10, max=10.5, rescaleFactor=3.14, rescaleConstant=10, castInteger="round"),
            table(1, slope("x", 2), level("g", "b", 3)),
        ),
        {"x": [3.5, 2.0, 6.0, -9.0, 1.0, None], "g": ["a", "b", "c", "a", "new", "a"]},
        [35, 35, 43, -21, None, None],
    ),
    "limited exponential": Case(
        pmml([X], targets(max=100), LINE, normalizationMethod="exp"), {"x": [1.0, 5.0]}, [exp(3), 100]
    ),
    "rescaled probability": Case(
        pmml([X], targets(rescaleFactor=100), LINE, normalizationMethod="logit"), {"x": [0.5]}, [100 * logistic(2)]
    ),
    "default value": Case(
        pmml([X, Z], targets(tag("TargetValue", defaultValue=42)), table(1, slope("x", 2), slope("z", 1))),
        {"x": [1.0, None, 1.0], "z": [1.0, 1.0, None]},
        [4, 42, 42],
    ),
    "logit": Case(
        pmml([X], *BINARY, target=YES_NO, normalizationMethod="logit"),
        {"x": [0.5, None]},
        {"yes": [logistic(2), None]},
    ),
    "probit": Case(
        pmml([X], *BINARY, target=YES_NO, normalizationMethod="probit"), {"x": [0.0]}, {"yes": [0.8413447460685429]}
    ),
    "placeholder first": Case(
        pmml([X], *BINARY[::-1], target=YES_NO, normalizationMethod="cloglog"),
        {"x": [-1.0]},
        {"yes": [1 - exp(-exp(-1))]},
    ),
    "priors": Case(
        pmml(
            [X, text("g")],
            PRIORS,
            table(1, slope("x", 2), slope("d", 1), targetCategory="yes"),
            BINARY[1],
            derived=[derive("d", mapped(["g"], ("a", 1), ("b", -1)))],
            target=YES_NO,
            normalizationMethod="logit",
        ),
        {"x": [0.5, 0.5, None, 0.5, 0.5], "g": ["a", "b", "a", "new", None]},
        {"yes": [logistic(3), logistic(1), 0.2, 0.2, 0.2]},
    ),
    "softmax of two": Case(
        pmml(
            [X], BINARY[0], table(3, slope("x", -1), targetCategory="no"), target=YES_NO, normalizationMethod="softmax"
        ),
        {"x": [1.0]},
        {"yes": [0.7310585786300049]},
    ),
    "softmax": Case(
        pmml(
            [X],
            *(table(at, slope("x", -at), targetCategory=label) for at, label in enumerate("uvw")),
            target=classes(*"uvw"),
            normalizationMethod="softmax",
        ),
        {"x": [1 - log(2)]},
        {"u": [1 / 7], "v": [2 / 7], "w": [4 / 7]},
    ),
    "shares": Case(
        pmml(
            [X],
            *(table(at, slope("x", 1), targetCategory=label) for at, label in enumerate("uvw")),
            target=classes(*"uvw"),
            normalizationMethod="simplemax",
        ),
        {"x": [1.0]},
        {"u": [1 / 6], "v": [2 / 6], "w": [3 / 6]},
    ),
    "ordinal tables": Case(
        pmml(
            [X],
            *(table(at, slope("x", 2), targetCategory=label) for at, label in enumerate("uv")),
            table(0, targetCategory="w"),
            target=classes(*"uvw", optype="ordinal"),
            normalizationMethod="logit",
        ),
        {"x": [1.0]},
        {"u": [logistic(2)], "v": [logistic(3) - logistic(2)], "w": [logistic(-3)]},
    ),
    "general linear": Case(
        general(
            [G, X],
            [{}, {"g": "b"}, {"x": 2}, {"g": "c", "x": 1}],
            {"": [1, 2, 3, 4]},
            [FACTOR_G],
            modelType="generalLinear",
        ),
        G_ROWS | {"x": [2.0] * 5},
        [13, 15, 21, None, None],
    ),
    "contrast matrix": Case(
        general([text("g")], [{}, {"g": "a"}, {"g": "b"}], {"": [10, 1, 0.25]}, [HELMERT], modelType="generalLinear"),
        {"g": ["a", "b", "c"]},
        [12, 9.25, 8.75],
    ),
    "offset": Case(
        general(
            [X, field("exposure")],
            [{}, {"x": 1}],
            {"": [0, 1]},
            derived=[derive("log_exposure", apply("ln", ref("exposure")))],
            linkFunction="log",
            distribution="poisson",
            offsetVariable="log_exposure",
        ),
        {"x": [0.0, 1.0], "exposure": [10.0, 2.0]},
        [10, 2 * exp(1)],
    ),
    "offset column": Case(
        general([X, Z], [{}, {"x": 1}], {"": [1, 2]}, linkFunction="log", offsetVariable="z"),
        {"x": [1.0], "z": [0.5]},
        [exp(3.5)],
    ),
    "power link": Case(
        general([X], [{}, {"x": 1}], {"": [1, 2]}, linkFunction="power", linkParameter=-1, offsetValue=1),
        {"x": [1.0]},
        [0.25],
    ),
    "tweedie with power 0": Case(
        general(
            [X], [{"x": 1}], {"": [2]}, linkFunction="power", linkParameter=0, distribution="tweedie", distParameter=1.5
        ),
        {"x": [1.0]},
        [exp(2)],
    ),
    "binomial": Case(
        general([X], [{}, {"x": 1}], {"yes": [1, 2]}, target=YES_NO, linkFunction="loglog", distribution="binomial"),
        {"x": [0.0]},
        {"yes": [exp(-exp(-1))]},
    ),
    "reference class by name": Case(
        general([X], [{}, {"x": 1}], {"": [1, 2]}, target=YES_NO, linkFunction="logit", targetReferenceCategory="yes"),
        {"x": [0.0]},
        {"no": [logistic(1)]},
    ),
    "multinomial": Case(
        general(
            [X], [{}, {"x": 1}], {"u": [0, 1], "v": [0, 2]}, target=classes(*"uvw"), modelType="multinomialLogistic"
        ),
        {"x": [log(2)]},
        {"u": [2 / 7], "v": [4 / 7], "w": [1 / 7]},
    ),
    "ordinal": Case(
        general(
            [X],
            [{}, {"x": 1}],
            {"u": [-1], "v": [0.5], "": [None, 2]},
            target=classes(*"uvw", optype="ordinal"),
            modelType="ordinalMultinomial",
            cumulativeLink="probit",
            offsetValue=0.5,
        ),
        {"x": [0.25]},
        {"u": [0.5], "v": [NormalDist().cdf(1.5) - 0.5], "w": [NormalDist().cdf(-1.5)]},
    ),
}

#: The cases in which pypmml 1.5 departs from the specification, and so is no oracle.
PYPMML_DEPARTS = {
    "bins as levels": "rejects mapMissingTo as a level of the derived field",
    "bins closed on the right": "ignores defaultValue",
    "an invalid result is not missing": "takes the logarithm of a negative number for missing",
    "ordinal tables": "gives the last class another probability",
    "general linear": "scores a missing factor",
    "contrast matrix": "gives other values than the matrix does",
    "offset": "cannot take a derived field as the offset",
    "reference class by name": "gives no score",
    "ordinal": "gives the last class another probability",
}
