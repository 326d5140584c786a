"""A Gaussian copula: rows with a sample's marginal distributions and correlations.

Each column is a rising function of a latent normal. Levels have no order of their own, so they get the one that
shows most of their association with the other columns (reciprocal averaging). Each pair's latent correlation r is
the one that reproduces the sample's rank correlation, ties and all. It comes from Mehler's formula:
cov(f(Z1), g(Z2)) is the sum of a[k] b[k] r^k, over the Hermite coefficients a of f and b of g.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array
from scipy.special import ndtr, ndtri

from sqlgen.reference import Floats
from sqlgen.reference.rows import Positions

#: Numbers that repeat and have at most this many values may be codes, so no value between them is made up.
MAX_CODES = 40

_CORRELATION_ROWS = 50_000
_HERMITE_TERMS = 60
_SWEEPS = 8


def is_numeric(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))


def looks_coded(distinct: int, count: int) -> bool:
    return distinct <= min(MAX_CODES, count / 2)


@dataclass(frozen=True)
class Marginal:
    """A column's distinct values in their latent order, and how often each occurs."""

    values: pa.Array
    counts: Positions
    is_continuous: bool
    null_share: float
    specials: Sequence[float] = ()  # codes among the numbers, next to which no value is made up

    @cached_property
    def is_whole(self) -> bool:
        return pa.types.is_floating(self.values.type) and not np.any(self.values.to_numpy() % 1)

    def quantiles(self, shares: Floats) -> pa.Array:
        ends = np.cumsum(self.counts)
        if not self.is_continuous:
            return self.values.take(np.searchsorted(ends[:-1], shares * ends[-1], side="right"))
        # Interpolating between the first and last rank of each value keeps a heap, such as one at zero.
        ranks = np.column_stack([ends - self.counts, ends - 1]).ravel()
        numbers = np.interp(shares * (ends[-1] - 1), ranks, np.repeat(self.values.to_numpy(), 2))
        if self.specials:
            values = self.values.to_numpy()
            below = values[np.searchsorted(values, numbers, "right") - 1]
            above = values[np.searchsorted(values, numbers)]
            numbers = np.where(np.isin([below, above], self.specials).any(axis=0), below, numbers)
        return self.typed(numbers)

    def typed(self, numbers: Floats) -> pa.Array:
        kind = self.values.type
        return pa.array(np.rint(numbers) if pa.types.is_integer(kind) else numbers).cast(kind)


@dataclass(frozen=True)
class Copula:
    marginals: dict[str, Marginal]
    root: Floats  # times its transpose, the latent correlation matrix

    @classmethod
    def fit(
        cls, sample: pa.Table, categorical: Collection[str] = (), specials: Mapping[str, Sequence[float]] | None = None
    ) -> "Copula":
        """Each column needs a value. Numeric columns named in `categorical` are treated as levels."""
        coded = {name: marginal_of(sample[name], name in categorical) for name in sample.column_names}
        marginals = {name: replace(m, specials=(specials or {}).get(name, ())) for name, (m, _) in coded.items()}
        chosen = np.random.default_rng(0).permutation(len(sample))[:_CORRELATION_ROWS]
        codes = {name: positions[chosen] for name, (_, positions) in coded.items()}
        scores = np.column_stack([_scores(marginals[name], codes[name]) for name in codes])
        for _ in range(_SWEEPS if len(codes) > 1 else 0):
            for column, (name, marginal) in enumerate(marginals.items()):
                if name in categorical or not is_numeric(marginal.values.type):
                    marginals[name], codes[name] = _reordered(marginal, codes[name], scores, column)
                    scores[:, column] = _scores(marginals[name], codes[name])
        known = np.column_stack([positions >= 0 for positions in codes.values()]).astype(float)
        covariance = scores.T @ scores / np.maximum(known.T @ known, 1)
        hermite = np.column_stack([_hermite_coefficients(marginal.counts) for marginal in marginals.values()])
        return cls(marginals, _root(_latent_correlation(covariance, hermite)))

    def draw(self, count: int, rng: np.random.Generator, *, nulls: bool = True) -> pa.Table:
        shares = ndtr(self.root @ rng.standard_normal((len(self.root), count)))
        columns = {}
        for (name, marginal), share in zip(self.marginals.items(), shares, strict=True):
            columns[name] = marginal.quantiles(share)
            if marginal.is_whole:  # a spec reads an age as any number, but 43.27 is no realistic one
                columns[name] = pc.round(columns[name])
            if nulls and marginal.null_share:
                columns[name] = pc.if_else(rng.random(count) < marginal.null_share, None, columns[name])
        return pa.table(columns)


