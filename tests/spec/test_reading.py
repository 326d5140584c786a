import json

import numpy as np
import pytest

import sqlgen
from sqlgen.spec import spec_text
from tests.support import EXAMPLES, run


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (path := tmp_path / "model.yaml").write_bytes(text.encode(encoding))
        return sqlgen.load(path)

    return load


def predict(model, **columns):
    return sqlgen.score(model, columns)["prediction"].tolist()


def test_unquoted_levels_stay_text(load):
    model = load("link: identity\ncoefficients:\n  g: {NO: 1, 007: 2, 1.0: 3, null: 4, NA: 5, 9:30: 6, true: 7}")
    assert predict(model, g=["NO", "007", "1.0", "null", "NA", "9:30", "true"]) == [1, 2, 3, 4, 5, 6, 7]


@pytest.mark.parametrize(
    ("levels", "kind"),
    [
        ("{4: 0, 6: 1}", "integer"),
        ("{'4': 0, '6': 1}", "text"),
        ("{04: 0, 6: 1}", "text"),
        ("{TRUE: 0, false: 1}", "boolean"),
        ("{0.5: 0, 1: 1}", "number"),
    ],
)
def test_levels_give_the_type(load, levels, kind):
    assert load(f"link: identity\ncoefficients:\n  g: {levels}").inputs["g"].type == kind


def test_numbers_are_read_as_people_type_them(load):
    model = load("Link: Identity\nintercept: 1e-5\ncoefficients: {a: 010, b: −2, c: .5, d: 0.30000000000000004}")
    assert model.predictor.parameters == [1e-5, 10, -2, 0.5, 0.30000000000000004]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings_and_line_ends(load, encoding):
    model = load("link: identity\r\ncoefficients:\r\n  city: {Zürich: –1, Genève: 2}\r\n", encoding)
    assert predict(model, city=["Zürich", "Genève"]) == [-1, 2]


def test_a_typographic_minus_is_not_taken_for_another_encoding(load):
    assert predict(load("link: identity\ncoefficients: {g: {é: −1}}"), g=["é"]) == [-1]


def test_a_spec_copied_with_its_code_fence(load):
    assert predict(load("```yaml\r\nlink: identity\r\ncoefficients: {x: 2}\r\n```\r\n"), x=[3]) == [6]


def test_a_level_in_curly_quotes_is_saved_so_that_it_loads(load):
    model = load("link: identity\ncoefficients: {g: {'“a”': 2}}")
    assert load(spec_text(model)) == model


def test_interactions_nest_in_the_order_of_their_factors(load):
    model = load("link: identity\ncoefficients:\n  a: {p: 0, q: 0}\n  b: {u: 0, v: 0}\n  b:x:a: {u: {q: 2}}")
    scores = predict(model, a=["q", "p", "q", "new"], b=["u", "u", "v", "v"], x=[3, 3, 3, 3])
    np.testing.assert_array_equal(scores, [6, 0, 0, np.nan])


def test_names_that_share_a_stem_and_a_product_without_main_effects(load):
    assert predict(load("link: identity\nintercept: 1\ncoefficients: {wt: 2, wt_sq: 3}"), wt=[2], wt_sq=[4]) == [17]
    assert predict(load("link: identity\nintercept: 1\ncoefficients:\n  a:b: 2"), a=[3], b=[4]) == [25]


