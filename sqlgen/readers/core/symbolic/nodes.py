"""The graph of what a source computes. Equal nodes are one object, so a repeated formula costs nothing twice."""

from __future__ import annotations

import sys
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, TypeVar
from weakref import WeakValueDictionary

from sqlgen.errors import InputError

MAX_HEIGHT = 1_000
MAX_NODES = 1_000_000
_MOST_FRAMES = 60_000  # sqlglot's parser spends some 25 on each parenthesis

#: True and false are 1 and 0. An int is a code too long for a double.
Scalar = str | float | int | None
#: One value, where both ends are it, or all that lie strictly between two; None is no bound. NULL is no piece.
Piece = tuple[Any, Any]

Kind = TypeVar("Kind", bound="Node")


class Node:
    """Build one with `of`. `children` are distinct, and `height` counts the longest path down."""

    children: tuple[Node, ...]
    height: int
    columns: frozenset[str]
    #: A constant, or a choice among constants.
    is_table: bool
    #: Some of its results are text.
    gives_text = False
    _known: ClassVar[WeakValueDictionary[tuple[object, ...], Any]] = WeakValueDictionary()

    @classmethod
    def of(cls: type[Kind], *fields: object) -> Kind:
        node: Kind | None = cls._known.get(key := (cls, *fields))
        if node is None:
            node = cls._known[key] = cls(*fields)
            if node.height > MAX_HEIGHT or len(cls._known) > MAX_NODES:
                raise InputError(
                    f"the calculation passes the limit of {MAX_NODES:,} steps, {MAX_HEIGHT:,} deep. "
                    "Compute part of it as a column first."
                )
        return node

    @cached_property
    def readers(self) -> dict[str, list[Node]]:
        """The children that read each column."""
        found: dict[str, list[Node]] = {}
        for child in self.children:
            for column in child.columns:
                found.setdefault(column, []).append(child)
        return found

    def _link(self, children: Sequence[Node], *, is_table: bool = False) -> None:
        self.children, self.is_table = tuple(dict.fromkeys(children)), is_table
        self.height = 1 + max((child.height for child in self.children), default=0)
        read = [child.columns for child in self.children if child.columns]
        self.columns = read[0] if len(read) == 1 else frozenset().union(*read)


@dataclass(eq=False, repr=False)
class Constant(Node):
    value: Scalar

    def __post_init__(self) -> None:
        self._link((), is_table=True)
        self.gives_text = isinstance(self.value, str)


@dataclass(eq=False, repr=False)
class Field(Node):
    """A source column, with the number that stands in for NULL, and the range outside which a row has no score."""

    column: str
    missing: float | None
    valid: tuple[float, float] | None

    def __post_init__(self) -> None:
        self._link(())
        self.columns = frozenset([self.column])


@dataclass(eq=False, repr=False)
class Apply(Node):
    """A row of FUNCTIONS that gives NULL for NULL. `+` takes any number of arguments."""

    function: str
    arguments: tuple[Node, ...]

    def __post_init__(self) -> None:
        self._link(self.arguments)


@dataclass(eq=False, repr=False)
class Switch(Node):
    """Every condition and lookup: a branch for each piece into which the rising `points` cut the subject's values.

    The branches are for the gap below the first point, that point, the next gap and so on; the last is for NULL.
    Text is only ever tested for equality, so all its gaps have the same branch.
    """

    subject: Node
    points: tuple[Any, ...]
    branches: tuple[Node, ...]

    def __post_init__(self) -> None:
        self._link((self.subject, *self.branches), is_table=all(branch.is_table for branch in self.branches))
        self.gives_text = any(branch.gives_text for branch in self.branches)

    @property
    def on_text(self) -> bool:
        return bool(self.points) and isinstance(self.points[0], str)

    @property
    def lists_values(self) -> bool:
        """Whether it only tests its subject for equality."""
        return len(set(self.branches[:-1:2])) == 1


@dataclass(eq=False, repr=False)
class Mark(Node):
    """A result that is no value."""

    meaning: str

    def __post_init__(self) -> None:
        self._link((), is_table=True)


NULL, ZERO, ONE = Constant.of(None), Constant.of(0.0), Constant.of(1.0)
#: Unlike NULL, it passes through every test, so that nothing can give the row a score.
UNKNOWN = Mark.of("a value that the spec cannot know")


@contextmanager
def within_limits() -> Iterator[None]:
    """Room to recurse through a graph, or a parser's tree, of any allowed height."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _MOST_FRAMES))
    try:
        yield
    except RecursionError:
        raise InputError("it nests deeper than the limit. Compute its inner parts as columns first.") from None
    finally:
        sys.setrecursionlimit(limit)


def pieces(points: Sequence[Any]) -> Iterator[Piece | None]:
    """What each branch of a switch on these points is for."""
    for below, point in zip((None, *points), points, strict=False):
        yield from ((below, point), (point, point))
    yield from ((points[-1] if points else None, None), None)


def covering(points: Sequence[Any], piece: Piece | None) -> range:
    """The positions of the branches that the values in `piece` take."""
    if piece is None:
        return range(2 * len(points) + 1, 2 * len(points) + 2)
    low, high = piece
    if low is not None and low == high:
        position = bisect_left(points, low) + bisect_right(points, low)
        return range(position, position + 1)
    first = 0 if low is None else 2 * bisect_right(points, low)
    return range(first, 2 * (len(points) if high is None else bisect_left(points, high)) + 1)


def descendants(*roots: Node) -> list[Node]:
    """Each node once, after its children."""
    found = dict.fromkeys(roots)
    for node in (waiting := list(found)):
        fresh = [child for child in node.children if child not in found]
        found.update(dict.fromkeys(fresh))
        waiting += fresh
    return sorted(found, key=lambda node: node.height)


def _options(node: Node) -> list[Node]:
    found: dict[Node, None] = {}

    def visit(each: Node) -> None:
        if each not in found:
            found[each] = None
            for branch in each.branches if isinstance(each, Switch) else ():
                visit(branch)

    visit(node)
    return list(found)


def choices(node: Node) -> list[Switch]:
    """The switches that lead to a node's result."""
    return [each for each in _options(node) if isinstance(each, Switch)]


def leaves(node: Node) -> list[Node]:
    """The results among which those choose, in order."""
    return [each for each in _options(node) if not isinstance(each, Switch)]


def positions_of(branches: Sequence[Node]) -> dict[Node, list[int]]:
    """Where each distinct branch stands."""
    positions: dict[Node, list[int]] = {}
    for at, branch in enumerate(branches):
        positions.setdefault(branch, []).append(at)
    return positions


def is_absent(node: Node) -> bool:
    return node is NULL or node is UNKNOWN


def is_test(node: Node) -> bool:
    return isinstance(node, Apply) and node.function in ("<", "==", "!=")