def marginal_of(column: pa.ChunkedArray, is_categorical: bool = False) -> tuple[Marginal, Positions]:
    """The marginal, and where each row is among its values: -1 for NULL."""
    present = column.drop_null()
    values = (present.filter(pc.is_finite(present)) if pa.types.is_floating(column.type) else present).unique().sort()
    codes = np.asarray(pc.index_in(column, values).fill_null(-1), dtype=np.intp)
    counts = np.bincount(codes[codes >= 0], minlength=len(values))
    is_continuous = is_numeric(column.type) and not is_categorical and not looks_coded(len(values), len(present))
    return Marginal(values, counts, is_continuous, float(np.mean(codes < 0))), codes


def _midranks(counts: Positions) -> Floats:
    """Of each value, as a share from -1/2 to 1/2."""
    return np.asarray((np.cumsum(counts) - counts / 2) / counts.sum() - 0.5)


def _scores(marginal: Marginal, codes: Positions) -> Floats:
    return np.asarray(np.r_[_midranks(marginal.counts), 0.0][codes])


def _reordered(marginal: Marginal, codes: Positions, scores: Floats, own: int) -> tuple[Marginal, Positions]:
    """Order the levels along the direction in which their means of the other columns' scores differ most."""
    present = np.flatnonzero(codes >= 0)
    members = csr_array((np.ones(len(present)), (codes[present], present)), (len(marginal.values), len(codes)))
    rows = np.maximum(members.sum(axis=1), 1)[:, None]
    means = np.delete(members @ scores, own, axis=1) / rows
    direction = np.linalg.svd(means * np.sqrt(rows), full_matrices=False).Vh[0]
    direction *= np.sign(direction[np.abs(direction).argmax()])  # either sign serves, but a seed must give one result
    order = np.argsort(means @ direction, kind="stable")
    ordered = Marginal(marginal.values.take(order), marginal.counts[order], False, marginal.null_share)
    return ordered, np.r_[np.argsort(order), -1][codes]


def _hermite_coefficients(counts: Positions) -> Floats:
    """Of the midrank as a step function of the latent normal, on the orthonormal polynomials of degree 1 upwards."""
    thresholds = ndtri(np.cumsum(counts)[:-1] / counts.sum())
    density = np.exp(-(thresholds**2) / 2) / np.sqrt(2 * np.pi)
    previous, current = np.zeros_like(thresholds), np.diff(_midranks(counts)) * density
    coefficients = np.empty(_HERMITE_TERMS)
    for k in range(_HERMITE_TERMS):
        coefficients[k] = current.sum() / np.sqrt(k + 1)
        previous, current = current, (thresholds * current - np.sqrt(k) * previous) / np.sqrt(k + 1)
    return coefficients


def _latent_correlation(covariance: Floats, hermite: Floats) -> Floats:
    """Bisection for every pair at once. A constant column, which has no scores, is left uncorrelated."""
    correlation = np.zeros_like(covariance)
    for step in 0.5 ** np.arange(1, 16):
        implied = np.zeros_like(covariance)
        for coefficients in hermite[::-1]:
            implied = (implied + np.outer(coefficients, coefficients)) * correlation
        correlation += step * np.sign(covariance - implied)
    np.fill_diagonal(correlation, 1.0)
    return correlation


def _root(correlation: Floats) -> Floats:
    """Correlations found pair by pair need not be consistent; negative eigenvalues are taken as zero."""
    eigenvalues, vectors = np.linalg.eigh(correlation)
    root = (vectors * np.sqrt(np.maximum(eigenvalues, 0))) @ vectors.T
    return np.asarray(root / np.linalg.norm(root, axis=1, keepdims=True))
