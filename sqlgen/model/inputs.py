"""Inputs: the raw columns that a model reads, and what it does with NULLs and new levels."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NoReturn

from sqlgen.errors import InputError, did_you_mean, listing
from sqlgen.model.factors import number_text
from sqlgen.model.levels import PYTHON_TYPES, ColumnType, Level, date_text, level_text

MAX_LEVELS = 1_000_000


def require_plain_text(text: str, place: str) -> None:
    """Refuse what no warehouse can store: a NUL, or half of a surrogate pair."""
    if "\0" in text or text.encode(errors="replace").decode() != text:
        raise InputError(f"{place} holds a NUL or broken character, which SQL cannot carry. Remove it.")


@dataclass(frozen=True)
class Input:
    """One input. Levels and policies hold plain Python values of the input's type.

    `missing` and `unseen` are the values that stand in for NULL and for a level that is not listed. A model
    trained with a category of its own for either has a text level, such as "(missing)", that the policy names.
    Only a policy reaches such a level, so it may be text whatever the input's type.
    """

    name: str
    type: ColumnType = "number"
    column: str = ""  # the name, unless given
    levels: tuple[Level, ...] = ()
    range: tuple[float, float] | None = None  # where synthetic rows lie; scoring ignores it
    missing: Level | None = None
    unseen: Level | None = None
    label: str = ""  # how reasons and reports name it
    valid: tuple[float, float] | None = None  # outside this, whatever reads the input is NULL
    confirmed: tuple[float, float] | None = None  # where a recovered model was seen to agree; scoring ignores it

    def __post_init__(self) -> None:
        object.__setattr__(self, "column", self.column or self.name)
        if not self.name:
            raise InputError("an input has an empty name. Give it the name of its column.")
        texts = [self.name, self.column, self.label, *(v for v in (*self.levels, self.missing) if isinstance(v, str))]
        require_plain_text("".join(texts), f"inputs.{self.name!r}")
        self._check_levels()
        self._check_policies()
        self._check_spans()

    @cached_property
    def positions(self) -> dict[Level, int]:
        return {level: position for position, level in enumerate(self.levels)}

    @cached_property
    def data_levels(self) -> tuple[Level, ...]:
        """The levels that the column itself can hold."""
        return tuple(level for level in self.levels if type(level) is PYTHON_TYPES[self.type])

    def is_value(self, value: Level) -> bool:
        if type(value) is not PYTHON_TYPES[self.type]:
            return False
        return isinstance(value, str) or (abs(value) < 2**63 if self.type == "integer" else math.isfinite(value))

    def value_text(self, value: Level) -> str:
        if isinstance(value, float):
            return date_text(value) if self.type == "date" else number_text(value)
        return level_text(value)

    def span_text(self, span: tuple[float, float]) -> str:
        return f"[{self.value_text(float(span[0]))}, {self.value_text(float(span[1]))}]"

    def _check_spans(self) -> None:
        for key, span in (("range", self.range), ("valid", self.valid), ("confirmed", self.confirmed)):
            if span and not (span[0] <= span[1] and (any if key == "valid" else all)(map(math.isfinite, span))):
                kind = "" if key == "valid" else "finite "
                self._refuse(key, f"{list(span)} must be two {kind}numbers, the lower first.")
            if span and self.type in ("text", "boolean"):
                self._refuse(key, f"a {self.type} input has no range. Remove it.")

    def _check_levels(self) -> None:
        if self.levels and self.type == "date":
            self._refuse("levels", "a date has none. Band it with cut(), or take its year(), month() or weekday().")
        if len(self.levels) > MAX_LEVELS:
            self._refuse("levels", f"{len(self.levels):,} levels are more than the limit of {MAX_LEVELS:,}.")
        if len(self.positions) < len(self.levels):
            ((repeated, _),) = Counter(self.levels).most_common(1)
            self._refuse("levels", f"{repeated!r} is listed twice. Keep one.")
        if self.type == "text" and set(map(type, self.levels)) == {str}:
            return  # the usual case, of which there may be a million
        for level in self.levels:
            if not self.is_value(level) and not (type(level) is str and level in (self.missing, self.unseen)):
                self._refuse("levels", f"{level!r} is not of type {self.type}. Correct it, or the `type`.")
        if self.levels and not self.data_levels:
            self._refuse("levels", f"none is of type {self.type}. Correct the `type`.")

    def _check_policies(self) -> None:
        if self.unseen is not None and not self.levels:
            self._refuse("unseen", "this input has no levels. Remove `unseen`, or list its `levels`.")
        for policy, value in (("missing", self.missing), ("unseen", self.unseen)):
            if value is not None and self.levels and value not in self.positions:
                hint = did_you_mean(level_text(value), map(level_text, self.levels))
                self._refuse(policy, f"{value!r} must be one of the levels {listing(self.levels)}.{hint}")
            if value is not None and not self.levels and not self.is_value(value):
                self._refuse(policy, f"{value!r} must be the {self.type} that stands in for NULL.")

    def _refuse(self, key: str, problem: str) -> NoReturn:
        raise InputError(f"inputs.{self.name}.{key}: {problem}")


class ReadsColumns:
    """What a model and a calculation have alike."""

    inputs: Mapping[str, Input]

    @property
    def column_types(self) -> dict[str, ColumnType]:
        return {source.column: source.type for source in self.inputs.values()}
