"""Choosing a few rows of a design matrix that keep its rank and are well conditioned.

Gaussian elimination with row pivoting picks, for each column in turn, the row that adds most to the volume that
the chosen rows span. That is a greedy D-optimal design, at the price of one LU factorisation.
"""

import math

import numpy as np
from scipy import linalg

from sqlgen.reference import Floats
from sqlgen.reference.rows import Positions

#: A column is dependent if, at unit length, it lies this close to the span of those before it.
DEPENDENT = 1e-9


def triangle_of(matrix: Floats) -> Floats:
    """The square R of a QR factorisation. A `matrix` that is stored by column is overwritten."""
    size = matrix.shape[1]
    triangle = np.zeros((size, size))
    if matrix.size:
        factored, _, _ = linalg.lapack.dgeqrt(min(32, *matrix.shape), matrix, overwrite_a=True)
        np.copyto(triangle[: len(matrix)], factored[:size], where=~np.tri(len(factored[:size]), size, -1, dtype=bool))
    return triangle


def weighted_triangle(design: Floats, values: Floats, weights: Floats) -> Floats:
    """The triangle of a weighted least-squares problem, with the `values` to be fitted as its last column."""
    problem = np.empty((len(design), design.shape[1] + 1), order="F")
    problem[:, :-1], problem[:, -1] = design, values
    problem *= weights[:, None]
    return triangle_of(problem)


def independent_columns(design: Floats, weights: Floats | None = None) -> Positions:
    """The columns that are no combination of earlier ones, as R's lm() keeps them. Their number is the rank."""
    used = np.flatnonzero(design.any(axis=0))
    scaled = np.ascontiguousarray(design.T[used]).T  # stored by column, so that it is factorised in place
    scaled *= 1.0 if weights is None else weights[:, None]
    scaled /= np.sqrt(np.einsum("ij,ij->j", scaled, scaled)) + 1e-300
    triangle = triangle_of(scaled)
    kept: list[int] = []
    for column in range(len(used)):
        # Each dependent column leaves one more row below the diagonal, which a reflection folds back into it.
        rest = triangle[len(kept) : column + 1, column:]
        length = float(np.linalg.norm(rest[:, 0]))
        if length <= DEPENDENT:
            continue
        kept.append(column)
        if len(rest) > 1:
            normal = rest[:, 0].copy()
            normal[0] += np.copysign(length, normal[0])
            rest -= np.outer(normal, normal @ rest * (2 / (normal @ normal)))
    return used[kept]


def select_rows(design: Floats, count: int = 0, weights: Floats | None = None) -> Positions:
    """`count` distinct rows, or as many as the rank if that is more. The first of them have the design's rank.

    The design must be finite. Each further run of as many rows as the rank is chosen likewise from those left.
    """
    rank = len(columns := independent_columns(design, weights))
    left = np.arange(len(design))
    runs = [left[:0]]
    wanted = min(max(count, rank), len(design))
    for _ in range(math.ceil(wanted / rank) if rank else 0):
        basis = design.T[np.ix_(columns, left)].T  # stored by column, so that it is factorised in place
        basis *= 1.0 if weights is None else weights[left, None]
        order = _pivot_order(basis)
        del basis
        runs.append(left[order[:rank]])
        left = left[order[rank:]]
    return np.concatenate(runs)[:wanted]


def _pivot_order(design: Floats) -> Positions:
    _, swaps, _ = linalg.lapack.dgetrf(design, overwrite_a=True)
    order = np.arange(len(design))
    for row, other in enumerate(swaps):
        order[[row, other]] = order[[other, row]]
    return order
