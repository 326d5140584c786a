"""Building the graph: arithmetic, tests and choices, with SQL's three-valued logic.

Whatever is decided by one column or one computed value stays one switch on it, however many steps the source takes,
so that the spec ends with one coefficient for each level or band.
"""

import math
import operator
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from sqlgen.errors import InputError
from sqlgen.readers.core.features import balanced
from sqlgen.readers.core.symbolic.evaluation import scalar_result
from sqlgen.readers.core.symbolic.nodes import (
    NULL,
    ONE,
    UNKNOWN,
    ZERO,
    Apply,
    Constant,
    Field,
    Mark,
    Node,
    Piece,
    Scalar,
    Switch,
    choices,
    covering,
    descendants,
    is_test,
    pieces,
)

UNMATCHED = Mark.of("no branch has applied yet")

_MOST_CELLS = 100_000
_LARGEST = sys.float_info.max
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_COMPARISONS |= {"==": operator.eq, "!=": operator.ne}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}


def constant(value: Scalar) -> Node:
    """A spec's numbers are finite, so the largest stands for infinity, and for NaN, which most engines put above it."""
    if isinstance(value, float) and not math.isfinite(value):
        value = -_LARGEST if value < 0 else _LARGEST
    return Constant.of(None if value is None else point_of(value))


def point_of(value: str | float) -> str | float:
    """The value as a switch lists it."""
    return value if isinstance(value, str) or float(value) != value else float(value)


def field(column: str, missing: float | None = None, valid: tuple[float, float] | None = None) -> Field:
    return Field.of(column, missing, valid)


def apply(function: str, *operands: Node | float) -> Node:
    """A row of FUNCTIONS that gives NULL for NULL."""
    arguments = tuple(each if isinstance(each, Node) else constant(each) for each in operands)
    if function in _COMPARISONS:
        return compare(function, *arguments)
    if function == "-":
        return apply("+", arguments[0], apply("negative", arguments[1]))
    if text := next((each for each in arguments if each.gives_text), None):
        shown = f"the text {text.value!r}" if isinstance(text, Constant) else "text"
        raise InputError(f"{shown} is used as a number, which is not supported.")
    if UNKNOWN in arguments or NULL in arguments:
        return UNKNOWN if UNKNOWN in arguments else NULL
    if all(isinstance(each, Constant) for each in arguments):
        return constant(scalar_result(function, [each.value for each in arguments if isinstance(each, Constant)]))
    match function, arguments:
        case "+", _ if ZERO in arguments or len(arguments) == 1:
            rest = tuple(each for each in arguments if each is not ZERO)
            return Apply.of("+", rest) if len(rest) > 1 else rest[0]
        case ("*" | "/" | "^", (value, Constant(1))) | ("*", (Constant(1), value)):
            return value
        case "*", (left, right) if left is right:
            return apply("^", left, 2)
        case "negative", (Apply("negative", (value,)),):
            return value
        case "/", (top, Switch(bottom, (0,), branches)) if branches == (bottom, NULL, bottom, NULL):
            return apply("/", top, bottom)  # a spec's division has this guard already
    return Apply.of(function, arguments)


