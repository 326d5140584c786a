"""What the values of one query have in common: its dialect, its names, its joins and the values that it shares."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from sqlgen.batching import batches
from sqlgen.model import ColumnType, Level
from sqlgen.sql.data_tables import DataTable
from sqlgen.sql.dialect import Dialect
from sqlgen.sql.tree.nodes import OTHER, Join, Named, Node, Role, call, case, chain, items

_MOST_ARGUMENTS = 100  # SQLite and Trino take 127
_MOST_BRANCHES = 200  # ZetaSQL overflows its stack on 1,000


@dataclass
class Scope:
    dialect: Dialect
    #: Gives what FROM or JOIN reads for a table. A bare expression has none, since it can join nothing.
    relation: Callable[[DataTable], str] | None = None
    #: Whether a value can be computed once. If not, it is written again at each use.
    can_share: bool = True
    #: The columns are a function's parameters, and so of known types.
    is_typed: bool = False
    #: Many bands are looked up in a table, which can be stored outside the query.
    has_band_tables: bool = False
    has_lists: bool = False  # some coefficients are found by their place in a list
    owner: str = ""  # the value of a calculation that is being written
    results: dict[str, Node] = field(default_factory=dict)  # a calculation's, by the name that later values read
    joins: dict[tuple[Node, tuple[Level, ...]], Join] = field(default_factory=dict)  # by key and levels
    ctes: list[str] = field(default_factory=list)  # those that come before the stages
    #: The values that can pass a double's range in a product: 1 if they may be tiny, and 2 if huge as well.
    extremes: dict[Node, int] = field(default_factory=dict)
    unbounded: set[Node] = field(default_factory=set)  # the expressions that may be NaN or infinite
    as_shown: dict[str, None] = field(default_factory=dict)  # the columns in which a `real` is not simply widened
    _shared: dict[Node, Named] = field(default_factory=dict)
    _lookup_columns: dict[str, str] = field(default_factory=dict)
    _names: Counter[str] = field(default_factory=Counter)

    def reserve(self, names: Iterable[str]) -> None:
        self._names.update(name.lower() for name in names)

    def unique_name(self, hint: str, suffix: str = "") -> str:
        """A name that needs no quotes, and that nothing else in the query has."""
        stem = "_".join(re.findall("[a-z0-9]+", hint.lower()))[:50].rstrip("_")
        stem = stem if stem[:1].isalpha() else f"value_{stem}".rstrip("_")
        name = first = stem + suffix
        while self._names[name] or name in self.dialect.reserved:
            self._names[first] = max(self._names[first], 1) + 1
            name = f"{stem}_{self._names[first]}{suffix}"
        self._names[name] += 1
        return name

    def lookup_column(self, hint: str) -> str:
        """A name that every lookup table may use, and nothing else."""
        if hint not in self._lookup_columns:
            self._lookup_columns[hint] = self.unique_name(hint)
        return self._lookup_columns[hint]

    def share(
        self, hint: str, value: Node, role: Role = "shared", *, is_input: bool = False, kind: ColumnType = "number"
    ) -> Node:
        """`value` in a form that is fit to repeat. Equal values become one."""
        if isinstance(value, str | Named):
            return value
        if (named := self._shared.get(value)) is None:
            stage, owner = ("inputs", "") if is_input else ("shared", self.owner)
            named = self._shared[value] = Named(hint, value, role, is_input, stage, owner, kind)
        elif named.owner != self.owner:  # what two values share belongs to neither
            named.owner = ""
        return named

    def step(self, hint: str, value: Node, stage: str, role: Role = "pinned", kind: ColumnType = "number") -> Node:
        """A value with a name of its own, which in a calculation is made from that of the value being written."""
        name = self.owner if self.owner and hint == "prediction" else f"{self.owner}_{hint}"
        return Named(name, value, role, stage=stage, owner=self.owner, kind=kind)

    def apply(self, pattern: str, /, hint: str = "value", **values: Node) -> Node:
        """A dialect's pattern, sharing whatever it mentions twice."""
        for slot, value in values.items():
            if pattern.count(f"{{{slot}}}") > 1:
                values[slot] = self.share(hint, value)
        return self.dialect.node(pattern, **values)

    def finite(self, value: Node, hint: str = "value") -> Node:
        """`value`, or NULL where it is NaN or infinite."""
        return self.apply(self.dialect.columns.finite, hint, x=value)

    def greatest(self, values: Sequence[Node]) -> Node:
        while len(values) > _MOST_ARGUMENTS:
            values = list(map(self.greatest, batches(values, _MOST_ARGUMENTS)))
        return self.apply(self.dialect.functions["greatest"], arguments=items(values)) if values[1:] else values[0]

    def listed(self, values: Sequence[Node], *, tall: bool = False) -> Node:
        """The items of a list, in parts if the dialect's lists are short."""
        if not (part := self.dialect.lookups.list_part):
            return items(values, tall=tall)
        return items(self.apply(part, values=items(each, tall=tall)) for each in batches(values, 2 * _MOST_ARGUMENTS))

    def element(self, values: Sequence[Node], position: Node) -> Node:
        self.has_lists = True
        return self.apply(
            self.dialect.lookups.element, "position", values=self.listed(values, tall=True), position=position
        )

    def concat(self, texts: Sequence[Node]) -> Node:
        return self.apply(self.dialect.functions["concat"], arguments=items(texts), joined=chain(OTHER, "||", texts))

    def label_at(self, top: Node, values: Sequence[Node], labels: Sequence[str]) -> Node:
        """The label of the first value that equals `top`, or NULL if that is."""
        key = self.dialect.node(self.dialect.functions["never_null"], a=top)
        return self.first_match(key, list(zip(values, labels, strict=True)))

    def first_match(
        self, key: Node | None, branches: Sequence[tuple[Node, Node]], otherwise: Node | None = None
    ) -> Node:
        """A CASE of any length, one branch a line. In a long one, a result that is NULL lets later branches match."""
        if len(branches) <= _MOST_BRANCHES:
            return case(branches, otherwise, on=key, tall=True)
        parts = [case(part, on=key, tall=True) for part in batches(branches, _MOST_BRANCHES)]
        parts += [otherwise] if otherwise else []
        while len(parts) > 1:
            parts = [call("COALESCE", part) if part[1:] else part[0] for part in batches(parts, _MOST_ARGUMENTS)]
        return parts[0]
