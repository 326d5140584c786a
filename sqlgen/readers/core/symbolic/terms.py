"""A sum multiplied out into a model's terms.

A term is NULL wherever one of its factors is, but a switch reads only the branch that it chooses. So a branch becomes a
factor only if the sum is NULL anyway wherever that branch is.
"""

from collections.abc import Callable
from decimal import Decimal
from functools import cache, partial, reduce
from typing import NamedTuple

from sqlgen.readers.core.features import LARGEST_FOLDED_SHIFT, MAX_SUMMANDS
from sqlgen.readers.core.symbolic.axes import lists_levels
from sqlgen.readers.core.symbolic.nodes import (
    ZERO,
    Apply,
    Constant,
    Field,
    Node,
    Switch,
    is_absent,
    is_test,
    pieces,
    positions_of,
)
from sqlgen.readers.core.symbolic.operations import apply, is_null, is_null_when, is_total, tabulated

#: Deeper choices are a tree, and read better as one.
_MOST_TABLES = 4


class Weights(NamedTuple):
    """A number for some of a switch's branches, by position. Where the switch is NULL, so is this."""

    switch: Switch
    by_position: dict[int, Decimal]


class Summand(NamedTuple):
    #: In decimal, so that 0.8 * 0.35 is written as 0.28.
    weight: Decimal
    tables: tuple[Weights, ...] = ()
    factors: tuple[Node, ...] = ()


_ONE = Decimal(1)


def _number(node: Node) -> Decimal | None:
    return Decimal(repr(node.value)) if isinstance(node, Constant) and isinstance(node.value, float | int) else None


