"""Scoring every posterior draw, a block of rows at a time, so that memory does not grow with rows times draws."""

from collections.abc import Iterator

import numpy as np

from sqlgen.batching import batches
from sqlgen.model import Link, Model
from sqlgen.reference.design import design_matrix, factor_values, finite
from sqlgen.reference.links import inverse_link
from sqlgen.reference.rows import Floats, Rows

_DESIGN_CELLS = 2**21
_BLOCK_CELLS = 2**17  # small enough to stay in the processor's cache


def draw_matrix(model: Model) -> Floats:
    """A row for each parameter and a column for each draw."""
    zeros = np.zeros(len(next(iter(model.draws.values()))))
    return np.array([model.draws.get(name, zeros) for name in model.predictor.parameter_names])


def products(model: Model, rows: Rows, matrix: Floats) -> Iterator[tuple[slice, Floats]]:
    """The design matrix times `matrix`, in blocks, each with the rows that it covers."""
    for part in batches(range(rows.count), max(1, _DESIGN_CELLS // len(matrix))):
        frame = rows.table[part.start : part.stop] if model.inputs else {"row": np.array(part)}
        design, first = design_matrix(model.predictor, Rows(model.inputs, frame)), part.start
        for block in batches(design, max(1, _BLOCK_CELLS // max(1, matrix.shape[1]))):
            yield slice(first, first + len(block)), block @ matrix
            first += len(block)


def linear_predictor_blocks(model: Model, rows: Rows) -> Iterator[tuple[slice, Floats]]:
    """Each row's linear predictor under each draw."""
    for span, etas in products(model, rows, draw_matrix(model)):
        if model.offset is not None:
            etas += factor_values(model.offset, rows)[span, None]
        yield span, finite(etas)


def each_draw(model: Model, rows: Rows) -> Floats:
    """The linear predictors of the first row under every draw, then those of the second, and so on."""
    return np.concatenate([np.empty(0), *(etas.ravel() for _, etas in linear_predictor_blocks(model, rows))])


def summary(model: Model, link: Link, rows: Rows, level: float) -> Floats:
    """The posterior mean and the two bounds. All are NaN for a row that any draw cannot score."""
    result = np.empty((3, rows.count))
    for span, etas in linear_predictor_blocks(model, rows):
        predictions = inverse_link(link, etas)
        predictions.sort()  # NaN goes last. This is several times quicker than np.quantile's partition
        count = predictions.shape[1]
        scale = 2.0 ** count.bit_length()  # dividing by it is exact, and keeps the sum from overflowing
        result[0, span] = (predictions / scale).sum(axis=1) / (count / scale)
        for bound, (below, share) in enumerate(bound_places(count, level), 1):
            low, high = predictions[:, below], predictions[:, below + 1]
            result[bound, span] = low + share * (high - low)
    return np.where(np.isnan(result[0]), np.nan, result)


def bound_places(count: int, level: float) -> list[tuple[int, float]]:
    """For each bound, the sorted draw below it, and how far it lies towards the next."""
    places = [(count - 1) * share for share in ((1 - level) / 2, (1 + level) / 2)]
    return [(below := min(int(place), count - 2), place - below) for place in places]
