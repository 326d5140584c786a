"""What a reader hands back: its result, the source's own predictions if it has any, and its open questions."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from sqlgen.errors import InputError, spelled
from sqlgen.model import Predictor, Spec

if TYPE_CHECKING:
    import pyarrow as pa
    from numpy.typing import ArrayLike

#: Looser than between SQL and the scorer: a source sums other columns, such as contrasts, to the same value.
TOLERANCE = 1e-10

#: Keywords of `ImportOptions` that answer a question.
Answer = Mapping[str, Any]


@dataclass(frozen=True)
class Oracle:
    """The source's own predictions, by output column. A number that is not finite stands for NULL."""

    name: str
    #: On any table of raw columns.
    predict: Callable[[pa.Table], Mapping[str, ArrayLike]] | None = None
    #: The rows of the trial; by default, made from the result.
    rows: pa.Table | None = None
    #: The predictions on `rows`, from a source that cannot be run again.
    recorded: Mapping[str, ArrayLike] | None = None
    tolerance: float = TOLERANCE


class Evidence(NamedTuple):
    """A statistic that the source prints, and whether the result gives it again on the sample."""

    name: str
    agrees: bool


@dataclass(frozen=True)
class Imported:
    result: Spec
    oracle: Oracle | None = None
    #: For each predictor of a printed model, how far rounding may have moved each of its coefficients.
    rounding: tuple[Predictor, ...] = ()
    evidence: Evidence | None = None
    #: Set by `load`: asks the oracle about the sample's rows.
    on_sample: Callable[[], Mapping[str, ArrayLike]] | None = None


class Blank(str):
    """A part of an answer that the user must fill in, such as EXPR. It is shown, but cannot be tried."""

    __repr__ = str.__str__


BY_PREDICTIONS: Answer = {"data": Blank("FILE"), "expect": Blank("COLUMN")}


@dataclass(frozen=True)
class Question:
    evidence: str
    #: Each answer, under what it means. With none, the reading stands unless known predictions speak against it.
    answers: Mapping[str, Answer]
    #: More answers that are worth trying against known predictions, such as each column as the offset.
    also: tuple[Answer, ...] = ()

    @property
    def tries(self) -> list[Answer]:
        return [
            *([answer for answer in self.answers.values() if _is_whole(answer)] if self.answers else [{}]),
            *self.also,
        ]

    def __str__(self) -> str:
        options = {meaning: spelled(answer) for meaning, answer in self.answers.items()}
        width = min(max(map(len, options.values())), 48)
        return "\n".join([self.evidence, *(f"     {text:{width}}  {meaning}" for meaning, text in options.items())])


def _is_whole(value: object) -> bool:
    if isinstance(value, Mapping | list):
        return all(map(_is_whole, value.values() if isinstance(value, Mapping) else value))
    return not isinstance(value, Blank)


_open_questions: ContextVar[dict[str, Question] | None] = ContextVar("open_questions", default=None)


def ask(evidence: str, answers: Mapping[str, Answer], also: Iterable[Answer] = ()) -> None:
    """Record an open question. The reader goes on with its first reading, so that all are listed at once."""
    question = Question(evidence, answers, tuple(also))
    if (questions := _open_questions.get()) is not None:
        questions.setdefault(evidence, question)
    elif answers:
        raise InputError(str(question))


def allow_for(subject: str, answers: Iterable[Answer]) -> None:
    """Record other readings that the source gives no sign of, and so are tried only against known predictions."""
    ask(subject, {}, answers)


@contextmanager
def collected_questions() -> Iterator[dict[str, Question]]:
    questions: dict[str, Question] = {}
    token = _open_questions.set(questions)
    try:
        yield questions
    finally:
        _open_questions.reset(token)
