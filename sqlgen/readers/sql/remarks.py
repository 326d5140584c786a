"""What a query does that looks like a mistake, or that a spec cannot follow. The spec keeps the mistakes."""

import logging
from collections.abc import Collection, Sequence
from itertools import groupby
from typing import NamedTuple

from sqlglot import exp

from sqlgen.model.factors import number_text
from sqlgen.readers.core.symbolic.nodes import (
    ONE,
    Constant,
    Field,
    Node,
    Switch,
    covering,
    descendants,
    leaves,
    pieces,
)
from sqlgen.readers.core.symbolic.operations import constant, is_null_when
from sqlgen.readers.sql.parsing import line_of

_MOST_LINES, _MOST_REMARKS = 12, 40
#: Stands for the ELSE among the numbers of a CASE's branches.
NO_BRANCH = constant(-1)


class Branch(NamedTuple):
    condition: Node
    place: exp.Expr


class Remarks:
    def __init__(self) -> None:
        self._lines: dict[str, set[int]] = {}
        self._about_nulls: dict[Node, list[tuple[exp.Expr, str]]] = {}
        self._gaps: set[tuple[Node, str]] = set()

    def add(self, place: exp.Expr, remark: str) -> None:
        self._lines.setdefault(remark, set()).add(line_of(place))

    def add_if_scored(self, subject: Node, place: exp.Expr, remark: str) -> None:
        """A remark on rows where `subject` is NULL, which matters only if they end with a score."""
        if subject.columns and not (isinstance(subject, Field) and subject.missing is not None):
            self._about_nulls.setdefault(subject, []).append((place, remark))

    def log(self, file: str, outputs: Collection[Node]) -> None:
        read = {output: set(descendants(output)) for output in outputs}
        for subject, remarks in self._about_nulls.items():
            if any(subject in read[each] and not is_null_when(each, subject, None) for each in outputs):
                for place, remark in remarks:
                    self.add(place, remark)
        log = logging.getLogger("sqlgen")
        for remark, lines in sorted(self._lines.items(), key=lambda item: min(item[1]))[:_MOST_REMARKS]:
            shown = ", ".join([*map(str, sorted(lines)[:_MOST_LINES]), *["..."] * (len(lines) > _MOST_LINES)])
            log.warning("%s: line%s %s: %s", file, "s" * (len(lines) > 1), shown, remark)
        if len(self._lines) > _MOST_REMARKS:
            log.warning("%s: and %d more remarks like these.", file, len(self._lines) - _MOST_REMARKS)

    def review_case(self, branches: Sequence[Branch], chosen: Node, otherwise: exp.Expr | None) -> None:
        """`chosen` is the number of the branch that applies."""
        reached = set(leaves(chosen))
        for number, (condition, place) in enumerate(branches):
            if constant(number) not in reached and isinstance(condition, Switch) and condition.points:
                self.add(place, "this branch can never apply, since earlier ones take all its rows.")
        if not isinstance(chosen, Switch) or not chosen.points or any(each.columns for each in chosen.branches):
            return
        if otherwise and chosen.branches[-1] is NO_BRANCH and NO_BRANCH in chosen.branches[:-1]:
            self.add_if_scored(chosen.subject, otherwise, "a NULL passes no test here, so it takes the ELSE.")
        for number, branch in enumerate(branches):
            if constant(number) in reached:
                self._review_overlap(number, branch, chosen, branches)
        if not chosen.lists_values:
            self._review_gaps(chosen, branches, "the ELSE" if otherwise else "NULL")

    def _review_overlap(self, number: int, branch: Branch, chosen: Switch, branches: Sequence[Branch]) -> None:
        """A ladder of `<`, or a special code before its band, overlaps on purpose."""
        test = branch.condition
        if not isinstance(test, Switch) or test.subject is not chosen.subject:
            return
        held = [
            piece for piece, holds in zip(pieces(test.points), test.branches, strict=True) if piece and holds is ONE
        ]
        for piece in held if _is_bounded(test) else [piece for piece in held if piece[0] == piece[1] is not None]:
            for at in covering(chosen.points, piece):
                winner = _branch(chosen.branches[at], branches)
                if winner and winner is not branch and _is_list(winner.condition) == _is_list(test):
                    values = _span(chosen, at, at)
                    earlier = f"the branch on line {line_of(winner.place)}"
                    self.add(branch.place, f"this branch overlaps {earlier}, which comes first and takes {values}.")
                    return

    def _review_gaps(self, chosen: Switch, branches: Sequence[Branch], result: str) -> None:
        """An ELSE may well be the middle of three bands, but not a sliver between two."""
        runs = [list(run) for _, run in groupby(range(len(chosen.branches) - 1), chosen.branches.__getitem__)]
        for run in runs[1:-1]:
            below, above = (_branch(chosen.branches[at], branches) for at in (run[0] - 1, run[-1] + 1))
            if chosen.branches[run[0]] is not NO_BRANCH or not below or not above:
                continue
            tests = below.condition, above.condition
            is_narrow = chosen.points[run[-1] // 2] - chosen.points[(run[0] - 1) // 2] <= 1
            if not any(map(_is_list, tests)) and (is_narrow or result == "NULL" or any(map(_is_bounded, tests))):
                values = _span(chosen, run[0], run[-1])
                if (chosen.subject, values) not in self._gaps:  # a CASE on the bands' labels has their gaps too
                    self._gaps.add((chosen.subject, values))
                    self.add(above.place, f"there is a gap before this branch: {values} gets {result}.")


def _branch(number: Node, branches: Sequence[Branch]) -> Branch | None:
    match number:
        case Constant(float(position)) if number is not NO_BRANCH:
            return branches[int(position)]
    return None


def _is_bounded(test: Node) -> bool:
    return isinstance(test, Switch) and ONE not in (test.branches[0], test.branches[-2])


def _is_list(test: Node) -> bool:
    return isinstance(test, Switch) and ONE not in test.branches[:-1:2]


def _span(node: Switch, first: int, last: int) -> str:
    """The values in these pieces, as in `24 < age < 25`."""
    name = node.subject.column if isinstance(node.subject, Field) else "value"
    shown = [
        repr(point) if isinstance(point, str) else number_text(point)
        for point in node.points[max(first - 1, 0) // 2 : last // 2 + 1]
    ]
    if first == last and first % 2:
        return f"{name} = {shown[0]}"
    return f"{shown[0]} {'<=' if first % 2 else '<'} {name} {'<=' if last % 2 else '<'} {shown[-1]}"