class Expansion:
    """`is_named` tells the nodes that stay one factor, under their own names."""

    def __init__(self, total: Node, is_named: Callable[[Node, bool], bool]) -> None:
        self._is_named = is_named
        self._has_no_score = cache(partial(is_null_when, total))
        self._of_switch = cache(self._of_switch)  # type: ignore[method-assign]
        self._is_safe = cache(self._is_safe)  # type: ignore[method-assign]
        self.summands = self._opened(total, is_scaled=False)

    def _of(self, node: Node, *, is_scaled: bool) -> list[Summand]:
        return [Summand(_ONE, (), (node,))] if self._is_named(node, is_scaled) else self._opened(node, is_scaled)

    def _opened(self, node: Node, is_scaled: bool) -> list[Summand]:
        whole = [Summand(_ONE, (), (node,))]
        if (number := _number(node)) is not None:
            return [Summand(number)]
        match node:
            case Apply("+", arguments):
                return [summand for each in arguments for summand in self._of(each, is_scaled=is_scaled)]
            case Apply("negative", (value,)):
                return _scaled(self._of(value, is_scaled=is_scaled), -_ONE)
            case Apply("*", (Constant() as scale, value) | (value, Constant() as scale)):
                return _folded(self._of(value, is_scaled=True), _number(scale) or Decimal(0), value)
            case Apply("/", (value, bottom)) if divisor := _number(bottom):
                return _folded(self._of(value, is_scaled=True), 1 / divisor, value)
            case Apply("*", arguments):
                left, right = (self._unless_plain(each) for each in arguments)
                return [_product(a, b) for a in left for b in right] if len(left) * len(right) < MAX_SUMMANDS else whole
            case Apply("/", (top, bottom)) if top.columns and len(single := self._of(top, is_scaled=True)) == 1:
                weight, tables, factors = single[0]
                numerator = reduce(lambda a, b: apply("*", a, b), factors) if factors else 1.0
                return [Summand(weight, tables, (apply("/", numerator, bottom),))]
        table = tabulated(node)
        return (isinstance(table, Switch) and self._of_switch(table, _MOST_TABLES)) or whole

    def _unless_plain(self, node: Node) -> list[Summand]:
        """Multiplying out (x - mean) * (y - mean) would lose digits, and read worse."""
        summands = self._of(node, is_scaled=True)
        return summands if len(summands) == 1 or any(s.tables for s in summands) else [Summand(_ONE, (), (node,))]

    def _of_switch(self, node: Switch, most_tables: int) -> list[Summand] | None:
        subject, branches = node.subject, node.branches
        if not node.points:
            present, absent = map(_number, branches)
            if not isinstance(subject, Field) or present is None:
                return None
            if absent is None:
                return [Summand(_ONE, (Weights(node, {0: present}),))] if is_absent(branches[1]) else None
            return [*[Summand(present)] * bool(present), Summand(absent - present, (), (is_null(subject),))]
        if not most_tables or is_test(subject) or not self._fits_an_axis(node):
            return None
        numbers = {at: number for at, branch in enumerate(branches) if (number := _number(branch))}
        positions = {branch: dict.fromkeys(at, _ONE) for branch, at in positions_of(branches).items() if branch.columns}
        summands = [Summand(_ONE, (Weights(node, numbers),))] if numbers or not positions else []
        for branch, chosen in positions.items():
            if branch.columns & subject.columns and not lists_levels(node):  # a hinge, or a piece of a spline
                return None
            if isinstance(branch, Switch) and not self._is_named(branch, True):
                inner = self._of_switch(branch, most_tables - 1)
            else:
                inner = self._of(branch, is_scaled=True)
            if inner is None or not all(map(self._is_harmless, inner)) or len(summands) > MAX_SUMMANDS:
                return None
            summands += [_product(Summand(_ONE, (Weights(node, chosen),)), each) for each in inner]
        return summands

    def _fits_an_axis(self, node: Switch) -> bool:
        """An axis has no score outside its edges, or for what it does not list, but cannot have a hole."""
        if lists_levels(node):
            return is_absent(node.branches[0]) or not any(map(is_absent, node.branches[:-1]))
        live = [at for at, branch in enumerate(node.branches[:-1]) if at % 2 == 0 and not is_absent(branch)]
        return bool(live) and not any(map(is_absent, node.branches[live[0] : live[-1]]))

    def _is_harmless(self, summand: Summand) -> bool:
        return all(map(self._is_safe, summand.factors)) and all(self._is_safe(each.switch) for each in summand.tables)

    def _is_safe(self, node: Node) -> bool:
        """Whether the node, or a switch's own choice, is NULL only in rows that have no score anyway."""
        if isinstance(node, Switch):
            taken = zip(pieces(node.points), node.branches, strict=True)
            absent = [piece for piece, branch in taken if is_absent(branch)]
            if all(self._has_no_score(node.subject, p) if p else self._is_safe(node.subject) for p in absent):
                return all(self._is_safe(branch) for branch in set(node.branches) if branch.columns)
        elif isinstance(node, Apply):
            return (is_total(node) and all(map(self._is_safe, node.children))) or self._has_no_score(node, None)
        elif not isinstance(node, Field) or node.missing is not None:
            return True
        return self._has_no_score(node, None)


def _scaled(summands: list[Summand], scale: Decimal) -> list[Summand]:
    return [summand._replace(weight=summand.weight * scale) for summand in summands]


def _folded(summands: list[Summand], scale: Decimal, node: Node) -> list[Summand]:
    """A scaled input's shift joins the intercept, unless it is so large that this would cost digits."""
    shift = abs(scale * sum(weight for weight, tables, factors in summands if not tables and not factors))
    is_centred = len(summands) == 2 and not any(summand.tables for summand in summands)
    return [Summand(scale, (), (node,))] if is_centred and shift > LARGEST_FOLDED_SHIFT else _scaled(summands, scale)


def _product(left: Summand, right: Summand) -> Summand:
    return Summand(left.weight * right.weight, left.tables + right.tables, left.factors + right.factors)


def without_offset(summands: list[Summand]) -> tuple[list[Summand], Node]:
    """The rest, and a logarithm that has no coefficient, or else 0."""
    for at, summand in enumerate(summands):
        match summand:
            case Summand(1, (), (Apply("log", _) as offset,)) if len(summands) > 1:
                return summands[:at] + summands[at + 1 :], offset
    return summands, ZERO
