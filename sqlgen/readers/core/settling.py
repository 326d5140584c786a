"""An import is proved, or it asks.

A reader's open questions each have a few answers, and every answer is an option. So a reading is the reader run again
with some options added. If the sample holds the source's predictions, or the source prints a statistic of its fit,
readings are tried until one gives those. It stands only if no other answer to any one question does as well.
"""

import logging
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain, islice, product
from typing import NamedTuple

from sqlgen.errors import CheckError, InputError, spelled
from sqlgen.model import Spec, as_calculation
from sqlgen.readers.core.contract import BY_PREDICTIONS, Answer, Imported, Question, collected_questions
from sqlgen.readers.core.options import ImportOptions, merged

notes = logging.getLogger("sqlgen")

#: The search ends after this many readings, or sooner for a model so large that they would make this many cells.
_MOST_READINGS, _MOST_CELLS = 1_000, 50_000
#: A rival that misses by this many times more only hides within the rounding.
_FAR_WORSE = 1e3

Chosen = Mapping[str, tuple[Question, Answer]]  # by the question's evidence


class Match(NamedTuple):
    """How a reading meets what is known of the source."""

    result: Spec | None  # None if it does not
    verdict: str
    error: float = 0.0
    has_every_digit: bool = False


Judge = Callable[[Imported], Match]


@dataclass
class _Reading:
    chosen: Chosen
    imported: Imported | None = None
    refusal: InputError | None = None
    questions: dict[str, Question] = field(default_factory=dict)
    notes: list[logging.LogRecord] = field(default_factory=list)

    @property
    def open(self) -> list[Question]:
        return [question for question in self.questions.values() if question.answers]

    @property
    def added(self) -> str:
        answers = [answer for _, answer in self.chosen.values() if not _needs_digits(answer)]
        return spelled(merged(*answers))

    def accepted(self) -> Imported:
        assert self.imported
        for record in self.notes:
            notes.handle(record)
        return self.imported


def settled(read: Callable[[ImportOptions], Imported], options: ImportOptions, source: str) -> Imported:
    """The one reading that the source, the options and the sample leave."""
    search = _Search(read, options)
    first = search.first
    if first.refusal and not first.open:
        raise first.refusal
    evidence = first.imported.evidence if first.imported else None
    if options.expect is not None:
        from sqlgen.readers.core.predictions import Predictions

        found = search.best(Predictions(options))
    else:
        found = search.best(_by_statistic) if evidence else None
    if found and found[1].result is not None:
        reading, match = found
        if still_open := search.unsettled(reading, match):
            raise _asking(still_open, source, f"Even so, {match.verdict}" if len(still_open) < len(first.open) else "")
        imported = reading.accepted()
        notes.info("%s, %s", f"Read with {reading.added}" if reading.added else "As it is read", match.verdict)
        return replace(imported, result=found[1].result)
    if found and options.expect is not None:
        reading, match = found
        raise CheckError(
            f"{source}: no reading of it gives column {options.expect!r}, so nothing was written. "
            f"{f'The nearest is with {reading.added}' if reading.added else 'As it is read'}, {match.verdict} "
            "Check that the column holds this model's predictions, made from these rows."
        )
    if first.open:
        hint = spelled(BY_PREDICTIONS)
        can_try = options.expect is None and all(q.tries and hint not in str(q) for q in first.open)
        last_line = f"Or let the source's own predictions answer: {hint}." * can_try
        raise _asking(first.open, source, f"After that: {first.refusal}" if first.refusal else last_line)
    if evidence:
        doubt = (
            f"The sample has the outcome and as many rows as the fit, but the model does not give its {evidence.name} "
            "on them. Were columns scaled or recoded before fitting, or is there an offset?"
        )
        answers: dict[str, Answer] = {
            "to check it against its own predictions": BY_PREDICTIONS,
            "if these are not the rows that were fitted": {"other_rows": True},
        }
        raise _asking([Question(doubt, answers)], source, "")
    return first.accepted()


def _by_statistic(imported: Imported) -> Match:
    if not (imported.evidence and imported.evidence.agrees):
        return Match(None, "")
    return Match(imported.result, f"the model gives the printed {imported.evidence.name} on the sample.")


def _asking(questions: Sequence[Question], source: str, last_line: str) -> InputError:
    count = "one question" if len(questions) == 1 else f"{len(questions)} questions"
    lines = [f"{number}. {question}" for number, question in enumerate(questions, 1)]
    heading = f"{source}: this leaves {count} open, and a guess could give wrong scores."
    return InputError("\n".join([heading, *lines, last_line]).rstrip())


