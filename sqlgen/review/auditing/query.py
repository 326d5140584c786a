"""The audit as one SELECT that reads the table once, in any dialect.

A GROUP BY for each subject would cost a hash table each. So several subjects share a pass: their slots are the
digits of one number, rows are counted by that number, and the far fewer counts are then taken apart again.
The one GROUP BY has at most two keys, a code and a name. With more, Postgres expects so many groups that it sorts.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlgen.model import type_of_levels
from sqlgen.review.auditing.subjects import OUTPUTS, Subject, Subjects
from sqlgen.sql.data_tables import DataTable, inline_table
from sqlgen.sql.dialect import Dialect
from sqlgen.sql.query import select_sql
from sqlgen.sql.statements import require_within_limits, split_query
from sqlgen.sql.templates import render

#: The commonest unseen values of an input are named, up to this many.
MOST_NAMES = 20
#: The combinations of slots in one pass. More would not stay in a processor's cache.
_MOST_CELLS = 2**13
_MOST_RARE_CELLS = 2**26  # of which few occur
_BUCKETS = 2**22  # more than a double has
#: Labels are for a person at a console. Beyond this many of a subject, the slot's number must do.
_MOST_LABELS = 200


@dataclass
class Pass:
    number: int
    is_rare: bool
    digits: list[str] = field(default_factory=list)
    unscored_digits: list[str] = field(default_factory=list)  # these are 0 in every row that has a score
    name: str = ""
    value: str = ""
    cells: int = 1

    def has_room(self, subject: Subject) -> bool:
        fits = self.cells * _size(subject) <= (_MOST_RARE_CELLS if self.is_rare else _MOST_CELLS)
        clashes = (self.value and subject.value) or (self.name and subject.name)
        return fits and self.is_rare == subject.is_rare and not clashes

    def add(self, subject: Subject) -> int:
        """Returns what the subject's slot is multiplied by."""
        stride, digits = self.cells, self.unscored_digits if subject.is_unscored else self.digits
        digits.append(subject.slot if stride == 1 else f"{stride} * {subject.slot}")
        self.name, self.value = self.name or subject.name, self.value or subject.value
        self.cells *= _size(subject)
        return stride


def _size(subject: Subject) -> int:
    return len(subject.labels) or _BUCKETS


def audit_sql(subjects: Subjects, source: str) -> str:
    """Its rows are by subject, numbered as in `subjects.all`, and by slot."""
    request, dialect = subjects.request, subjects.dialect
    passes, places = _shared_out(subjects.all.values())
    described = [
        {
            "subject_number": number,
            "subject": f"{name}: {topic}" if name else topic,
            "pass_number": own.number,
            "stride": float(stride * len(passes)),
            "slots": float(_size(subject)),
            "is_ranked": int(not subject.labels),
            "is_rare": int(subject.is_rare),
            "has_name": int(bool(subject.name)),
            "has_value": int(bool(subject.value)),
        }
        for number, (((topic, name), subject), (own, stride)) in enumerate(
            zip(subjects.all.items(), places, strict=True)
        )
    ]
    labels = [
        {"subject_number": number, "slot": slot, "label": label}
        for number, subject in enumerate(subjects.all.values())
        for slot, label in enumerate(subject.labels[:_MOST_LABELS])
    ]
    visits = [{"pass_number": each.number, "is_rare": int(each.is_rare)} for each in passes]
    # Redshift and SQL Server allow no WITH inside another, so the scoring query's steps become this query's own.
    steps, scored = split_query(
        select_sql(request.calculation, dialect, source, keep=[], outputs=OUTPUTS, extra=subjects.probes)
    )
    sql = render(
        "audit.sql.jinja",
        steps=steps.strip(),
        scored=scored.rstrip(),
        passes=passes,
        pass_count=dialect.double(len(passes)),
        named=[each for each in passes if each.name],
        valued=[each for each in passes if each.value],
        cause=subjects.cause,
        score=subjects.score if request.is_numeric else "",
        actual=subjects.actual,
        weight=subjects.weight,
        is_weighted=subjects.weight and not request.weight_is_exposure,
        fence=dialect.steps.fence,
        integer=dialect.types["integer"],
        number=dialect.types["number"],
        most_names=MOST_NAMES,
        pass_table=_table(dialect, "passes", visits),
        subject_table=_table(dialect, "subjects", described),
        label_table=_table(dialect, "labels", labels),
    )
    require_within_limits(dialect, sql, "select")
    return sql


def _shared_out(subjects: Iterable[Subject]) -> tuple[list[Pass], list[tuple[Pass, int]]]:
    """The passes, and for each subject the first that has room for it, with its stride there."""
    passes: list[Pass] = []
    places = []
    for subject in subjects:
        own = next((each for each in passes if each.has_room(subject)), None)
        if own is None:
            passes.append(own := Pass(len(passes), subject.is_rare))
        places.append((own, own.add(subject)))
    return passes, places


def _table(dialect: Dialect, name: str, rows: Sequence[Mapping[str, Any]]) -> str:
    table = DataTable(name)
    for column in rows[0]:
        values = [row[column] for row in rows]
        table.add(column, type_of_levels(values), values)
    return inline_table(dialect, table)
