"""A row that names its levels apart from their inputs, as a rating table's does. The levels may be bands."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from sqlgen.errors import InputError, listing, option
from sqlgen.model import MISSING, UNSEEN, Bands, Categorical
from sqlgen.model.factors import number_text
from sqlgen.numerals import NUMBER
from sqlgen.readers.coefficients.bands import bands_of, interval_of, is_range
from sqlgen.readers.coefficients.calls import call_end, fitted_syntax
from sqlgen.readers.coefficients.columns.heads import Head, head_of
from sqlgen.readers.coefficients.columns.names import NameReader, Part, Pick, require_short
from sqlgen.readers.coefficients.estimates import Estimate, Estimates
from sqlgen.readers.coefficients.levels import means_missing, means_unseen
from sqlgen.readers.coefficients.sample import Inputs
from sqlgen.readers.core.contract import Blank, ask

notes = logging.getLogger("sqlgen")

#: Among so many labels of bands, one is a range.
_FIRST_LABELS = 500

_Banding = tuple[Bands, Mapping[str, Sequence[int]]]  # with each label's keys


class _Level(NamedTuple):
    name: str
    label: str


class ListedReader:
    def __init__(self, names: NameReader, estimates: Estimates) -> None:
        self.names, self.inputs = names, names.inputs
        self._may_have_bands = not estimates.unseen_adds_zero
        self._keyed = {row.name for row in estimates.rows if row.level is not None}
        self._spellings: dict[str, str] = {}
        self._bands = cache(self._read_bands)
        self._input_name = cache(self._read_input_name)
        self._head = cache(self._read_head)
        #: The labels of each input in each term, since an interaction may have other bands than its main effect.
        self._labels: dict[tuple[str, frozenset[str]], dict[str, None]] = {}
        for row in estimates.rows:
            if row.is_listed:
                with suppress(InputError):  # it is raised again, with its place, when the row is read
                    levels = [part for part in self._split(row) if isinstance(part, _Level)]
                    for name, label in levels:
                        self._labels.setdefault((name, frozenset(dict(levels))), {})[label] = None

    def read(self, row: Estimate) -> tuple[Part, ...]:
        """The parts whose product the coefficient multiplies, for a row that has a level or `parts`."""
        if row.is_intercept:
            return ()
        parts = self._split(row)
        term = frozenset(part.name for part in parts if isinstance(part, _Level))
        return tuple(self._pick(part, term) if isinstance(part, _Level) else part for part in parts)

    def _split(self, row: Estimate) -> tuple[Part | _Level, ...]:
        """An interaction's levels are joined by colons, as its names are."""
        if row.parts is not None:
            return tuple(_Level(self._input_name(p[0]), p[1]) if isinstance(p, tuple) else p for p in row.parts)
        name, level = row.name, str(row.level)
        require_short(name)
        if ":" not in name or name in self.inputs or call_end(name) == len(name):
            return (_Level(self._input_name(name), level),)
        names = [piece.strip() for piece in name.split(":")]
        keyed = [piece for piece in names if piece in self._keyed] or names
        labels = [label.strip() for label in level.split(":")] if len(keyed) > 1 else [level]
        if len(labels) != len(keyed):
            raise InputError(f"the level {level!r} must have one part for each of {', '.join(keyed)}, joined by ':'.")
        levels = {n: _Level(self._input_name(n), label) for n, label in zip(keyed, labels, strict=True)}
        return tuple(part for n in names for part in ((levels[n],) if n in levels else self.names.read(n)))

    def _pick(self, level: _Level, term: frozenset[str]) -> Pick:
        name, label = level.name, str(level.label)  # a workbook's cell is a subclass, which no level may be
        head = self._head(name)
        if banded := self._may_have_bands and head.axis == Categorical(name) and self._bands(name, term):
            return Pick(Head(banded[0]), label, "listed", tuple(banded[1][label]))
        return Pick(head, label, "listed")

    def _read_bands(self, name: str, term: frozenset[str]) -> _Banding | None:
        own, alone = list(self._labels[name, term]), frozenset([name])
        main = self._bands(name, alone) if term != alone and (name, alone) in self._labels else None
        if main and main[1].keys() >= set(own):
            return main
        if main:  # what the main effect scores and the interaction's own bands leave out adds 0, as a level does
            rest = [*map(number_text, main[0].specials), *[MISSING] * main[0].missing]
            own += [label for label in rest if label not in own] + [UNSEEN] * (not any(map(means_unseen, own)))
        return _banding(name, own, self.inputs)

    def _read_input_name(self, name: str) -> str:
        """Two spellings of one column, such as `Age` and `age:`, are one input."""
        name = self.inputs.input_name(name if name in self.inputs else name.strip("`") or name)
        return self._spellings.setdefault(self.inputs.column(name) or name, name)

    def _read_head(self, name: str) -> Head:
        if name in self.inputs or call_end(name) != len(name):
            return Head(Categorical(name))
        if not isinstance(head := head_of(fitted_syntax(name)), Head):
            raise InputError("this term has no levels. Leave its level empty.")
        return head


def _banding(name: str, labels: Sequence[str], inputs: Inputs) -> _Banding | None:
    """None unless the labels are ranges and the input holds numbers."""
    known, closed = inputs.levels(name), inputs.options.closed.get(name)
    if (known and known.kind in ("text", "boolean")) or not any(map(is_range, labels[:_FIRST_LABELS])):
        return None
    if closed not in (None, "left", "right"):
        raise InputError(f"{option('closed', {name: closed})}: a band holds its left end or its right. Say which.")
    missing = {label for label in labels if means_missing(label) or label.strip().lower() in ("na", "nan")}
    other = set(filter(means_unseen, labels))
    ranges = [label for label in labels if label not in missing | other]
    odd = [label for label in ranges if not (is_range(label) or NUMBER.fullmatch(label.strip()))]
    if not (known or closed or any(map(interval_of, ranges))):
        if not odd:
            ask(
                f"The levels of {name!r}, such as {next(filter(is_range, ranges))!r}, may be text or bands of numbers.",
                {
                    "to show which": {"data": Blank("FILE")},
                    "if its column holds numbers": {"closed": {name: "left"}},
                    "if it holds these labels": {"levels": {name: list(labels)}},
                },
            )
        return None
    values = [float(value) for value in known.values] if known else ()
    found = bands_of(name, labels, values, closed=closed, missing=missing, other=other)
    if not found and odd and sum(map(is_range, ranges)) > 1:
        raise InputError(
            f"{name!r} has bands of a number, but the table does not say which values {listing(odd)} stands for. "
            "Write each such value in its place, or remove the row if no value has it."
        )
    if found:
        notes.info("%r is cut into the bands %s.", name, listing(map(found[0].label, range(found[0].size))))
    return found
