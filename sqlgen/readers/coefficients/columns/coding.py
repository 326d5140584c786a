"""One factor's dummies or contrasts to weights on its levels, with the reference level that is never printed."""

import logging
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import permutations

import numpy as np

from sqlgen.errors import InputError, listing, option, spelled
from sqlgen.model import MISSING, UNSEEN, Bands, Input, Level
from sqlgen.readers.coefficients.columns.labels import Contrast, LabelledFactor
from sqlgen.readers.core.contract import Answer, Blank, ask

notes = logging.getLogger("sqlgen")

#: Known predictions are tried against every order of so many levels, and against so many references.
_MOST_TO_ORDER, _MOST_REFERENCES = 4, 20

Weights = Mapping[Level, float]


class CodedFactor(LabelledFactor):
    """A factor's `levels`, and the `weights` of each of its uses."""

    @cached_property
    def levels(self) -> list[Level]:
        is_positional = any(isinstance(key, int) and key for _, key in self.contrasts)
        return self._ordered_levels() if is_positional else self._named_levels()

    def source(self, column: str) -> Input:
        missing, unseen = (label and self.level_by_label[label] for label in (self.missing, self.unseen))
        missing = MISSING if MISSING in self.level_by_label.values() else missing
        levels = self.levels
        if self.unseen_adds_zero:  # as does a NULL, where training met none
            missing, unseen = missing or UNSEEN, UNSEEN
            levels = [*levels, UNSEEN]
        return Input(self.name, self.kind, column, tuple(levels), missing=missing, unseen=unseen)

    def weights(self) -> list[Weights]:
        return [self._weights(contrast) for contrast in self.contrasts]

    def _ordered_levels(self) -> list[Level]:
        """Positional contrasts need every level in the model's order, which a sample shows only for numbers."""
        count = 1 + max(key for _, key in self.contrasts if isinstance(key, int))
        known = self.known
        if known and known.is_stated and len(known.values) >= count:
            return list(known.values)
        if known and known.kind != "text" and len(known.values) == count:
            return list(known.values)
        problem = f"The contrasts of {self.name!r} need its {count} or more levels in the model's order."
        unknown = {"to list them in that order": self._as_levels([Blank("A"), "B", "C"])}
        if not known or known.is_stated or len(known.values) != count:
            seen = f" The sample has {listing(known.values)}." if known and not known.is_stated else ""
            raise InputError(f"{problem}{seen} List them all, with {spelled(*unknown.values())}.")
        orders = list(permutations(known.values))[1:] if count <= _MOST_TO_ORDER else ()
        ask(problem, {"if it is this": self._as_levels(known.values)} | unknown, map(self._as_levels, orders))
        return list(known.values)

    def _as_levels(self, levels: Sequence[Level]) -> Answer:
        return {"levels": {self.name: list(levels)}}

    def _named_levels(self) -> list[Level]:
        named = dict.fromkeys(self.level_by_label.values())
        known = self.known
        lacking = [level for level in known.values if level not in named] if known else []
        codings = {coding for coding, _ in self.contrasts}
        if self.unseen:
            return list(named)
        is_summed = self.is_listed and self.coding == "sum"
        if is_summed and len(lacking) != 1:
            raise InputError(
                f"with sum contrasts, just one level of {self.name!r} has no row, but {len(lacking)} are "
                f"known. List every level with {option('levels', {self.name: ['A', 'B', 'C']})}; or, if each has a "
                f"row, leave out {option('contrasts')}."
            )
        if known and known.is_stated:
            if len(lacking) > 1 and codings & {"sum", "helmert"}:
                raise InputError(
                    f"{option('levels', self.name)}: {listing(lacking)} have no contrast, but only one may lack it."
                )
            if len(lacking) > 1:
                notes.info("%r has no coefficient for %s, so each adds 0.", self.name, listing(lacking))
            return [*lacking, *named]
        references = lacking if is_summed else self._references(named, lacking)
        if unscored := [level for level in lacking if level not in references and not self.unseen_adds_zero]:
            notes.warning("%r has no coefficient for %s, so those rows score NULL.", self.name, self._shown(unscored))
        return [*references, *named]

    def _references(self, named: Mapping[Level, None], lacking: list[Level]) -> list[Level]:
        """The level that has no coefficient because it is the reference, if there is one."""
        if self.head.reference is not None and self._level(self.head.reference) not in named:
            return [self._level(self.head.reference)]
        lists_zero = any(use.is_zero and use.is_main_effect for use in self.uses)
        is_complete = any(coding == "dummy" for coding, _ in self.contrasts) and len(named) > 1
        if is_complete or self.lists_every_level or (self.is_listed and lists_zero):
            return []
        if len(lacking) == 1:
            notes.info("%r: the reference is %s.", self.name, self._shown(lacking))
            return lacking
        has_no_other = self.kind == "boolean" or isinstance(self.head.axis, Bands)
        if not lacking and (self.is_listed or has_no_other or (self.known and (lists_zero or self.head.is_encoded))):
            return []
        if isinstance(self.head.axis, Bands):
            raise InputError(
                f"{self.name} has no coefficient for {self._shown(lacking)}. Add a row for each, with 0 if it adds 0."
            )
        self._ask_about_reference([level for level in named if level != MISSING], lacking)
        return lacking[:1]

    def _ask_about_reference(self, named: Sequence[Level], lacking: Sequence[Level]) -> None:
        few = [*named[:4], *["..."] * (len(named) > 4)]
        answers = {"to list the model's levels": self._as_levels([Blank("REFERENCE"), *few])}
        tries = [self._as_levels([level, *named]) for level in lacking[:_MOST_REFERENCES]]
        if lacking:
            evidence = (
                f"The sample has levels of {self.name!r} with no coefficient, {self._shown(lacking)}, and only one "
                "can be the reference."
            )
            tries.append(self._as_levels([*lacking, *named]))
        else:
            evidence = f"The reference level of {self.name!r} is unknown."
            answers["for a sample that has it"] = {"data": Blank("FILE")}
            if len(named) > 1 and not self.head.is_declared:
                answers["if every level has a coefficient"] = self._as_levels(
                    named if few == named else [Blank(few[0]), *few[1:]]
                )
        ask(evidence, answers, tries)

    def _shown(self, levels: Sequence[Level]) -> str:
        axis = self.head.axis
        return listing([axis.label(int(level)) for level in levels] if isinstance(axis, Bands) else levels)

    def _weights(self, contrast: Contrast) -> Weights:
        coding, key = contrast
        levels = self.levels
        if coding == "constant":
            return dict.fromkeys(levels, 1.0)
        if coding == "poly":
            return dict(zip(levels, _polynomial_contrast(len(levels), int(key)), strict=True))
        if coding in ("dummy", "treatment"):
            return {self.level_by_label[str(key)]: 1.0}
        if coding == "sum":  # R leaves out the last level; patsy's unnamed one is first in `levels`
            own, omitted = (
                (levels[key - 1], levels[-1]) if isinstance(key, int) else (self.level_by_label[key], levels[0])
            )
            return {own: 1.0, omitted: -1.0}
        position = key if isinstance(key, int) else levels.index(self.level_by_label[key])
        return dict.fromkeys(levels[:position], -1.0) | {levels[position]: float(position)}


def _polynomial_contrast(count: int, degree: int) -> list[float]:
    """A column of R's contr.poly, by the three-term recurrence of polynomials orthonormal on 1, ..., count."""
    x = np.arange(count) - (count - 1) / 2
    previous, current, norm = np.zeros(count), np.full(count, count**-0.5), 0.0
    for _ in range(degree):
        following = x * current - norm * previous
        norm = float(np.linalg.norm(following))
        previous, current = current, following / norm
    return list(current.tolist())
