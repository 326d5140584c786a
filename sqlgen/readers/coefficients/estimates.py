"""What a table or a pasted text says, before its names are understood."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from sqlgen.errors import InputError
from sqlgen.model import Expr, Family, Level
from sqlgen.numerals import read_number, with_plain_minus

_INTERCEPT = re.compile(r"[(_]*(?:intercept|constant|const)[)_]*|_cons", re.IGNORECASE)
_LAST_DIGITS = re.compile(r"(?:[.,](\d*))?(?:[eE]([-+]?\d{1,3}))?\s*$")


class Estimate(NamedTuple):
    name: str
    value: float | None  # None if aliased, which R prints as NA
    level: str | None = None  # from a table that gives levels a column of their own
    outcome: str | None = None  # the class that it belongs to, in a multinomial model
    rounding: float = 0.0  # half a unit in the last printed place
    #: The factors that it multiplies, from a source that shows them: each an expression or (input, label).
    #: The name is then only for messages.
    parts: tuple[Expr | tuple[str, str], ...] | None = None
    error: float = 0.0  # the standard error, if it is printed

    @property
    def is_intercept(self) -> bool:
        return self.parts == () or (self.parts is None and is_intercept(self.name))

    @property
    def is_listed(self) -> bool:
        """Whether it is the row of a level, which the source names apart from its input."""
        return self.level is not None if self.parts is None else any(isinstance(part, tuple) for part in self.parts)


class Statistic(NamedTuple):
    """How well a fit met its training rows, as its printed output says."""

    name: str  # "deviance", "residual standard error", or "log-likelihood"
    printed: str
    outcome: str  # as an expression
    rows: int
    residual_df: int = 0
    weights: str | None = "1"  # as an expression; None if the output would not show any


@dataclass(frozen=True)
class Estimates:
    source: str
    rows: Sequence[Estimate]
    link: str | None = None
    #: The link that the wording suggests, such as "odds ratio". Unlike `link`, it gives way to the user's.
    usual_link: str | None = None
    family: Family | None = None
    #: The offsets that the source shows; None if it would not show one.
    offsets: tuple[str, ...] | None = None
    #: The bare names in the model's formula, if the source shows all of it.
    variables: frozenset[str] | None = None
    #: Each input's coding, as in `calls.CODINGS`, or "unknown".
    contrasts: Mapping[str, str] = field(default_factory=dict)
    #: Every label of an input, in the model's order.
    levels: Mapping[str, Sequence[str]] = field(default_factory=dict)
    #: None where the source does not say, as for the next.
    are_ratios: bool | None = None
    has_intercept: bool | None = None
    #: The heading of the values, which may hint at what they are.
    heading: str = ""
    #: It is a program's printed output, and not a table that someone made to be scored.
    is_printed: bool = False
    #: The outcome's classes: of two, the second is modelled.
    classes: tuple[Level, ...] = ()
    cutpoints: tuple[float, ...] = ()
    #: The mean and the scale that each row's term was standardised by.
    scaling: Sequence[tuple[float, float]] = ()
    #: No level is left out as the reference, so one that has no row has no score.
    lists_every_level: bool = False
    #: Such a level scores 0 instead.
    unseen_adds_zero: bool = False
    statistic: Statistic | None = None
    description: str = ""


@lru_cache(maxsize=1024)  # each of an input's levels has its name
def is_intercept(name: str) -> bool:
    return bool(_INTERCEPT.fullmatch(name.strip()))


def half_step(numeral: str) -> float:
    """Half a unit in the last place that is written."""
    if (places := numeral.partition(".")[2]).isdecimal():
        return float(f"5e-{len(places) + 1}")
    found = _LAST_DIGITS.search(with_plain_minus(numeral))
    assert found
    return float(f"5e{int(found[2] or 0) - len(found[1] or '') - 1}")


def printed_number(text: str) -> float | None:
    """Consoles never group thousands, so a comma is a decimal mark."""
    return read_number(text.replace(",", "."), ".")


def printed_estimate(name: str, text: str, error: str = "") -> Estimate:
    """An estimate, and perhaps its standard error, from matches of PRINTED_NUMBER."""
    if text == "NA":
        return Estimate(name, None)
    value = printed_number(text)
    if value is None or abs(value) == float("inf"):
        raise InputError(f"the coefficient of {name!r} is {text}. Refit the model, or correct it.")
    return Estimate(name, value, rounding=half_step(text), error=printed_number(error) or 0.0)