def switch(subject: Node, points: Sequence[Any], branches: Sequence[Node]) -> Node:
    """The simplest node that chooses as such a `Switch` would."""
    if subject is UNKNOWN:
        return subject
    if isinstance(subject, Constant):
        _require_one_type([*points[:1], subject.value])
        return branches[covering(points, None if subject.value is None else (subject.value, subject.value))[0]]
    if isinstance(subject, Switch) and (_only_picks(subject) or (points and isinstance(points[0], str))):
        return _switch_on_leaves(subject, points, branches)
    if not points and isinstance(subject, Apply) and subject.function in ("abs", "negative"):
        return switch(subject.arguments[0], points, branches)
    if isinstance(subject, Apply) and points and isinstance(points[0], str):
        raise InputError(f"a number is compared with the text {points[0]!r}.")
    points, (*known, if_null) = _spliced(subject, points, branches)
    if is_null_when(if_null, subject, None):
        if_null = NULL
    if isinstance(subject, Field) and subject.missing is None:  # where it is not NULL, a stand-in changes nothing
        known = [
            subject if isinstance(b, Field) and (b.column, b.valid) == (subject.column, subject.valid) else b
            for b in known
        ]
    is_filled = isinstance(subject, Field) and subject.missing is not None
    if len(set(known)) == 1:
        points, known = (), known[:1]
        if is_filled or known[0] is if_null or (if_null is NULL and is_null_when(known[0], subject, None)):
            return known[0]
    match subject, known, if_null:
        case Field(column, None, valid), [value], Constant(float(stand_in)) if value is subject:
            return field(column, stand_in, valid)
    if (capped := _capped(subject, points, known)) is not None:
        return switch(subject, (), (capped, if_null))
    return Switch.of(subject, tuple(points), (*known, NULL if is_filled else if_null))


def _switch_on_leaves(subject: Switch, points: Sequence[Any], branches: Sequence[Node]) -> Node:
    if subject not in branches:
        return map_leaves(subject, lambda leaf: switch(leaf, points, branches))
    return map_leaves(subject, lambda leaf: switch(leaf, points, [leaf if b is subject else b for b in branches]))


def _only_picks(node: Switch) -> bool:
    """Whether it gives constants, or its own subject as NULLIF does."""
    return node.is_table or (
        isinstance(node.subject, Field) and all(b is node.subject or b.is_table for b in node.branches)
    )


def _require_one_type(values: Iterable[Scalar]) -> None:
    by_type = {isinstance(value, str): value for value in values if value is not None}
    if len(by_type) > 1:
        raise InputError(f"one value is compared with both the text {by_type[True]!r} and a number.")


