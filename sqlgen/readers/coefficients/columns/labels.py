"""What the labels of one factor's coefficients stand for: a level, a numbered contrast, NULL, or all the rest."""

import logging
import re
from collections.abc import Sequence
from typing import NamedTuple

from sqlgen.errors import InputError, listing, option
from sqlgen.model import MISSING, Bands, Categorical, ColumnType, Level, level_of, short_label
from sqlgen.readers.coefficients.bands import band_named
from sqlgen.readers.coefficients.columns.names import DEGREES, Pick
from sqlgen.readers.coefficients.columns.spellings import respelt
from sqlgen.readers.coefficients.estimates import Estimates
from sqlgen.readers.coefficients.levels import is_policy_label, means_missing, means_unseen
from sqlgen.readers.coefficients.sample import Inputs
from sqlgen.readers.core.contract import Blank, allow_for, ask
from sqlgen.readers.core.levels import type_of_labels
from sqlgen.readers.core.sample import KnownLevels

notes = logging.getLogger("sqlgen")

_PATSY_MARKS = {"T.": "treatment", "S.": "sum", "H.": "helmert"}


class Use(NamedTuple):
    """A pick in one coefficient's name."""

    pick: Pick
    row: int
    is_main_effect: bool
    has_margin: bool  # the model has the same term without this factor, so R gives the factor contrasts here
    is_zero: bool


class Contrast(NamedTuple):
    """What a label means. `key` is a level's label, or counts from 1 for "poly" and the numbered codings."""

    coding: str  # "dummy" where every level has a column, "constant", or a value of CODINGS
    key: str | int


