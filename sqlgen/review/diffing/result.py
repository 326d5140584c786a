"""What a diff found, and how it reads."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from sqlgen.review.diffing.changes import Change
from sqlgen.review.diffing.impact import Impact, Moved, MovedRow
from sqlgen.views import Block, Heading, Items, Table, Viewed, counted, figure, percent

_MOST_SHOWN = 40
_TITLES = {
    "response": "Link and outputs",
    "value": "Values",
    "case": "Cases",
    "term": "Terms",
    "level": "Levels",
    "edge": "Band edges",
    "policy": "Inputs and policies",
    "score": "Other differences",
}


@dataclass(frozen=True, repr=False)
class Diff(Viewed):
    """The changes from an old spec to a new one. `alike` says whether they score every row alike."""

    old: str
    new: str
    alike: bool
    changes: tuple[Change, ...]
    impact: Impact | None = None

    def blocks(self) -> Iterator[Block]:
        if self.alike:
            yield "No change: the two score every row alike."
            return
        yield f"The two score differently: {counted(len(self.changes), 'change')}."
        coefficients = [change for change in self.changes if change.kind == "coefficient"]
        for scale in {change.scale: None for change in coefficients}:
            yield from _coefficient_blocks(scale, [change for change in coefficients if change.scale == scale])
        for kind, title in _TITLES.items():
            if lines := [f"{_subject(change)}: {change.detail}" for change in self.changes if change.kind == kind]:
                yield from (Heading(title, 3), Items(lines[:_MOST_SHOWN]))
                yield from _more(len(lines))
        if self.impact:
            yield from _impact_blocks(self.impact)


def score_text(value: object) -> str:
    return (figure(value, 12) if isinstance(value, float) else "" if value is None else str(value)) or "NULL"


def _subject(change: Change) -> str:
    return f"{change.value}, {change.subject}" if change.value not in ("", change.subject) else change.subject


def _more(count: int) -> list[str]:
    return [f"And {count - _MOST_SHOWN:,} more; the JSON has them all."] if count > _MOST_SHOWN else []


def _coefficient_blocks(scale: str, changes: Sequence[Change]) -> Iterator[Block]:
    plural = {"relativity": "Relativities", "odds ratio": "Odds ratios"}.get(scale, "Coefficients")
    rows = []
    for change in changes[:_MOST_SHOWN]:
        old, new = change.old or 0.0, change.new or 0.0
        digits = next((n for n in range(4, 15) if figure(old, n) != figure(new, n)), 15)
        move = f"{new - old:+.4g}" if scale == "coefficient" else percent(new / old - 1 if old else None, signed=True)
        rows.append([_subject(change), change.detail, figure(old, digits), figure(new, digits), move])
    yield Heading(f"{plural}, largest effect first", 3)
    yield Table(["term", "level", "old", "new", "change"], rows)
    yield from _more(len(changes))


def _move(moved: Moved | MovedRow) -> list[str]:
    return [figure(moved.old, 5), figure(moved.new, 5), percent(moved.change, signed=True)]


def _moved_table(title: str, groups: Sequence[Moved], total: float) -> Table:
    rows = [[g.label, f"{g.rows:,}", percent(g.weight / total if total else None), *_move(g)] for g in groups]
    return Table([title, "rows", "share", "old mean", "new mean", "change"], rows)


def _impact_blocks(impact: Impact) -> Iterator[Block]:
    overall = impact.overall
    yield Heading(f"Impact on {counted(impact.rows, 'row')}", 3)
    lines = [f"{impact.changed_rows:,} score differently."]
    if impact.output and overall.weight:
        means = f"from {figure(overall.old, 6)} to {figure(overall.new, 6)} ({percent(overall.change, signed=True)})"
        lines.append(f"The mean {impact.output} goes {means}, over the {overall.rows:,} that both score.")
    causes = "; ".join(f"{cause} ({rows:,})" for cause, rows in islice(impact.null_causes.items(), 5))
    lines.append(f"{impact.newly_null:,} become NULL{causes and f': {causes}'}.")
    lines += [f"{impact.newly_scored:,} that were NULL now score."] if impact.newly_scored else []
    yield Items(lines)
    if bands := [group for group in impact.dislocation if group.rows]:
        yield from (Heading("Dislocation", 3), _moved_table("change", bands, overall.weight))
    if impact.segments:
        yield from (Heading("Segments that move most", 3), _moved_table("segment", impact.segments, overall.weight))
    if impact.largest_moves:
        rows = [[f"{m.row:,}", *_move(m), *map(score_text, m.inputs.values())] for m in impact.largest_moves]
        yield Heading("Rows that move most", 3)
        yield Table(["row", "old", "new", "change", *impact.largest_moves[0].inputs], rows)
    if impact.reclassified:
        moves = [[each.output, each.old, each.new, f"{each.rows:,}"] for each in impact.reclassified[:_MOST_SHOWN]]
        yield from (Heading("Changed classes and grades", 3), Table(["output", "old", "new", "rows"], moves))