def _spliced(subject: Node, points: Sequence[Any], branches: Sequence[Node]) -> tuple[Sequence[Any], Sequence[Node]]:
    """A branch that tests the same subject again cuts its own piece finer."""
    if not any(isinstance(branch, Switch) and branch.subject is subject for branch in branches):
        return points, branches
    all_points: list[Any] = []
    all_branches: list[Node] = []
    for at, (piece, branch) in enumerate(zip(pieces(points), branches, strict=True)):
        if isinstance(branch, Switch) and branch.subject is subject:
            _require_one_type([*points[:1], *all_points[:1], *branch.points[:1]])
            taken = covering(branch.points, piece)
            all_points += branch.points[taken.start // 2 : (taken.stop - 1) // 2]
            all_branches += branch.branches[taken.start : taken.stop]
        else:
            all_branches.append(branch)
        if at % 2 and piece:
            all_points.append(piece[0])
    return all_points, all_branches


def _capped(subject: Node, points: Sequence[Any], branches: Sequence[Node]) -> Node | None:
    """The subject between a floor and a cap, if the branches come to that."""
    gaps = branches[::2]
    if gaps.count(subject) != 1 or not 1 <= len(points) <= 2 or (len(points) == 2 and gaps[1] is not subject):
        return None
    result = subject
    for at, point in enumerate(points):
        is_floor = gaps[at + 1] is subject
        if gaps[at + (not is_floor)] is not constant(point) or branches[2 * at + 1] not in (subject, constant(point)):
            return None
        result = apply("max" if is_floor else "min", result, point)
    return result


def map_leaves(node: Node, function: Callable[[Node], Node]) -> Node:
    """The same choices, among other results."""
    known: dict[Node, Node] = {UNKNOWN: UNKNOWN}

    def mapped(each: Node) -> Node:
        if each not in known:
            if isinstance(each, Switch):
                known[each] = switch(each.subject, each.points, list(map(mapped, each.branches)))
            else:
                known[each] = function(each)
        return known[each]

    return mapped(node)


def tabulated(node: Node, most_tables: int = 1) -> Node:
    """A function of so few tables, as a table of its results. Any other node is returned as it is."""
    if not isinstance(node, Apply) or is_test(node):
        return node
    varying = [child for child in node.children if child.columns]
    share = most_tables - len(varying) + 1
    if share < 1 or not all((table := tabulated(child, share)).is_table for child in varying):
        return node
    function, first = node.function, varying[0]
    table = table if len(varying) == 1 else tabulated(first, share)

    def at(leaf: Node) -> Node:
        return tabulated(apply(function, *(leaf if each is first else each for each in node.arguments)), most_tables)

    return map_leaves(table, at)


def by_cells(node: Node) -> Node:
    """A lookup by a number such as 10 * row + column, as one by the row and the column."""
    if isinstance(node, Switch) and node.lists_values and isinstance(node.subject, Apply):
        sizes = [len(step.branches) // 2 for step in descendants(node.subject) if isinstance(step, Switch)]
        if math.prod(sizes) <= _MOST_CELLS:
            return switch(tabulated(node.subject, len(sizes)), node.points, node.branches)
    return node


def is_null_when(node: Node, subject: Node, piece: Piece | None) -> bool:
    """Whether `node` is sure to be NULL wherever `subject` lies in `piece` or, given None, is NULL."""
    known: dict[Node, bool] = {NULL: True, UNKNOWN: True, subject: piece is None}

    def is_null(each: Node) -> bool:
        if each not in known:
            if each.height <= subject.height or not subject.columns <= each.columns:
                return False
            if isinstance(each, Switch) and each.subject is subject:
                known[each] = all(is_null(each.branches[at]) for at in covering(each.points, piece))
            elif isinstance(each, Switch):
                known[each] = all(map(is_null, each.branches[-1:] if is_null(each.subject) else each.branches))
            else:
                known[each] = any(map(is_null, each.readers[min(subject.columns)]))
        return known[each]

    return is_null(node)


def recode(subject: Node, results: Mapping[Any, Node], otherwise: Node, if_null: Node) -> Node:
    """The result that is listed for the subject's value."""
    _require_one_type(results)
    points = sorted(point for point in results if point not in (_LARGEST, -_LARGEST))
    branches = [branch for point in points for branch in (otherwise, results[point])]
    return switch(subject, points, [*branches, otherwise, if_null])


def compare(comparison: str, left: Node, right: Node) -> Node:
    holds = _COMPARISONS[comparison]
    if isinstance(left, Constant) and not isinstance(right, Constant):
        return compare(_MIRRORED[comparison], right, left)
    if isinstance(right, Constant):
        if (point := right.value) is None:
            return NULL
        if isinstance(point, str) and comparison not in ("==", "!="):
            raise InputError(f"text can be tested for equality, but not put in order with {point!r}.")
        if not isinstance(point, str) and abs(point) == _LARGEST:
            return switch(left, (), (constant(holds(0, point)), NULL))
        return switch(left, (point,), [*(constant(holds(side, 0)) for side in (-1, 0, 1)), NULL])
    if left is right:
        return switch(left, (), (constant(holds(0, 0)), NULL))
    if left.gives_text or right.gives_text:
        table, other, test = (left, right, comparison) if left.is_table else (right, left, _MIRRORED[comparison])
        if not table.is_table:
            raise InputError("two columns of text are compared, which a spec cannot do. Compute that as a column.")
        return map_leaves(table, lambda leaf: compare(test, leaf, other))
    # Each pair has few spellings, so that the tests of one CASE meet in one switch.
    if comparison in (">", "<="):
        return compare(_MIRRORED[comparison], right, left)
    plain = Apply.of("<" if comparison in ("<", ">=") else "==", (left, right))
    return choose(plain, *((ONE, ZERO) if comparison in ("<", "==") else (ZERO, ONE)), NULL)


def choose(condition: Node, if_true: Node, if_false: Node, if_null: Node) -> Node:
    return switch(condition, (0.0,), (if_true, if_false, if_true, if_null))


def negation(condition: Node) -> Node:
    return choose(condition, ZERO, ONE, NULL)


def all_of(conditions: Sequence[Node]) -> Node:
    def both(left: Node, right: Node) -> Node:
        return choose(left, choose(right, ONE, ZERO, NULL), ZERO, choose(right, NULL, ZERO, NULL))

    return balanced(both, conditions) if conditions else ONE


def any_of(conditions: Sequence[Node]) -> Node:
    return negation(all_of(list(map(negation, conditions))))


def is_null(node: Node) -> Node:
    return switch(node, (), (ZERO, ONE))


def filled(node: Node, stand_in: Node) -> Node:
    return switch(node, (), (node, stand_in))


def first_of(cases: Iterable[tuple[Node, Node]], otherwise: Node) -> Node:
    """The result of the first condition that is true. Merging by halves keeps a long list quick."""

    @cache
    def is_open(node: Node) -> bool:
        return node is UNMATCHED or (isinstance(node, Switch) and any(map(is_open, set(node.branches))))

    @cache
    def merged(first: Node, rest: Node) -> Node:
        if not isinstance(first, Switch) or not is_open(first):
            return rest if first is UNMATCHED else first
        if not isinstance(rest, Switch) or rest.subject is not first.subject:
            return switch(first.subject, first.points, [merged(branch, rest) for branch in first.branches])
        _require_one_type([*first.points[:1], *rest.points[:1]])
        points = sorted({*first.points, *rest.points})
        return switch(first.subject, points, list(map(merged, _spread(first, points), _spread(rest, points))))

    return balanced(merged, [*(choose(test, result, UNMATCHED, UNMATCHED) for test, result in cases), otherwise])


def first_true(conditions: Iterable[Node], otherwise: Node) -> Node:
    """The number, from 0, of the first condition that is true."""
    return first_of(((test, constant(number)) for number, test in enumerate(conditions)), otherwise)


def as_rules(conditions: Sequence[Node], most_subjects: int) -> Sequence[Node]:
    """Conditions on more subjects than this are no grid but a list of rules, and each is then kept whole."""
    if len({step.subject for each in conditions for step in choices(each)}) <= most_subjects:
        return conditions
    truths = (choose(each, ONE, ZERO, ZERO) for each in conditions)
    return [Apply.of("!=", (truth, ZERO)) if truth.columns else truth for truth in truths]


def picked(numbers: Node, results: Sequence[Node], otherwise: Node = NULL) -> Node:
    """The result of each number that `first_true` gives."""
    by_number = {constant(number): result for number, result in enumerate(results)}
    return map_leaves(numbers, lambda number: by_number.get(number, otherwise))


def _spread(node: Switch, points: Sequence[Any]) -> list[Node]:
    """Its branches, for more points than its own."""
    own, at, branches = set(node.points), 0, []
    for point in points:
        branches += [node.branches[at], node.branches[at + (point in own)]]
        at += 2 * (point in own)
    return [*branches, *node.branches[-2:]]


def extreme(function: str, values: Sequence[Node], *, skips_null: bool) -> Node:
    """The least (`min`) or the greatest (`max`)."""

    def of_two(left: Node, right: Node) -> Node:
        both = apply(function, left, right)
        if not skips_null:
            return both
        present = [each for each in (left, right) if is_null(each) is ZERO]
        return both if len(present) == 2 else filled(both, present[0] if present else filled(left, right))

    return balanced(of_two, values)


def is_total(node: Apply) -> bool:
    """Whether no number lies outside the function's domain. Overflow aside, that is."""
    last = node.arguments[-1]
    if node.function in ("/", "^") and isinstance(last, Constant) and isinstance(last.value, float):
        return last.value != 0 if node.function == "/" else last.value > 0 and last.value.is_integer()
    return node.function not in ("/", "^", "%%", "%/%", "log", "log2", "log10", "log1p", "sqrt", "logit")


def can_fail(node: Node) -> bool:
    """Whether it may be NULL in a row where no column is."""
    return any(
        not is_total(step) if isinstance(step, Apply) else not {NULL, UNKNOWN}.isdisjoint(step.branches[:-1])
        for step in descendants(node)
        if isinstance(step, Apply | Switch)
    )
