"""The output columns, by name."""

from typing import Unpack

import numpy as np

from sqlgen.model import Model, OutputOptions, Outputs, Spec
from sqlgen.model.outputs import NULL_REASON
from sqlgen.model.uses import special_codes
from sqlgen.reference.design import linear_predictor
from sqlgen.reference.evaluation import Evaluation, evaluate
from sqlgen.reference.nulls import null_reasons
from sqlgen.reference.rows import Mask, Rows, Scores
from sqlgen.tabular.frames import Frame


def score(spec: Spec, frame: Frame, **outputs: Unpack[OutputOptions]) -> Scores:
    """An array for each output. NULL is NaN among numbers, and None among labels."""
    return score_rows(spec, Rows(spec.inputs, frame), Outputs(**outputs))


def scores_of(evaluation: Evaluation) -> Scores:
    return {
        name: null_reasons(evaluation) if output == NULL_REASON else evaluation.parts[output.value][output.part]
        for name, output in evaluation.outputs.columns(evaluation.calculation).items()
    }


def score_rows(spec: Spec, rows: Rows, outputs: Outputs) -> Scores:
    return scores_of(evaluate(spec, rows, outputs))


def is_scored(spec: Spec, rows: Rows) -> Mask:
    """Whether each row gets a score, and not NULL. A lone model needs only its linear predictors."""
    if not isinstance(spec, Model):
        return ~evaluate(spec, rows, Outputs()).lacks_output
    masks = [np.isfinite(linear_predictor(predictor, rows, spec.offset)) for predictor in spec.predictors]
    masks += [~rows.is_invalid(n, special_codes(spec.factors, n)) for n, source in spec.inputs.items() if source.valid]
    return np.asarray(np.all(masks, axis=0))
