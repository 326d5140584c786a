"""Following a query's tables: CTEs, subqueries, lateral joins and literal tables, down to the one real table."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial

from sqlglot import exp

from sqlgen.errors import InputError
from sqlgen.readers.core.symbolic.nodes import NULL, ONE, UNKNOWN, ZERO, Node, leaves
from sqlgen.readers.core.symbolic.operations import all_of, by_cells, constant, first_true, picked
from sqlgen.readers.sql.expressions import Reader
from sqlgen.readers.sql.functions.calls import Call
from sqlgen.readers.sql.functions.conditions import equal
from sqlgen.readers.sql.functions.containers import struct
from sqlgen.readers.sql.joins import joins_on_all, move_where_to
from sqlgen.readers.sql.parsing import refuse
from sqlgen.readers.sql.values import Cell, Row, Scope, Typed, Value, typed_as

_OF_MANY_ROWS = {"group": "GROUP BY", "having": "HAVING", "qualify": "QUALIFY", "laterals": "LATERAL VIEW"}
_ONE_ROW = "A spec scores each row from its own columns."


@dataclass
class Trace:
    """What was read of a query, which is all that its proof runs."""

    #: The query's own names for what it computes.
    names: dict[Node, str] = field(default_factory=dict)
    #: Each mention of the real table.
    tables: list[exp.Table] = field(default_factory=list)
    joins_back: bool = False
    #: The ids of the SELECTs whose rows are distinct ones.
    distinct: set[int] = field(default_factory=set)
    #: The ids of the select items and CTEs that the outputs need.
    needed: set[int] = field(default_factory=set)
    visited: dict[int, exp.Select] = field(default_factory=dict)
    #: Each SELECT over the real rows, by its id; and those with a star, which would pass on a row's number.
    selects: dict[int, exp.Select] = field(default_factory=dict)
    numbered: set[int] = field(default_factory=set)


class Query(Reader):
    @cached_property
    def trace(self) -> Trace:
        return Trace()

    def final_row(self) -> Row:
        query = self.query
        if not query.args.get("from_"):
            query.set("from_", exp.From(this=exp.to_table("source")))
        unnamed = [item for item in query.expressions if not name_of(item) and not star_of(item)]
        for number, item in enumerate(unnamed, 1):
            item.replace(named := exp.Alias(alias=exp.to_identifier(f"prediction_{number}".removesuffix("_1"))))
            named.set("this", item)
        first, *others = self._rows(query, Scope())
        if others or not first.is_real:
            refuse(query, "the query reads no real table. Put the rows to score in its FROM.")
        return first

    def subquery(self, query: exp.Expr, scope: Scope) -> Value:
        return next(iter(self._one_of(self._literal_rows(query, scope), query, NULL).cells.values())).value

    def column_of(self, table: exp.Expr, scope: Scope) -> list[Value]:
        rows = self._literal_rows(table, scope)
        if any(row.condition is not ONE for row in rows):
            refuse(table, "the list after IN must be the same for every row. Write it as a join.")
        return [next(iter(row.cells.values())).value for row in rows]

    def _literal_rows(self, query: exp.Expr, scope: Scope) -> list[Row]:
        rows = self._rows(query, scope)
        if any(row.is_real for row in rows):
            refuse(query, f"this subquery reads the rows of a real table. {_ONE_ROW} Compute it as a column first.")
        return rows

    def _rows(self, node: exp.Expr, scope: Scope) -> list[Row]:
        if isinstance(node, exp.Query) and node.ctes:
            scope = self._with_ctes(node, scope)
        match node:
            case exp.Select():
                return self._selected(node, scope)
            case exp.Subquery() | exp.Lateral() | exp.Paren() if not node.args.get("joins"):
                rows = self._rows(node.this, scope)
            case exp.Union():
                rows = self._stacked(node, scope)
            case exp.Values():
                rows = self._values(node, scope)
            case exp.Unnest(expressions=[array]):
                rows = self._unnested(node, Call(self, node, scope).array(array))
            case exp.Table(this=exp.Identifier() as name) if not node.args.get("pivots"):
                rows = self._table(node, None if node.db else scope.tables.get(self.columns.key(name)))
            case _:
                shown = Call(self, node, scope).shown
                refuse(node, f"{shown} is not a table that sqlgen can follow. Name a plain one.")
        return self._renamed(rows, node)

    def _with_ctes(self, query: exp.Query, scope: Scope) -> Scope:
        def rows(cte: exp.CTE, within: Scope) -> list[Row]:
            self.trace.needed.add(id(cte))
            return self._renamed(self._rows(cte.this, within), cte)

        for cte in query.ctes:
            table = {self.columns.key(cte.args["alias"].this): cache(partial(rows, cte, scope))}
            scope = replace(scope, tables={**scope.tables, **table})
        return scope

    def _table(self, node: exp.Table, cte: Callable[[], list[Row]] | None) -> list[Row]:
        if cte:
            return cte()
        if any(other.parts != node.parts for other in self.trace.tables):
            refuse(
                node,
                f"the query reads a second real table, {node.name}. If that holds coefficients, put its rows in the "
                "query as VALUES. If it holds inputs, join the two in a view first, and score that.",
            )
        self.trace.tables.append(node)
        return [Row(is_real=True, is_open=True)]

    def _renamed(self, rows: list[Row], node: exp.Expr) -> list[Row]:
        names = node.args["alias"].columns if node.args.get("alias") and not isinstance(node, exp.Unnest) else []
        if names and any(row.is_open for row in rows):
            refuse(node, "these names are given by position, and the real table's columns are unknown. Use AS.")
        return [self._with_names(row, names) for row in rows] if names else rows

    def _with_names(self, row: Row, names: Sequence[exp.Expr]) -> Row:
        cells = list(row.cells.items())
        named = {
            self.columns.key(name): Cell(name.name, cell.get) for name, (_, cell) in zip(names, cells, strict=False)
        }
        return replace(row, cells=named | dict(cells[len(names) :]))

    # Literal tables

    def _values(self, node: exp.Values, scope: Scope) -> list[Row]:
        listed, names = node.expressions, []
        match listed:
            case [exp.Tuple(expressions=[exp.Literal(name=structure), exp.Tuple(), *_]) as only]:  # ClickHouse's
                listed, names = only.expressions[1:], [exp.to_identifier(c.split()[0]) for c in structure.split(",")]
        call = Call(self, node, scope)
        return [self._with_names(row, names) for row in _named_alike([struct(call, row.expressions) for row in listed])]

    def _unnested(self, node: exp.Unnest, items: Sequence[Value]) -> list[Row]:
        alias = node.args.get("alias")
        names = (alias.columns or [alias.this]) if alias else []
        if all(isinstance(item, Row) for item in items):
            structs = _named_alike([item for item in items if isinstance(item, Row)])
            return [self._with_names(row, names if len(names) > 1 else []) for row in structs]
        return [self._with_names(Row({"unnest": Cell.of("unnest", item)}), names) for item in items]

    def _stacked(self, node: exp.Expr, scope: Scope) -> list[Row]:
        parts = []
        while isinstance(node, exp.Union):
            parts.append(node.expression)
            node = node.this
        rows = [row for part in (node, *reversed(parts)) for row in self._rows(part, scope)]
        if any(row.is_real for row in rows):
            refuse(parts[-1], "UNION stacks real rows here. Import each side by itself.")
        return _named_alike(rows)

    def _one_of(self, rows: Sequence[Row], place: exp.Expr, unmatched: Node) -> Row:
        """The row whose condition holds."""
        if len(rows) == 1 and rows[0].condition is ONE:
            return rows[0]
        conditions = [row.condition for row in rows]
        first, numbers = first_true(conditions, unmatched), list(map(constant, range(len(rows))))
        if not rows or picked(first_true(conditions[::-1], unmatched), numbers[::-1]) is not first:
            refuse(place, f"a row can match {'several' if rows else 'no'} rows of this table. Give each key once.")
        chosen = by_cells(first)

        def column(key: str) -> Typed:
            values = [self.plain(row.cells[key].value) for row in rows]
            return typed_as(picked(chosen, [value.node for value in values]), values)

        if UNKNOWN in leaves(chosen):
            self.remarks.add(place, "this join drops the rows that match nothing. A score that reads it is NULL there.")
        return Row({key: Cell(cell.name, partial(column, key)) for key, cell in rows[0].cells.items()})

    # SELECT

    def _selected(self, query: exp.Select, outer: Scope) -> list[Row]:
        for clause, words in _OF_MANY_ROWS.items():
            if found := query.args.get(clause):
                refuse(found[0] if isinstance(found, list) else found, f"{words} works on many rows. {_ONE_ROW}")
        self.trace.visited[id(query)] = query
        rows = [self._projected(query, scope) for scope in self._sources(query, outer)]
        match query.expressions:
            case [exp.Alias(this=exp.Explode(this=array)) as item] if not query.args.get("from_"):
                self.trace.needed.add(id(item))
                return [
                    Row({self.columns.key(item.args["alias"]): Cell.of(item.alias, each)})
                    for each in Call(self, item, outer).array(array)
                ]
        if any(row.is_real for row in rows):
            self.trace.selects[id(query)] = query
            if rows[0].keys is not None:
                self.trace.distinct.add(id(query))
            if limit := query.args.get("limit"):
                self.remarks.add(limit, "a spec cannot hold this limit on the rows: it scores them all.")
        elif query.args.get("limit") and len(rows) > 1:
            refuse(query.args["limit"], "this keeps only some rows of a literal table. Delete the others.")
        return [row for row in rows if row.condition not in (ZERO, NULL)]

    def _sources(self, query: exp.Select, outer: Scope) -> Iterator[Scope]:
        """A scope for each row that the select list is computed on."""
        start = Scope({}, outer, outer.tables)
        if not (source := query.args.get("from_")):
            yield start
            return
        rows, joins = self._rows(source.this, outer), list(query.args.get("joins") or ())
        scopes = [self._plus(start, source.this, row) for row in rows]
        if len(rows) > 1 and joins and not joins[0].side:  # the literal table may come first
            other = self._rows(joins[0].this, outer)
            if other and other[0].is_real:
                scopes = [self._joined(self._plus(start, joins[0].this, other[0]), joins.pop(0), source.this, rows)]
        for scope in scopes:
            for join in joins:
                scope = self._joined(scope, join, join.this, self._rows(join.this, scope))
            yield scope

    def _plus(self, scope: Scope, table: exp.Expr, row: Row) -> Scope:
        alias = table.args.get("alias")
        name = (alias.this or alias.columns[0]) if alias else table.this if isinstance(table, exp.Table) else None
        return replace(scope, rows={**scope.rows, self.columns.key(name) if name else f"#{len(scope.rows)}": row})

    def _joined(self, scope: Scope, join: exp.Join, table: exp.Expr, rows: list[Row]) -> Scope:
        if any(row.is_real for row in rows) and any(row.is_real for row in scope.rows.values()):
            return self._joined_back(self._plus(scope, table, rows[0]), join, rows[0])
        if join.side in ("RIGHT", "FULL") or join.method or join.kind in ("SEMI", "ANTI"):
            refuse(join, "only an inner, left or cross join to a literal table can be followed.")
        if len(rows) > 1 and not join.args.get("on") and not join.args.get("using"):
            move_where_to(join, table.alias_or_name)
        using = [each.find(exp.Identifier) or each for each in join.args.get("using") or ()]
        matched = []
        for row in rows:
            on = join.args.get("on")
            tests = [Call(self, join, self._plus(scope, table, row)).truth(on)] if on else []
            for name in using:
                if (cell := row.cells.get(self.columns.key(name))) is None:
                    refuse(join, f"the joined table has no column {name.name!r}.")
                tests.append(equal(Call(self, join, scope), self.column(name, None, scope), cell.value))
            matched.append(replace(row, condition=all_of([row.condition, *tests])))
        is_outer = join.side or join.this.args.get("cross_apply") is False
        if any(row.is_real for row in rows) and matched[0].condition is not ONE:
            refuse(join, "put the real table first in FROM, and join the literal one to it.")
        chosen = self._one_of(matched, join, NULL if is_outer else UNKNOWN)
        return self._plus(scope, table, replace(chosen, using=frozenset(map(self.columns.key, using))))

    def _joined_back(self, scope: Scope, join: exp.Join, row: Row) -> Scope:
        """Scores of the distinct inputs, joined on all of those to the rows that have them, are those rows' own."""
        if not joins_on_all(join, row.keys or ()):
            refuse(join, f"this joins real rows to real rows. {_ONE_ROW} Let each step select from the one before.")
        for key in row.keys or ():
            key.get()  # so that the proof runs it
        self.trace.joins_back = True
        return scope

    def _projected(self, query: exp.Select, scope: Scope) -> Row:
        is_real = any(row.is_real for row in scope.rows.values())
        row = Row(is_real=is_real, condition=self._where(query, scope, is_real=is_real))
        aliases: dict[str, Cell] = {}
        for position, item in enumerate(query.expressions, 1):
            if star := star_of(item):
                self._add_star(row, query, item, star, scope)
                continue
            name = name_of(item)
            within = replace(scope, aliases=aliases, position=position) if self.habits.reads_own_aliases else scope
            key = self.columns.key(name) if name else f"#{position}"
            read: Callable[[], Value] = partial(self._item, item, within)
            if isinstance(item, exp.Alias) and key in aliases and aliases[key].item != item:
                read = partial(refuse, item, f"two columns are called {item.alias}. Rename one.")
            row.cells[key] = Cell(name.name if name else "", read, item, position)
            if isinstance(item, exp.Alias):
                aliases[key] = row.cells[key]
        row.keys = next((each.keys for each in scope.rows.values() if each.is_real), None)
        if query.args.get("distinct") and not row.is_open:
            row.keys = tuple(row.cells.values())
        return row

    def _where(self, query: exp.Select, scope: Scope, *, is_real: bool) -> Node:
        where, call = query.args.get("where"), Call(self, query, scope)
        if not is_real:
            return all_of(
                [*(row.condition for row in scope.rows.values()), *([call.truth(where.this)] if where else [])]
            )
        if where:
            literal = {key for row in scope.rows.values() if not row.is_real for key in row.cells}
            is_fixed = all(self.columns.key(each.this) in literal for each in where.find_all(exp.Column))
            if not is_fixed or where.find(exp.Select) or call.truth(where.this) is not ONE:
                self.remarks.add(where, "a spec cannot hold this WHERE: it scores every row. Filter the rows yourself.")
        return ONE

    def _add_star(self, row: Row, query: exp.Select, item: exp.Expr, star: exp.Expr, scope: Scope) -> None:
        self.trace.needed.add(id(item))
        table = star.parent.args.get("table") if isinstance(star.parent, exp.Column) else None
        if star.args.get("rename") or (table and self.columns.key(table) not in scope.rows):
            refuse(item, f"{Call(self, item, scope).shown} cannot be followed. List the columns.")
        left_out = {
            self.columns.key(each.this): each for each in star.args.get("except_") or () if isinstance(each, exp.Column)
        }
        for source in [scope.rows[self.columns.key(table)]] if table else reversed(list(scope.rows.values())):
            row.is_open |= source.is_open
            hidden = left_out.keys() | (() if table else source.using)
            row.cells |= {key: cell for key, cell in source.cells.items() if key not in hidden}
            self.trace.needed.update(id(each) for key, each in left_out.items() if key in source.cells)
            if source.is_real:
                self.trace.numbered.add(id(query))
        for each in star.args.get("replace") or ():
            row.cells[self.columns.key(each.args["alias"])] = Cell(each.alias, partial(self._item, each, scope), each)

    def _item(self, item: exp.Expr, scope: Scope) -> Value:
        self.trace.needed.add(id(item))
        value = self.value(item.unalias(), scope)
        if isinstance(item, exp.Alias) and isinstance(value, Typed) and value.node.children:
            self.trace.names.setdefault(value.node, item.alias)
        return value


def _named_alike(rows: list[Row]) -> list[Row]:
    """The first row names the columns."""
    if len({len(row.cells) for row in rows}) > 1:
        raise InputError("the rows of a literal table differ in length.")
    return [replace(row, cells=dict(zip(rows[0].cells, row.cells.values(), strict=True))) for row in rows]


def name_of(item: exp.Expr) -> exp.Expr | None:
    """That of an item in a select list."""
    return item.this if isinstance(item, exp.Column) else item.args["alias"] if isinstance(item, exp.Alias) else None


def star_of(item: exp.Expr) -> exp.Expr | None:
    """DuckDB's `* NOT SIMILAR TO` and COLUMNS() leave out columns by a pattern; any that is then named must exist."""
    while isinstance(item, exp.Not | exp.RegexpFullMatch | exp.Like | exp.ILike | exp.SimilarTo | exp.Column):
        item = item.this
    return item if isinstance(item, exp.Star | exp.Columns) else None