class LabelledFactor:
    """A factor's `contrasts`, one for each use, and the level that each label names."""

    def __init__(self, uses: Sequence[Use], inputs: Inputs, coding: str | None, estimates: Estimates) -> None:
        self.uses = uses
        self.head = head = uses[0].pick.head
        self.name = short_label(head.axis)
        self.options = inputs.options
        self.coding = head.coding or coding
        self.unseen_adds_zero, self.lists_every_level = estimates.unseen_adds_zero, estimates.lists_every_level
        self.is_listed = uses[0].pick.style == "listed"
        self.known = self._known_levels(inputs)
        self.contrasts = [self._contrast(use) for use in uses]
        labels = list(dict.fromkeys(contrast.key for contrast in self.contrasts if isinstance(contrast.key, str)))
        self.missing, self.unseen = self._policy_labels(labels, estimates)
        self.kind = self.known.kind if self.known else self._implied_kind(labels)
        self.level_by_label = {label: self._level(label) for label in labels}
        self._require_coding_used()
        self._ask_about_coding()
        self._ask_about_lists(labels)
        self._respell()
        self._require_sampled()

    def _known_levels(self, inputs: Inputs) -> KnownLevels | None:
        if isinstance(self.head.axis, Bands):
            return KnownLevels("integer", tuple(range(self.head.axis.size)))
        inputs.require(self.name)
        if self.head.labels:
            return inputs.as_stated(self.name, list(self.head.labels))
        truths = all(re.fullmatch(r"(?:T\.)?(?:TRUE|True|FALSE|False)", use.pick.label) for use in self.uses)
        return inputs.levels(self.name) or (KnownLevels("boolean", (False, True)) if truths else None)

    def _policy_labels(self, labels: Sequence[str], estimates: Estimates) -> list[str | None]:
        """A table's rows for NULL and for any other level. They stay levels too, since a column may hold the words."""
        if not self.is_listed or self.unseen_adds_zero or isinstance(self.head.axis, Bands):
            return [None, None]
        known = self.known
        candidates = list(filter(is_policy_label, labels))
        absent = [label for label in candidates if not (known and label in known)]
        missing = [c for c in candidates if means_missing(c, True)] or list(filter(means_missing, absent))
        # `Other` takes the rest only where it cannot be a value itself, or the sample has values that need a row.
        rest = [label for label in labels if label not in candidates]
        has_rest = known.kind != "text" or not known.members <= set(labels) if known else type_of_labels(rest) != "text"
        unseen = [c for c in candidates if means_unseen(c, True)] or [c for c in absent if has_rest and means_unseen(c)]
        if not rest:
            return [None, None]
        return [self._one_of(missing, "NULL", estimates), self._one_of(unseen, "all other levels", estimates)]

    def _one_of(self, labels: Sequence[str], meaning: str, estimates: Estimates) -> str | None:
        """Of several rows for one policy, those that the sample holds are plain levels, and the rest must agree."""
        labels = [label for label in labels if not (self.known and label in self.known)] or labels[:1]
        rows = (estimates.rows[use.row] for use in self.uses if use.is_main_effect and use.pick.label in labels)
        values = {(row.outcome, row.value) for row in rows}
        if len(values) > len(dict(values)):
            raise InputError(
                f"{listing(labels)} of {self.name!r} could each stand for {meaning}, but their values differ. Keep "
                "one, or give a sample that holds the others as levels."
            )
        return next(iter(labels), None)

    def _implied_kind(self, labels: list[str]) -> ColumnType:
        labels = [label for label in (*labels, self.head.reference) if label and not self._means_missing(label)]
        kind = type_of_labels([label for label in labels if label not in (self.missing, self.unseen)])
        return "text" if self.unseen_adds_zero and kind != "boolean" else kind  # BigQuery's categories are strings

    def _contrast(self, use: Use) -> Contrast:
        label, style = use.pick.label, use.pick.style
        is_level = isinstance(self.head.axis, Categorical) and self.known is not None and label in self.known
        if style == "bracketed":
            if not is_level and label[:2] in _PATSY_MARKS and label != "H.intercept":
                return Contrast(_PATSY_MARKS[label[:2]], label[2:])
            if (self.coding, label) in (("sum", "mean"), ("helmert", "H.intercept")):
                return Contrast("constant", 0)
        if style != "listed" and label in DEGREES and not is_level:
            return Contrast("poly", DEGREES[label])
        if style == "bracketed":
            return Contrast("dummy", label)
        if style == "listed" and self.coding == "sum":
            return Contrast(self.coding, label)
        if style == "listed" and self.coding == "helmert":  # the rows are the contrasts, in order
            return Contrast(self.coding, 1 + list(dict.fromkeys(use.pick.label for use in self.uses)).index(label))
        if style == "glued" and use.has_margin and self.coding in ("sum", "helmert"):
            if not (label.isdecimal() and len(label) < 9):
                raise InputError(f"{self.coding} contrasts are numbered, but {self.name!r} has {label!r}.")
            return Contrast(self.coding, int(label))
        return Contrast("treatment" if use.has_margin else "dummy", label)

    def _means_missing(self, label: str) -> bool:
        if label == "_null_filler" or (label == "NA" and self.head.keeps_na):
            return True
        return label in ("NA", "nan", "_nan") and bool(self.known and self.known.has_nulls and label not in self.known)

    def _level(self, label: str) -> Level:
        if isinstance(self.head.axis, Bands):
            return self.head.labels.index(label) if label in self.head.labels else band_named(self.head.axis, label)
        if self._means_missing(label):
            return MISSING
        level = level_of(label if self.kind == "text" else label.strip(), self.kind)
        if level is None and label not in (self.missing, self.unseen):
            bands = f'cut({self.name}, c(17, 26, Inf), right = FALSE, labels = c("17-25", "26+"))'
            raise InputError(
                f"{self.name!r} has the level {label!r}, but its values are of type {self.kind}. Correct the sample "
                f"or, if these are bands, give their edges and labels, as in {option('terms', {self.name: bands})}."
            )
        return label if level is None else level

    def _require_coding_used(self) -> None:
        """Only a first factor without an intercept has a dummy for every level, whatever its coding."""
        stated = self.coding if self.name in self.options.contrasts else None
        codings = {coding for coding, _ in self.contrasts}
        if stated and stated not in codings and not (codings == {"dummy"} and stated != "poly"):
            raise InputError(
                f"{option('contrasts', {self.name: stated})} contradicts the source, whose names show another coding. "
                "Leave it out."
            )

    def _ask_about_coding(self) -> None:
        """R numbers sum, Helmert and custom contrasts alike, and the levels may be 1, 2, 3 as well."""
        pairs = zip(self.uses, self.contrasts, strict=True)
        labels = {key for use, (coding, key) in pairs if coding == "treatment" and use.pick.style != "bracketed"}
        if self.coding not in (None, "unknown") or not labels or isinstance(self.head.axis, Bands):
            return
        values = self.known.values if self.known else ()
        named = {self.level_by_label[str(label)] for label in labels}
        is_numbered = not self.is_listed and labels == {str(n + 1) for n in range(len(labels))}
        answers = {
            f"for {name} contrasts": {"contrasts": {self.name: name}} for name in ("sum", "helmert", "treatment")
        }
        if self.coding == "unknown":
            ask(
                f"The call gives {self.name!r} contrasts that its text does not show. Unless they are one of these, "
                "with the levels' own names for treatment contrasts, import the fit itself.",
                answers,
            )
        elif is_numbered and values and named != set(values[1:]) and named != set(values):  # not as R's default gives
            ask(
                f"The names of {self.name!r} end in {listing(sorted(labels))}, which may number its contrasts. If "
                "they are other columns, add those to the sample.",
                answers,
            )
            if not named <= set(values):  # go on with a reading that is possible
                self.coding = "sum"
                self.contrasts = [self._contrast(use) for use in self.uses]
                self.level_by_label = {key: self._level(key) for _, key in self.contrasts if isinstance(key, str)}
        elif len(named) == len(values) - 1 and (is_numbered or self.is_listed) and not self.unseen_adds_zero:
            allow_for(f"The coding of {self.name!r}.", list(answers.values())[: 1 + is_numbered])

    def _ask_about_lists(self, labels: Sequence[str]) -> None:
        """Were `North, East` wrongly kept as one level, the row for all others would score both without a word."""
        lists = [label for label in labels if "," in label and not (self.known and label in self.known)]
        if self.unseen and self.kind == "text" and lists:
            ask(
                f"{lists[0]!r} may be one level of {self.name!r}, or a list of several.",
                {
                    "for a sample that has it or them": {"data": Blank("FILE")},
                    "to list every level, with quotes around one that has a comma": {
                        "levels": {self.name: [Blank("A"), "B"]}
                    },
                },
            )

    def _respell(self) -> None:
        if self.known and self.kind == "text" and not self.known.is_stated:
            named = set(self.level_by_label.values())
            strangers = [
                label for label, level in self.level_by_label.items() if level == label and label not in self.known
            ]
            lacking = [str(level) for level in self.known.values if level not in named]
            is_exact = self.unseen_adds_zero  # a program wrote these levels, with any spaces that they have
            self.level_by_label |= respelt(self.name, strangers, lacking, self.options.respell, is_exact)

    def _require_sampled(self) -> None:
        """A level that the sample lacks is accepted only where the name can be nothing else."""
        if not self.known:
            return
        members = self.known.members | {MISSING, self.missing, self.unseen}
        strangers = [label for label, level in self.level_by_label.items() if level not in members]
        if not strangers:
            return
        if self.known.is_stated or not (self.head.is_declared or self._strangers_fit_in(set(strangers))):
            raise InputError(
                f"{self.name!r} has no level {strangers[0]!r} in {'its list' if self.known.is_stated else 'the sample'}"
                f", nor is there a column {self.name + strangers[0]!r}. Add the one or the other, or list every level "
                f"with {option('levels', {self.name: ['A', 'B']})}."
            )
        notes.info("%r has levels that are not in the sample: %s.", self.name, listing(strangers))

    def _strangers_fit_in(self, strangers: set[str]) -> bool:
        """R prints a factor's levels together and, unless told otherwise, sorted."""
        main = [use for use in self.uses if use.is_main_effect]
        labels = [use.pick.label for use in main]
        sampled = [label for label in labels if label not in strangers]
        if not sampled or not strangers <= set(labels) or main[-1].row - main[0].row >= len(main):
            return False
        if self.kind != "text":
            return True
        return labels[0].casefold() <= sampled[0].casefold() and sampled[-1].casefold() <= labels[-1].casefold()