def _solves(answer: Answer) -> bool:
    """Whether the answer is a number to be solved for."""
    return any(isinstance(value, float) and math.isnan(value) for value in answer.values())


def _needs_digits(answer: Answer) -> bool:
    return _solves(answer) or "rounded" in answer


class _Search:
    def __init__(self, read: Callable[[ImportOptions], Imported], options: ImportOptions) -> None:
        self.read, self.options = read, options
        self.first = self._reading({})
        self.judge: Judge = _by_statistic

    def best(self, judge: Judge) -> tuple[_Reading, Match] | None:
        """The first reading that matches, or else the nearest; None if there is no whole reading to try."""
        self.judge = judge
        # The readings that the source gives no sign of multiply the rest, so they wait for a second round.
        return self._first_match(chain(self._completions(self.first, False), self._completions(self.first, True)))

    def unsettled(self, reading: _Reading, match: Match) -> list[Question]:
        """The questions that another answer meets as well, or that take more digits than the match has."""
        still_open = []
        for evidence, (question, answer) in reading.chosen.items():
            others = [other for other in question.tries if answer and other != answer and not _solves(other)]
            rivals = (self._reading({**reading.chosen, evidence: (question, other)}) for other in others)
            rival = next((rival for rival in rivals if self._does_as_well(rival, reading, match)), None)
            if rival:
                both = {"gives it": answer, "gives it too": rival.chosen[evidence][1]}
                still_open.append(Question(f"{evidence} The sample does not settle this.", both))
            elif _needs_digits(answer) and not match.has_every_digit:
                still_open.append(replace(question, evidence=f"{evidence} The sample does not settle this."))
        return still_open

    def _does_as_well(self, rival: _Reading, reading: _Reading, match: Match) -> bool:
        other, its = self._first_match(self._completions(rival, False)) or (rival, Match(None, ""))
        if its.result is None or its.error > _FAR_WORSE * match.error + 1e-9:
            return False
        assert other.imported and reading.imported
        return other.imported.result != reading.imported.result

    def _first_match(self, readings: Iterator[_Reading]) -> tuple[_Reading, Match] | None:
        models = as_calculation(self.first.imported.result).models.values() if self.first.imported else ()
        size = sum(len(term.coefficients) for model in models for term in model.terms())
        loose = nearest = None
        for reading in islice(readings, min(_MOST_READINGS, 10 + _MOST_CELLS // (size + 1))):
            if reading.imported and not reading.open:
                match = self.judge(reading.imported)
                if match.has_every_digit or (match.result and self.options.expect is None):
                    return reading, match
                if match.result:  # within the source's rounding, so another may do better
                    loose = loose or (reading, match)
                elif nearest is None or match.error < nearest[1].error / 10:
                    nearest = reading, match
        return loose or nearest

    def _completions(self, reading: _Reading, is_wide: bool) -> Iterator[_Reading]:
        """The readings that go on to answer every question, including those that an answer brings up."""
        fresh = [q for key, q in reading.questions.items() if key not in reading.chosen and (is_wide or q.answers)]
        if not fresh:
            yield reading
            return
        for chosen in _combinations(fresh):
            yield from self._completions(self._reading({**reading.chosen, **chosen}), is_wide)

    def _reading(self, chosen: Chosen) -> _Reading:
        reading = _Reading(chosen)
        with collected_questions() as reading.questions, _held_back(reading.notes):
            try:
                reading.imported = self.read(self.options.answered(merged(*(a for _, a in chosen.values()))))
            except InputError as error:
                reading.refusal = error
        return reading


def _combinations(questions: Sequence[Question]) -> Iterator[Chosen]:
    """Questions of one kind, such as each factor's coding, are first all answered alike."""
    kinds: dict[object, list[Question]] = {}
    for question in questions:
        kind = (*question.answers, len(question.tries)) if question.answers else id(question)
        kinds.setdefault(kind, []).append(question)
    alike, singly = list(kinds.values()), [[question] for question in questions]
    for groups in (alike, singly) if len(alike) < len(singly) else (singly,):
        for picks in product(*(range(len(group[0].tries)) for group in groups)):
            yield {q.evidence: (q, q.tries[at]) for group, at in zip(groups, picks, strict=True) for q in group}


@contextmanager
def _held_back(records: list[logging.LogRecord]) -> Iterator[None]:
    """Only the notes of the reading that is kept are true."""

    def hold(record: logging.LogRecord) -> bool:
        records.append(record)
        return False

    notes.addFilter(hold)
    try:
        yield
    finally:
        notes.removeFilter(hold)
