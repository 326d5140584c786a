"""The reference scorer: the plain definitions in numpy, sharing no arithmetic with the SQL side."""

from sqlgen.reference.design import design_matrix, factor_values, linear_predictor, term_values
from sqlgen.reference.evaluation import Evaluation, evaluate, is_null
from sqlgen.reference.links import apply_link, inverse_link
from sqlgen.reference.nulls import null_reasons
from sqlgen.reference.rows import Floats, Rows, Scores
from sqlgen.reference.scores import is_scored, score, score_rows, scores_of
from sqlgen.reference.stand_ins import StandIns

__all__ = [
    "Evaluation",
    "Floats",
    "Rows",
    "Scores",
    "StandIns",
    "apply_link",
    "design_matrix",
    "evaluate",
    "factor_values",
    "inverse_link",
    "is_null",
    "is_scored",
    "linear_predictor",
    "null_reasons",
    "score",
    "score_rows",
    "scores_of",
    "term_values",
]
