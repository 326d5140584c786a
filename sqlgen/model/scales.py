"""The scale on which people read a model's coefficients."""

import math
from typing import NamedTuple

from sqlgen.model.glm import Model
from sqlgen.model.responses import Cumulative, Link, Mean, Softmax


class Scale(NamedTuple):
    name: str
    intercept: str
    is_ratio: bool

    def shown(self, coefficient: float) -> float:
        return math.exp(min(coefficient, 700)) if self.is_ratio else coefficient


def scale_of(model: Model | None) -> Scale:
    match model and model.response:
        case Mean(Link("log")):
            return Scale("relativity", "(base rate)", True)
        case Softmax() | Mean(Link("logit")) | Cumulative(Link("logit")):
            return Scale("odds ratio", "(base odds)", True)
    return Scale("coefficient", "(intercept)", False)
