"""What an audit counts. Each subject sorts every row into one of its slots."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from sqlgen.errors import InputError, option
from sqlgen.model import (
    MISSING,
    UNSEEN,
    Bands,
    Column,
    Factor,
    Input,
    IsIn,
    IsMissing,
    Outputs,
    input_names,
    level_text,
    type_of_levels,
    walk,
)
from sqlgen.model.levels import date_text
from sqlgen.model.uses import special_codes
from sqlgen.review.auditing.request import Key, Request
from sqlgen.sql.dialect import Dialect
from sqlgen.sql.outputs.probes import Probe, cause_texts
from sqlgen.views import figure

#: So that no output meets a stored score of the same name.
OUTPUTS = Outputs(prefix="sqlgen_")
#: A stored score may have been kept as a 4-byte float.
_RELATIVE_TOLERANCE = 1e-6
OUTSIDE = "(outside)"


class Subject(NamedTuple):
    slot: str  # SQL for a row's slot, counting from 0
    labels: Sequence[str]  # one for each slot; none where the slots are narrow buckets, to be merged into tenths
    value: str = ""  # SQL for a number whose least and greatest are wanted
    name: str = ""  # SQL for text, NULL in most rows, whose commonest values are wanted
    is_rare: bool = False  # most rows are in slot 0, and those need no counting
    is_unscored: bool = False  # every row that has a score is in slot 0


class Subjects:
    """A request's subjects and measures, as SQL on the scored rows, and the probes that those rows must carry."""

    def __init__(self, request: Request, dialect: Dialect) -> None:
        self.request, self.dialect = request, dialect
        self.probes: dict[str, Probe] = {}
        self._columns: dict[object, str] = {}
        self.cause = self._probe("cause", Probe("cause"))
        self.score = dialect.column(OUTPUTS.prefix + request.score)
        self.weight = self._number(Input(request.weight)) if request.weight else ""
        self.actual = self._actual(request.actual) if request.actual else ""
        self.all = dict(self._subjects())

    def _subjects(self) -> Iterator[tuple[Key, Subject]]:
        request = self.request
        causes = ["scored", *cause_texts(request.calculation)]
        yield ("unscored", ""), Subject(f"({self.cause} + 1)", causes, is_rare=True, is_unscored=True)
        rate = f"{self.score} / NULLIF({self.weight}, 0)" if request.weight_is_exposure else self.score
        yield ("score", ""), self._ranked(("score", ""), rate) if request.is_numeric else self._classes()
        if (edges := request.edges.get(("score", ""))) is not None:
            tests = [(figure(edge), f"{self.score} < {self.dialect.number(edge)}") for edge in edges]
            yield ("score drift", ""), _first_of([*tests, ("more", f"{self.score} IS NOT NULL")], MISSING)
        if request.expect:
            yield ("stored", ""), self._stored(request.expect)
        if request.actual and request.actual_holds_classes:
            outcome = self._outcome(request.actual)
            yield ("outcome", ""), self._state(outcome, outcome)
        for name, source in request.calculation.inputs.items():
            plain = Input(name, source.type, source.column, source.data_levels)
            yield ("state", name), self._state(source, plain, request.is_required(source))
            if (request.by_level or request.actual) and (groups := self._groups(plain)):
                yield ("group", name), groups

    def _probe(self, key: object, probe: Probe) -> str:
        """One that any subject needs in every row is computed in every row."""
        name = self._columns.setdefault(key, f"sqlgen_{len(self.probes) + 1}")
        if name not in self.probes or not probe.if_unscored:
            self.probes[name] = probe
        return name

    def _value(self, source: Input) -> str:
        return self._probe(("value", source.column, source.type), Probe("value", source))

    def _factor(self, factor: Factor, source: Input, if_unscored: bool = False) -> str:
        return self._probe((factor, source), Probe("factor", factor, {source.name: source}, if_unscored))

    def _number(self, source: Input) -> str:
        return self._factor(Column(source.name), source)

    def _missing(self, source: Input, if_unscored: bool = False) -> str:
        return f"{self._factor(IsMissing(source.name), source, if_unscored)} = 1"

    def _position(self, source: Input, if_unscored: bool = False) -> str:
        return self._probe(("position", source), Probe("position", source, None, if_unscored))

    def _actual(self, column: str) -> str:
        """A column of classes counts 1 for the class whose probability the score is."""
        request, part = self.request, self.request.output.part
        if not request.is_numeric:
            numeric = request.numeric_outputs
            remedy = f"Choose a number, as in {option('select', numeric[0])}" if numeric else "Leave it out"
            raise InputError(
                f"{option('actual')} is compared with the mean score, and {request.score} is a label. {remedy}."
            )
        if not request.actual_holds_classes:
            return self._number(Input(column, request.actual_type))
        if not request.classes:
            raise InputError(
                f"{option('actual', column)} holds text, and the model names no classes. Recode it as numbers."
            )
        names = [f"probability_{level_text(name)}" for name in request.classes]
        position = self._position(self._outcome(column))
        wanted, one, zero = names.index(part) if part in names else 1, self.dialect.one, self.dialect.zero
        return f"CASE WHEN {position} = {wanted} THEN {one} WHEN {position} >= 0 THEN {zero} END"

    def _outcome(self, column: str) -> Input:
        return Input(column, type_of_levels(self.request.classes), levels=self.request.classes)

    def _classes(self) -> Subject:
        tests = [(level_text(name), f"{self.score} = {self.dialect.literal(name)}") for name in self.request.classes]
        return _first_of(tests, MISSING)

    def _stored(self, column: str) -> Subject:
        request, score, number = self.request, self.score, self.dialect.number
        source = Input(column) if request.is_numeric else Input(column, request.output.type, levels=request.classes)
        stored, gap = self._value(source), ""
        if request.is_numeric:
            gap = f"ABS({score} - {stored})"
            relative = f"{number(_RELATIVE_TOLERANCE)} * (ABS({score}) + {number(1e-6)})"
            agrees = f"{gap} <= {relative if request.tolerance is None else number(request.tolerance * (1 + 1e-9))}"
        else:
            agrees = f"{self._position(source)} = {self._classes().slot}"
        tests = [
            ("agrees", f"{agrees} OR ({score} IS NULL AND {stored} IS NULL)"),
            ("only stored", f"{score} IS NULL"),
            ("only scored", f"{stored} IS NULL"),
        ]
        return _first_of(tests, "differs")._replace(value=gap)

    def _state(self, source: Input, plain: Input, is_required: bool = False) -> Subject:
        """A row's score vouches for a required input, which saves reading it again."""
        missing = self._missing(plain, is_required)
        if plain.levels:
            position = self._position(plain, is_required)
            shown = self._probe(("shown", plain), Probe("shown", plain, None, is_required))
            slot = f"CASE WHEN {position} >= 0 THEN 0 WHEN {missing} THEN 1 ELSE 2 END"
            name = f"CASE WHEN {position} IS NULL THEN {shown} END"
            return Subject(slot, ["usual", "missing", "unseen"], name=name, is_rare=True, is_unscored=is_required)
        spans = {"invalid": source.valid, "outside range": source.range or source.confirmed}
        tests = {"missing": missing} | {label: self._beyond(plain, *span) for label, span in spans.items() if span}
        branches = " ".join(f"WHEN {test} THEN {slot}" for slot, test in enumerate(tests.values(), 1))
        is_unscored = is_required and len(tests) == 1
        return Subject(f"CASE {branches} ELSE 0 END", ["usual", *tests], is_rare=True, is_unscored=is_unscored)

    def _beyond(self, source: Input, low: float, high: float) -> str:
        """A special code belongs wherever the range lies."""
        readers = self.request.readers[source.column]
        codes = tuple({code: None for value, name in readers for code in special_codes(value.factors, name)})
        edges = (low, max(high, math.nextafter(low, math.inf)))
        inside = Bands(Column(source.name), edges, "left", include_end=True, specials=codes)
        return f"{self._factor(inside, source)} IS NULL"

    def _groups(self, source: Input) -> Subject | None:
        """The model's own levels or bands, or else tenths. The last slot is for NULL."""
        rest = UNSEEN
        nodes = [
            node
            for reader, name in self.request.readers[source.column]
            for factor in reader.factors
            for node in walk(factor)
            if isinstance(node, Bands | IsIn) and input_names(node) == [name]
        ]
        if not source.levels and source.type in ("text", "boolean"):
            named = dict.fromkeys(level for node in nodes if isinstance(node, IsIn) for level in node.levels)
            source, rest = replace(source, levels=tuple(named) if source.type == "text" else (False, True)), "(other)"
        if source.levels:
            labels = list(map(source.value_text, source.levels))
            return _keyed(self._missing(source), self._position(source), labels, rest)
        if bands := max((node for node in nodes if isinstance(node, Bands)), key=lambda b: b.size, default=None):
            (name,) = input_names(bands)
            labels = [bands.label(key) for key in range(bands.size - bands.missing)]
            if source.type == "date" and bands.argument == Column(name):
                labels = [re.sub(r"-?[\d.]+", lambda days: date_text(float(days[0])), label) for label in labels]
            return _keyed(self._missing(source), self._factor(bands, replace(source, name=name)), labels, OUTSIDE)
        if (edges := self.request.edges.get(("group", source.name))) is None:
            # Tenths take a pass to themselves, so they are made only on request.
            return self._ranked(("group", source.name), self._value(source)) if self.request.by_level else None
        tenths = Bands(Column(source.name), (-math.inf, *edges, math.inf), "left")
        key = self._factor(tenths, source)
        labels = [
            f"{number_shown(source, low)} to {number_shown(source, high)}" for low, high in pairwise(tenths.edges)
        ]
        return Subject(f"COALESCE({key}, {len(labels)})", [*labels, MISSING])

    def _ranked(self, key: Key, value: str) -> Subject:
        """Buckets 0.05% wide, in rising order from 1, which need neither a sort nor a first pass. NULL takes 0."""
        number, centre = self.dialect.number, self.request.centres.get(key)
        offset = f"({value} - {number(centre)})" if centre else value
        size = f"LN(ABS({offset}) + {number(1e-9)}) + {number(-math.log(1e-9))}"
        bucket = f"FLOOR(1500000.5 + 2000 * SIGN({offset}) * ({size}))"
        return Subject(f"CASE WHEN ABS({value}) <= {number(1.7e308)} THEN {bucket} ELSE 0 END", (), value)


def number_shown(source: Input | None, value: float) -> str:
    return date_text(math.ceil(value)) if source and source.type == "date" and math.isfinite(value) else figure(value)


def _first_of(tests: Sequence[tuple[str, str]], otherwise: str) -> Subject:
    """A slot for each label and test, and one for the rows that pass none."""
    branches = " ".join(f"WHEN {test} THEN {slot}" for slot, (_, test) in enumerate(tests))
    return Subject(f"CASE {branches} ELSE {len(tests)} END", [*(label for label, _ in tests), otherwise])


def _keyed(missing: str, key: str, labels: Sequence[str], rest: str) -> Subject:
    slot = f"CASE WHEN {missing} THEN {len(labels) + 1} ELSE COALESCE({key}, {len(labels)}) END"
    return Subject(slot, [*labels, rest, MISSING])
