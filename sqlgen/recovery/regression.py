"""Weighted least squares, kept as the triangle of a QR factorisation so that subsets are refitted without the rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from sqlgen.recovery.precision import Target
from sqlgen.reference import Floats
from sqlgen.reference.rows import Mask, Positions
from sqlgen.synthetic.selection import DEPENDENT, independent_columns, select_rows, triangle_of, weighted_triangle

#: A fit with fewer rows to spare could match anything.
FEWEST_SPARE_ROWS = 3


@dataclass(frozen=True)
class Fit:
    """A column that depends on earlier ones is aliased: it is not `kept`, and its coefficient is 0."""

    triangle: Floats  # of the weighted design, with the target as its last column
    count: int  # of rows with any weight

    @classmethod
    def of(cls, design: Floats, target: Target, rows: Mask | slice = slice(None)) -> "Fit":
        weights = target.weights[rows]
        return cls(weighted_triangle(design[rows], target.values[rows], weights), int(np.count_nonzero(weights)))

    @classmethod
    def of_design(cls, design: Floats) -> "Fit":
        """Unweighted, to zeros. It shows which columns depend on others."""
        return cls.of(design, Target(np.zeros(len(design)), np.ones(len(design))))

    def joined(self, other: "Fit") -> "Fit":
        """The fit to the rows of both."""
        return Fit(triangle_of(np.vstack([self.triangle, other.triangle])), self.count + other.count)

    def subset(self, columns: Positions) -> "Fit":
        return Fit(triangle_of(self.triangle[:, np.r_[columns, -1]]), self.count)

    @cached_property
    def kept(self) -> Positions:
        return independent_columns(self.triangle[:, :-1])

    @property
    def aliased(self) -> Positions:
        return np.setdiff1d(np.arange(len(self.triangle) - 1), self.kept)

    @property
    def spare_rows(self) -> int:
        return self.count - len(self.kept)

    @cached_property
    def _reduced(self) -> Floats:
        return self.subset(self.kept).triangle if len(self.aliased) else self.triangle

    @property
    def squares(self) -> float:
        """The residual sum of squares."""
        return float(self._reduced[-1, -1] ** 2)

    @cached_property
    def coefficients(self) -> Floats:
        values = np.zeros(len(self.triangle) - 1)
        values[self.kept] = linalg.solve_triangular(self._reduced[:-1, :-1], self._reduced[:-1, -1], check_finite=False)
        return values

    @cached_property
    def root(self) -> Floats:
        """Times its transpose, the covariance of the coefficients if weighted errors have variance 1."""
        root = np.zeros((len(self.triangle) - 1, len(self.kept)))
        root[self.kept] = linalg.solve_triangular(self._reduced[:-1, :-1], np.eye(len(self.kept)), check_finite=False)
        return root

    @property
    def dependencies(self) -> Floats:
        """Each aliased column as a combination of the kept ones."""
        return np.asarray(self.root @ (self.triangle[:, :-1] @ self.root).T @ self.triangle[:, self.aliased])

    def variance_factors(self, design: Floats) -> Floats:
        """Of the fitted value of each row."""
        coordinates = design @ self.root
        return np.asarray(np.einsum("ij,ij->i", coordinates, coordinates))

    def residuals(self, design: Floats, target: Target) -> Floats:
        """Each times its weight."""
        return np.asarray((target.values - design @ self.coefficients) * target.weights)

    def lone_rows(self, design: Floats, target: Target) -> Mask:
        """Those of leverage 1. Each has a coefficient to itself, and would be matched whatever its answer was."""
        return np.asarray(self.variance_factors(design) * target.weights**2 > 1 - 1e-8)

    def explained_by(self, columns: Positions) -> tuple[float, int]:
        """How far `squares` would rise without these columns, and how many of them are kept."""
        kept = np.intersect1d(columns, self.kept)
        if not len(kept):
            return 0.0, 0
        whitened = linalg.solve_triangular(triangle_of(self.root[kept].T), self.coefficients[kept], trans="T")
        return float(whitened @ whitened), len(kept)


def with_full_rank(design: Floats, chosen: Mask) -> Mask:
    """The chosen rows, and as few others as will give them the rank of the whole design."""
    fit = Fit.of_design(design[chosen])
    if not len(fit.aliased) or chosen.all():
        return chosen
    # What the other rows hold in each aliased column, beyond the combination of kept columns that it is so far.
    beyond = design[:, fit.aliased] - design @ fit.dependencies
    beyond[chosen] = 0
    beyond[np.abs(beyond) <= 1e3 * DEPENDENT * np.abs(design[:, fit.aliased]).max(axis=0)] = 0
    completed = chosen.copy()
    completed[select_rows(beyond)] = True
    return completed
