"""The expression tree. A plain `str` is a literal or a name, already spelt for the dialect.

Nodes are tuples, so equal trees are equal. Only `Named` and `Join` have an identity: they are what a query shares.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import TYPE_CHECKING, Literal, NamedTuple

from sqlgen.batching import batches

if TYPE_CHECKING:
    from sqlgen.model import ColumnType
    from sqlgen.sql.data_tables import DataTable

# How tightly operators bind, the loosest first. WORDS are those that merely follow one another.
CLAUSE, ALIAS, WORDS, OR, AND, COMPARISON, OTHER, SUM, PRODUCT, SIGN, CAST, ATOM = range(12)
#: Longer flat sums overflow the parsers' stacks, the shallowest at about 250 terms.
_LONGEST_CHAIN = 32
#: A longer sum only adds: on Postgres, a long irregular run of + and - takes a quarter more time.
_MOST_SIGNED = 200

Role = Literal["cheap", "shared", "tidy", "pinned", "once"]


class Operation(NamedTuple):
    """Operands of one strength, each after its operator. The first has none, unless it is a prefix such as a sign."""

    strength: int
    parts: tuple[tuple[str, Node], ...]
    tall: bool = False  # one part a line, even if all would fit on one


class Bracketed(NamedTuple):
    """A call, a list, a subscript or plain parentheses. With no brackets, items for a pattern's own."""

    head: Node
    brackets: str
    items: tuple[Node, ...]
    tall: bool = False


class Case(NamedTuple):
    subject: Node | None
    branches: tuple[tuple[Node, Node], ...]
    otherwise: Node | None = None
    tall: bool = False


class Noted(NamedTuple):
    """The comment is printed only where the node has a line to itself."""

    node: Node
    comment: str


class Source(NamedTuple):
    column: str


@dataclass(eq=False)
class Named:
    """A value that the plan may compute once, under a name made from `hint`, or else write out at each use.

    A "cheap" value gets a name if it is used often, a "shared" one if twice, a "tidy" one wherever that is free, and
    a "pinned" one in every query. One that must be computed "once", outside any loop, may be in an expression too.
    """

    hint: str
    value: Node
    role: Role = "shared"
    is_input: bool = False  # only prepares a source column
    stage: str = "shared"  # what to call a stage that computes it
    owner: str = ""  # the calculation's value that it belongs to
    kind: ColumnType = "number"  # a variable of this type can hold it
    serial: int = field(default_factory=count().__next__)  # follows the spec's order


@dataclass(eq=False)
class Join:
    """A lookup table, joined where its first column equals `value`; or `relation`, crossed once `value` is known."""

    alias: str
    value: Node
    table: DataTable | None = None
    relation: str = ""


class Field(NamedTuple):
    join: Join
    column: str


Reference = Source | Named | Field
Node = str | Operation | Bracketed | Case | Noted | Source | Named | Field


def case(
    branches: Iterable[tuple[Node, Node]], otherwise: Node | None = None, *, on: Node | None = None, tall: bool = False
) -> Node:
    listed = tuple(branches)
    return Case(on, listed, otherwise, tall and len(listed) > 1) if listed else otherwise or "NULL"


def where_known(value: Node, then: Node) -> Node:
    return case([(compare(value, "IS NOT", "NULL"), then)])


def compare(left: Node, operator: str, right: Node) -> Node:
    return Operation(COMPARISON, (("", left), (operator, right)))


def among(value: Node, options: Sequence[Node]) -> Node:
    return compare(value, "=", options[0]) if len(options) == 1 else compare(value, "IN", call("", options))


def call(function: str, arguments: Iterable[Node]) -> Node:
    return Bracketed(function, "()", tuple(arguments))


def items(nodes: Iterable[Node], *, tall: bool = False) -> Node:
    return Bracketed("", "", tuple(nodes), tall)


def chain(strength: int, operator: str, operands: Sequence[Node], *, tall: bool = False) -> Node:
    is_signed = operator == "+" and len(operands) <= _MOST_SIGNED

    def joined(part: Sequence[Node]) -> Node:
        rest = [_signed(operand) if is_signed else (operator, operand) for operand in part[1:]]
        return Operation(strength, (("", part[0]), *rest), tall) if rest else part[0]

    while len(operands) > _LONGEST_CHAIN:
        operands = [call("", [joined(part)]) for part in batches(operands, _LONGEST_CHAIN)]
    return joined(operands)


def total(terms: Sequence[Node], *, tall: bool = True) -> Node:
    return chain(SUM, "+", terms, tall=tall)


def product(factors: Sequence[Node]) -> Node:
    return chain(PRODUCT, "*", factors)


def _signed(term: Node) -> tuple[str, Node]:
    """A coefficient's minus sign becomes the sum's operator."""
    if isinstance(term, str) and term[0] == "-":
        return "-", term[1:]
    if isinstance(term, Operation) and term.strength == PRODUCT:
        sign, first = _signed(term.parts[0][1])
        return sign, term if sign == "+" else Operation(PRODUCT, (("", first), *term.parts[1:]))
    return "+", term


def references(node: Node, per_list: int = 0) -> tuple[list[Named | Join], int]:
    """The shared things that `node` mentions, once for each mention, and its size in other leaves.

    Each list of coefficients adds `per_list` to that.
    """
    found: list[Named | Join] = []
    size, waiting = 0, [node]
    while waiting:
        node = waiting.pop()
        if isinstance(node, (str, Source)):  # a tuple is quicker here than a union
            size += 1
        elif isinstance(node, Named):
            found.append(node)
        elif isinstance(node, Field):
            found.append(node.join)
        elif isinstance(node, Noted):
            waiting.append(node.node)
        else:
            size += per_list * node.tall
            waiting += _children(node)
    return found[::-1], size


def depth(node: Node, named: Container[Named]) -> int:
    """About how much of a parser's stack the text takes, with the values that are not `named` written out."""
    if isinstance(node, Named):
        return 0 if node in named else depth(node.value, named)
    if isinstance(node, Noted):
        return depth(node.node, named)
    if isinstance(node, str | Source | Field):
        return 0
    return (2 if isinstance(node, Operation) else 5) + max(depth(child, named) for child in _children(node))


def _children(node: Operation | Bracketed | Case) -> list[Node]:
    if isinstance(node, Operation):
        return [operand for _, operand in node.parts]
    if isinstance(node, Bracketed):
        return [node.head, *node.items]
    return [part for part in (node.subject, *(p for branch in node.branches for p in branch), node.otherwise) if part]
