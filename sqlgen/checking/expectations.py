"""Predictions from the system that fitted the model, which catch what the reference scorer cannot: a wrong spec."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from sqlgen.checking.execution import comparable
from sqlgen.checking.report import Comparison, Sides
from sqlgen.errors import InputError, did_you_mean, listing, option
from sqlgen.model import Input, Outputs, Spec, as_calculation
from sqlgen.reference import Floats, Rows
from sqlgen.reference.sensitivity import relative_errors
from sqlgen.tabular.frames import as_table

#: Another system sums in its own way and prints perhaps 15 digits.
RELATIVE_TOLERANCE = 1e-9
#: R holds a probability off 0 and 1, by up to 1e-13. RELATIVE_TOLERANCE of this scale covers that.
_SMALLEST_PROBABILITY_SCALE = 1e-3

#: COLUMN or OUTPUT=COLUMN, or a list of those; an array; or a mapping from outputs to columns or arrays.
Expect = Any


@dataclass(frozen=True)
class Expectation:
    output: str
    column: Input
    given: pa.Table | None  # the column, if it is not among the data
    tolerance: float | None  # absolute; relative if None
    smallest_scale: float

    def comparison(self) -> Comparison:
        against = f"column {self.column.name!r}" if self.given is None else f"the expected {self.output}"
        if self.tolerance is None:
            return Comparison(against, RELATIVE_TOLERANCE, f"relative; {option('tolerance')} suits rounded values")
        return Comparison(against, self.tolerance, "absolute")

    def sides(self, table: pa.Table, start: int, actual: Floats, scale: Floats) -> Sides:
        """For the rows of `table`, which begins at row `start` of the data."""
        source = table if self.given is None else self.given.slice(start, len(table))
        if len(source) < len(table):
            self.require_length(start + len(table))
        column = Rows({self.column.name: self.column}, source).column(self.column.name)
        theirs = comparable(column, actual) if actual.dtype == object else column.to_numpy()
        scale = np.fmax(scale, self.smallest_scale) if self.tolerance is None else np.where(np.isinf(scale), scale, 1)
        return Sides(relative_errors(actual, theirs, scale), actual, theirs, scale)

    def require_length(self, rows: int) -> None:
        if self.given is not None and len(self.given) != rows:
            amount = "more" if rows > len(self.given) else f"{rows:,}"
            raise InputError(
                f"expect= has {len(self.given):,} values, and the data has {amount} rows. Give one for each."
            )


def expectations_of(spec: Spec, outputs: Outputs, expect: Expect, tolerance: float | None) -> list[Expectation]:
    columns, models = outputs.columns(spec), as_calculation(spec).models
    found: dict[str, Expectation] = {}
    for name, source in _requests(spec, outputs, expect):
        if name not in columns:
            hint = did_you_mean(name, columns)
            raise InputError(f"{option('expect')}: {name!r} is not an output.{hint} They are {listing(columns)}.")
        if name in found:
            raise InputError(f"{option('expect')} names two columns for {name}. Write each as OUTPUT=COLUMN.")
        model = models.get(columns[name].value)
        smallest = _SMALLEST_PROBABILITY_SCALE if model and model.family.name in ("binomial", "multinomial") else 0.0
        given = None if isinstance(source, str) else as_table({"expect": source})
        column = Input(source if given is None else "expect", columns[name].type)
        found[name] = Expectation(name, column, given, tolerance, smallest)
    if found and outputs.per_draw:
        raise InputError(f"{option('expect')} names one value for each row, and {option('per_draw')} gives many.")
    require_tolerance(tolerance, bool(found))
    return list(found.values())


def require_tolerance(tolerance: float | None, has_expect: bool) -> None:
    if tolerance is not None and not has_expect:
        raise InputError(f"{option('tolerance')} applies to stored predictions. Name them with {option('expect')}.")
    if tolerance is not None and not 0 <= tolerance < math.inf:
        raise InputError(f"{option('tolerance', tolerance)} must be 0 or more, such as 0.00005 for four decimals.")


def _requests(spec: Spec, outputs: Outputs, expect: Expect) -> Iterator[tuple[str, Any]]:
    """Each output, with the name of its column or with its values."""
    expect = [expect] if isinstance(expect, str) else () if expect is None else expect
    if isinstance(expect, Mapping):
        yield from expect.items()
    elif isinstance(expect, list | tuple) and all(isinstance(request, str) for request in expect):
        for request in expect:
            output, _, column = request.partition("=")
            yield (output, column) if column and output in outputs.names(spec) else (outputs.main_name(spec), request)
    else:
        yield from _of_array(spec, outputs, np.asarray(expect))


def _of_array(spec: Spec, outputs: Outputs, values: Any) -> Iterator[tuple[str, Any]]:
    """What a fit's predict or predict_proba returns: numbers, classes, or a column for each class."""
    main, label = outputs.main_name(spec), outputs.prefix + "predicted_class"
    chances = [name for name, output in outputs.columns(spec).items() if output.part.startswith("probability_")]
    if values.ndim == 1 or values.shape[1:] == (1,):
        column = as_table({"expect": values.ravel()})[0]  # which sees that [0.5, None] holds numbers
        model, may_be_classes = as_calculation(spec).lone, not pa.types.is_floating(column.type)
        has_label = label in outputs.names(spec)
        if may_be_classes and not has_label and model and model.family.name == "binomial":
            raise InputError(
                "expect= holds classes, and the model gives a probability. Pass what predict_proba returns."
            )
        yield label if may_be_classes and has_label else main, column
    elif values.shape[1:] == (len(chances),):
        yield from zip(chances, values.T, strict=True)
    elif values.shape[1:] == (2,) and not chances:
        yield main, values[:, 1]
    else:
        raise InputError(
            f"expect= has the shape {values.shape}. Give a value for each row, or a column for each class."
        )
