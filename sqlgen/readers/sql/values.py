"""What a SQL expression comes to, and the rows and scopes in which its names are looked up."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from sqlglot import exp

from sqlgen.readers.core.symbolic.nodes import ONE, Node

Kind = Literal["integer", "decimal", "double", "date", "text"]
_WIDENING: tuple[Kind, ...] = ("integer", "decimal", "double", "date", "text")


class Typed(NamedTuple):
    """A number or text. Its kind holds if the `unsure` columns, whose types the query does not show, are integers."""

    node: Node
    kind: Kind = "integer"
    unsure: frozenset[str] = frozenset()
    #: For text that is compared byte for byte, whatever the dialect's default.
    is_exact: bool = False


class Edited(NamedTuple):
    """Text after a function such as UPPER. One that only adds a `suffix` can be undone."""

    text: Typed
    edit: Callable[[str], str | float | None]
    suffix: str = ""


def as_exact(value: Value) -> Value:
    """Text that is compared byte for byte."""
    if isinstance(value, Edited):
        return value._replace(text=value.text._replace(is_exact=True))
    return value._replace(kind="text", is_exact=True) if isinstance(value, Typed) else value


def typed_as(node: Node, operands: Iterable[Typed]) -> Typed:
    """With the type that these operands have in common."""
    given = list(operands)
    kind = _WIDENING[max((_WIDENING.index(each.kind) for each in given), default=0)]
    return Typed(node, kind, frozenset().union(*(each.unsure for each in given if kind in ("integer", "decimal"))))


@dataclass
class Cell:
    """A column of a row, read only if something needs it."""

    name: str
    read: Callable[[], Value]
    #: The item of a select list that gives it, and its place there.
    item: exp.Expr | None = None
    position: int = 0

    @classmethod
    def of(cls, name: str, value: Value) -> Cell:
        return cls(name, lambda: value)

    @cached_property
    def value(self) -> Value:
        return self.read()

    def get(self) -> Value:
        return self.value


@dataclass
class Row:
    """One row of a literal table, or the row that stands for each row of the real one."""

    cells: dict[str, Cell] = field(default_factory=dict)
    is_real: bool = False
    #: It has the real table's own columns too, whatever those are.
    is_open: bool = False
    #: Where the row exists. That of a real row is always 1.
    condition: Node = ONE
    #: After SELECT DISTINCT: the columns that tell it from the other rows.
    keys: tuple[Cell, ...] | None = None
    #: The columns that it is joined USING. Such a name, with no table before it, is the other side's.
    using: frozenset[str] = frozenset()


#: The last three are an array, a map and a struct.
Value = Typed | Edited | list["Value"] | dict[str, Typed] | Row


@dataclass(frozen=True)
class Scope:
    rows: Mapping[str, Row] = field(default_factory=dict)
    outer: Scope | None = None
    #: The common table expressions in reach.
    tables: Mapping[str, Callable[[], list[Row]]] = field(default_factory=dict)
    #: In a dialect that lets a select list read its own names: those, and the place of the item that reads.
    aliases: Mapping[str, Cell] = field(default_factory=dict)
    position: int = 0

    def outwards(self) -> Iterator[Scope]:
        yield self
        yield from self.outer.outwards() if self.outer else ()

    def earlier(self, key: str) -> Cell | None:
        return cell if (cell := self.aliases.get(key)) and cell.position < self.position else None

    def later(self, key: str) -> Cell | None:
        return cell if (cell := self.aliases.get(key)) and cell.position > self.position else None
