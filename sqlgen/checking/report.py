"""What a check found, gathered batch by batch."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sqlgen.errors import in_shell, option
from sqlgen.reference import Floats, is_null
from sqlgen.reference.rows import Mask
from sqlgen.views import counted

_WORST_ROWS = 3
_MOST_CAUSES = 10
_MOST_INPUTS = 8


class Difference(NamedTuple):
    error: float
    row: int  # counting from 1
    output: str
    sql_value: object
    other_value: object
    inputs: dict[str, Any]


class Sides(NamedTuple):
    """One output, row by row."""

    errors: Floats
    sql_values: Floats
    other_values: Floats
    scales: Floats  # infinite where rounding error decides the value


@dataclass
class Comparison:
    """The SQL's outputs against one other source of them."""

    against: str
    tolerance: float
    measure: str  # what the errors are a share of
    scored_rows: int = 0  # rows that both sides gave a value
    failed_rows: int = 0
    undecided_rows: int = 0  # rows in which rounding error could put some output either side of an edge
    worst: list[Difference] = field(default_factory=list)

    @property
    def largest_error(self) -> float:
        return self.worst[0].error if self.worst else 0.0

    @property
    def passed(self) -> bool:
        return self.scored_rows > 0 and not self.failed_rows

    def add(self, first_row: int, inputs: pa.Table, is_scored: Mask, outputs: dict[str, Sides]) -> None:
        names = list(outputs)
        errors = np.array([sides.errors for sides in outputs.values()])
        by_row = errors.max(axis=0)
        self.failed_rows += int((by_row > self.tolerance).sum())
        undecided = np.any([np.isinf(sides.scales) for sides in outputs.values()], axis=0)
        self.undecided_rows += int(undecided.sum())
        valued = [~is_null(s.sql_values) & ~is_null(s.other_values) for s in outputs.values()]
        self.scored_rows += int((np.any(valued, axis=0) & is_scored & ~undecided).sum())
        count = min(_WORST_ROWS, len(by_row))
        for at in np.argpartition(-by_row, count - 1)[:count].tolist():
            if by_row[at] > 0:
                name = names[errors[:, at].argmax()]
                ours, theirs = outputs[name].sql_values.item(at), outputs[name].other_values.item(at)
                shown = {column: inputs[column][at].as_py() for column in inputs.column_names[:_MOST_INPUTS]}
                self.worst.append(Difference(float(by_row[at]), first_row + at, name, ours, theirs, shown))
        self.worst = sorted(self.worst, key=lambda difference: (-difference.error, difference.row))[:_WORST_ROWS]

    def lines(self) -> Iterator[str]:
        verdict = f"{self.failed_rows:,} rows differ" if self.failed_rows else f"{self.scored_rows:,} scored rows agree"
        if not self.scored_rows and not self.failed_rows:
            verdict = "no row has a score, so nothing was compared"
        yield f"Against {self.against}: {verdict}"
        yield f"  largest error {self.largest_error:.2g}, tolerance {self.tolerance:g} ({self.measure})"
        if self.undecided_rows:
            yield f"  {counted(self.undecided_rows, 'row')} undecided: within rounding error of an edge or a tie"
        for error, row, output, ours, theirs, inputs in self.worst:
            values = ", ".join(f"{name}={_shown(value)}" for name, value in inputs.items())
            yield f"  row {row:,}: {output} {_shown(ours)} against {_shown(theirs)}, error {error:.2g}; {values}"


@dataclass(repr=False)
class Report:
    """The outcome of `check`. It is true if the check passed, and prints as the command does."""

    dialect: str
    engine: str  # what really ran the SQL
    is_native: bool
    source: str
    comparisons: list[Comparison]  # with the reference scorer, then with each expected column
    rows: int = 0
    null_causes: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)  # above all, how many rows each `missing` and `unseen` scored

    @property
    def passed(self) -> bool:
        return all(comparison.passed for comparison in self.comparisons)

    @property
    def largest_error(self) -> float:
        """Against the reference scorer, relative to the summed magnitudes of the terms."""
        return self.comparisons[0].largest_error

    @property
    def null_rows(self) -> int:
        return self.null_causes.total()

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        lines = [f"{'PASS' if self.passed else 'FAIL'}: {self.dialect} SQL, run on {self.engine}"]
        if not self.is_native:
            emit = "--emit" if in_shell.get() else "emit_check()"
            lines.append(f"That is not the warehouse's own engine. To check there, use {option('url')} or {emit}.")
        lines.append(f"{self.rows:,} rows {self.source}, of which {self.null_rows:,} scored NULL")
        lines += [f"  {count:,}: {cause}" for cause, count in self.null_causes.most_common(_MOST_CAUSES)]
        if len(self.null_causes) > _MOST_CAUSES:
            lines.append(f"  and {len(self.null_causes) - _MOST_CAUSES:,} other causes")
        lines += [*self.notes, *(line for comparison in self.comparisons for line in comparison.lines())]
        return "\n".join(lines)


def _shown(value: object) -> str:
    return "NULL" if value is None or value != value else repr(value)
