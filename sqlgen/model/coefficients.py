"""A model's coefficients as labelled rows, for a frame, a notebook or a page."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from sqlgen.model.levels import level_text
from sqlgen.model.responses import Softmax
from sqlgen.model.terms import INTERCEPT, Cell, Term, key_label
from sqlgen.views import Block, Table, figure

if TYPE_CHECKING:
    from sqlgen.model.glm import Model

_MOST_SHOWN = 60


class Coefficient(NamedTuple):
    model: str
    outcome: str  # the class, in a softmax
    term: str
    level: str  # the level, band or basis function of each of the term's axes
    estimate: float


def cell_label(term: Term, cell: Cell) -> str:
    return " : ".join(key_label(axis, key) or '""' for axis, key in zip(term.axes, cell, strict=True))


def outcomes(model: "Model") -> list[str]:
    """Whose each linear predictor is: a class in a softmax, and otherwise empty."""
    return list(map(level_text, model.response.classes)) if isinstance(model.response, Softmax) else [""]


def coefficients(models: Mapping[str, "Model"]) -> Iterator[Coefficient]:
    for name, model in models.items():
        for outcome, predictor in zip(outcomes(model), model.predictors, strict=True):
            if predictor.intercept is not None:
                yield Coefficient(name, outcome, INTERCEPT, "", predictor.intercept)
            for term in predictor.terms:
                for cell, value in term.coefficients.items():
                    yield Coefficient(name, outcome, term.label, cell_label(term, cell), value)


def _telling_columns(models: Mapping[str, "Model"]) -> list[str]:
    is_idle = {"model": len(models) == 1, "outcome": all(len(model.predictors) == 1 for model in models.values())}
    return [name for name in Coefficient._fields if not is_idle.get(name)]


def coefficient_frame(models: Mapping[str, "Model"]) -> Any:
    import pandas as pd

    return pd.DataFrame(coefficients(models), columns=Coefficient._fields)[_telling_columns(models)]


def coefficient_blocks(models: Mapping[str, "Model"]) -> list[Block]:
    columns, rows = _telling_columns(models), coefficients(models)
    shown = [
        [*(getattr(row, name) for name in columns[:-1]), figure(row.estimate, 6)] for row in islice(rows, _MOST_SHOWN)
    ]
    more = sum(1 for _ in rows)
    return [Table(columns, shown), *([f"And {more:,} more; to_frame() gives them all."] if more else [])]
