"""The model that every reader produces and every back end consumes. Nothing here imports numpy."""

from sqlgen.model.calculation import Calculation, Output, Spec, as_calculation, one_model
from sqlgen.model.expressions import Call, Column, Const, Expr, IsIn, IsMissing, call
from sqlgen.model.factors import (
    Bands,
    Basis,
    BSpline,
    Categorical,
    Factor,
    Keyed,
    NaturalSpline,
    Polynomial,
    input_names,
    walk,
)
from sqlgen.model.glm import Covariance, Model, Vector
from sqlgen.model.inputs import Input
from sqlgen.model.levels import MISSING, UNSEEN, ColumnType, Level, level_of, level_text, type_of_levels
from sqlgen.model.names import Names, unique_name
from sqlgen.model.notation import name_text, short_label, text_of
from sqlgen.model.outputs import OutputOptions, Outputs
from sqlgen.model.parsing import parse_expression, parse_factor, parse_term
from sqlgen.model.responses import Cumulative, Family, Link, Mean, Response, Softmax
from sqlgen.model.rewriting import expanded, substituted
from sqlgen.model.terms import INTERCEPT, Cell, Predictor, Term, axis_keys, key_label
from sqlgen.model.values import Choice, Formula, Scored, Value

__all__ = [
    "INTERCEPT",
    "MISSING",
    "UNSEEN",
    "BSpline",
    "Bands",
    "Basis",
    "Calculation",
    "Call",
    "Categorical",
    "Cell",
    "Choice",
    "Column",
    "ColumnType",
    "Const",
    "Covariance",
    "Cumulative",
    "Expr",
    "Factor",
    "Family",
    "Formula",
    "Input",
    "IsIn",
    "IsMissing",
    "Keyed",
    "Level",
    "Link",
    "Mean",
    "Model",
    "Names",
    "NaturalSpline",
    "Output",
    "OutputOptions",
    "Outputs",
    "Polynomial",
    "Predictor",
    "Response",
    "Scored",
    "Softmax",
    "Spec",
    "Term",
    "Value",
    "Vector",
    "as_calculation",
    "axis_keys",
    "call",
    "expanded",
    "input_names",
    "key_label",
    "level_of",
    "level_text",
    "name_text",
    "one_model",
    "parse_expression",
    "parse_factor",
    "parse_term",
    "short_label",
    "substituted",
    "text_of",
    "type_of_levels",
    "unique_name",
    "walk",
]