def test_json_and_numpy_values(tmp_path):
    spec = {"link": "log", "intercept": 0, "offset": "log(exposure)"}
    (path := tmp_path / "rate.json").write_text(json.dumps(spec, indent="\t"))
    assert sqlgen.load(path).name == "rate"
    assert predict(sqlgen.load(path), exposure=[10]) == pytest.approx([10])
    model = sqlgen.load({"link": "identity", "coefficients": {"k": {np.int64(4): np.float32(0.5)}}})
    assert predict(model, k=[4]) == [0.5]


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
LOGIT = "link: logit\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("coefficients: {x: 1}", "link: missing"),
        ("link: logti\nintercept: 1", "Did you mean 'logit'"),
        (LOGIT + "coeficients: {x: 1}", "Did you mean 'coefficients'"),
        (LOGIT + "version: 3\nnew_key: 1", "Upgrade sqlgen"),
        (LOGIT + "Version: 3\nintercept: 1", "Upgrade sqlgen"),
        (LOGIT + "coefficients:\n  x: 1\n  x: 2", "line 4: 'x' is a duplicate"),
        (LOGIT + "coefficients:\n  a:b: 1\n  b:a: 2", "a:b and b:a are the same"),
        (LOGIT + "coefficients:\n  g: {a: 1, a: 2}", "'a' is a duplicate"),
        (LOGIT + "coefficients:\n  g: {1: 1, 01: 2}\ninputs: {g: {type: integer}}", "duplicate"),
        ('{"link": "logit", "coefficients": {"x": 1, "x": 2}}', "duplicate"),
        ('{"link": "logit", "coefficients": {"x": NaN}}', "coefficients.x: nan is not a finite"),
        (LOGIT + "coefficients: {x: .inf}", "coefficients.x: '.inf' is not a finite"),
        (LOGIT + "coefficients: {x: 1e999}", "not a finite"),
        (LOGIT + "coefficients:\n  x: 0,5", "with a point"),
        (LOGIT + "coefficients:\n  g: {a: 0,5, b: 1}", "with a point"),
        (LOGIT + "intercept:\ncoefficients: {x: 1}", "intercept: an empty value"),
        (LOGIT + "offset:\ncoefficients: {x: 1}", "offset: "),
        (LOGIT + "coefficients: {(Intercept): 1}", "Move it up"),
        (LOGIT + "coefficients:\n  a:b: {p: 1}", "factor(name)"),
        (LOGIT + "coefficients:\n  g: {north: 1}\n  g:x: {nroth: 1}", "Did you mean 'north'"),
        (LOGIT + "coefficients:\n  g: {a: 1}\n  g:x: 1", "uses it as a number"),
        (LOGIT + "coefficients: {age: 1}\ninputs: {aeg: {missing: 1}}", "Did you mean 'age'"),
        (LOGIT + "coefficients: {x: 1}\ninputs: {x: {missing: mean}}", "inputs.x.missing"),
        (LOGIT + "coefficients: {g: {a: 1}}\ninputs: {g: {unseen: b}}", "inputs.g.unseen"),
        (LOGIT + 'coefficients: {g: {"a\\0": 1}}', "NUL"),
        (LOGIT + "coefficients:\n  cut(x, [0, 1, 2]): [1]", "takes 2 coefficients"),
        (LOGIT + "classes: [a, b, c]\ncutpoints: [2, 1]\nintercept: 0", "rising"),
        (LOGIT + "intercept: !!python/object/apply:os.getpid []", "tag"),
        (LOGIT + "coefficients:\n\tx: 1", "line 3"),
        (LOGIT, "no coefficients"),
        ("", "0 YAML documents"),
        ("term,estimate\nx,1", "sqlgen import"),
        (BOMB, "limit"),
        (f"name: &a {'x' * 100_000}\nclasses: [{'*a,' * 5000}]", "limit"),
        ('{"a":' * 50_000, "limit of 40"),
        (json.dumps({"link": "log", "coefficients": dict.fromkeys(range(100_001))}), "more terms than the limit"),
        ("coefficients:\n" + "".join(f"  x{n}: 1\n" for n in range(100_001)) + "{never parsed", "more terms than"),
        (LOGIT + "coefficients:\n  g: {“a”: 1}", "line 3: “a” has curly quotes"),
        ("link:\N{NO-BREAK SPACE}logit\nintercept: 1", "no-break spaces"),
        ("a: " + "[" * 50 + "]" * 50, "limit"),
        ("a: " + "[" * 50_000, "nest"),
    ],
    ids=lambda value: value[-30:],
)
def test_bad_specs_exit_2_and_touch_no_output(tmp_path, text, message):
    (spec := tmp_path / "bad.yaml").write_text(text, encoding="utf-8")
    (output := tmp_path / "out.sql").write_text("before")
    result = run("sql", spec, "--dialect", "duckdb", "--table", "t", "-o", output)
    assert result.exit_code == 2
    assert "bad.yaml" in result.stderr and message in result.stderr
    assert output.read_text() == "before"


def test_show():
    text = run("show", EXAMPLES / "claims.yaml").stdout
    for line in (
        "prediction = exp(linear_predictor)",
        "+ 0.012 * vehicle_value",
        "[17, 25)",
        "unseen: counts as north",
    ):
        assert line in text
