"""The scoring SELECT."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from operator import itemgetter
from typing import NamedTuple

from sqlgen.errors import InputError, option
from sqlgen.model import Input, Outputs, Spec, as_calculation
from sqlgen.sql.data_tables import DataTable, inline_table, table_query
from sqlgen.sql.dialect import Dialect
from sqlgen.sql.outputs.probes import Probe, output_nodes
from sqlgen.sql.tree.layout import Layout
from sqlgen.sql.tree.nodes import Named, Node, depth
from sqlgen.sql.tree.plan import Plan
from sqlgen.sql.tree.printer import Style
from sqlgen.sql.tree.scope import Scope

#: Keeps a table of coefficients outside the query, and returns the SQL that reads it; or None to leave it inline.
Store = Callable[[DataTable], str | None]

_MOST_REPEATED_LEAVES = 20_000  # some 200 kB
_DEEPEST_REPEATED = 70  # before 3.46, SQLite's parser has a stack of 100
_WRAPPING_BYTES = 3_000  # room for comments, and for the statement around a query


class Query(NamedTuple):
    sql: str
    #: A calculation's results that are no output, as the final SELECT could read them.
    hidden: dict[str, str]


def require_distinct(dialect: Dialect, names: Iterable[str], remedy: str) -> None:
    seen: set[str] = set()
    for name in names:
        folded = name if dialect.names.case_sensitive else name.casefold()
        if folded in seen:
            raise InputError(f"two columns would both be called {name!r} in {dialect.title}. {remedy}")
        seen.add(folded)


def select_sql(
    spec: Spec,
    dialect: Dialect,
    source: str,
    *,
    keep: Sequence[str] | None = None,
    outputs: Outputs = Outputs(),  # noqa: B008  (it is frozen)
    store: Store = lambda _table: None,
    extra: Mapping[str, Probe] | None = None,
    is_view: bool = False,
) -> str:
    """The query, without comment or semicolon. `source` is SQL: a table, or a subquery in parentheses."""
    return select_query(spec, dialect, source, keep, outputs, store, Style(), extra, is_view).sql


def select_query(
    spec: Spec,
    dialect: Dialect,
    source: str,
    keep: Sequence[str] | None,
    outputs: Outputs,
    store: Store,
    style: Style,
    extra: Mapping[str, Probe] | None = None,
    is_view: bool = False,
) -> Query:
    calculation, probes = as_calculation(spec), extra or {}
    probed = (column for column in _columns_of(probes.values()) if column not in calculation.results)
    types = calculation.column_types
    read = {name: types.get(name) for name in (*(keep or ()), *types, *probed)}
    names = [*outputs.names(spec), *probes]
    require_distinct(dialect, keep or (), f"List it once in {option('keep')}.")
    require_distinct(
        dialect, [*read, *names], f"Rename the outputs with {option('prefix')}, or an input with `column:`."
    )
    taken = [*read, *names, *re.findall(r"\w+", source), "t", "outputs"]  # a CTE must not hide the source

    def versions(has_band_tables: bool = False) -> Iterator[Query]:
        """Each is shorter than the last, and harder to read."""
        tables = _Tables(dialect, store, has_band_tables)
        tables.scope.reserve(taken)
        nodes = output_nodes(tables.scope, calculation, outputs, probes)
        plan = _plan(tables.scope, nodes, lists_columns=keep is not None, may_repeat=is_view and bool(calculation.lone))
        layout, results = Layout(plan, source, keep, read), tables.scope.results.items()
        named = {name: node for name, node in results if isinstance(node, Named) and node in plan.named}
        hidden = {name: layout.reference(node) for name, node in named.items() if node not in plan.outputs}

        def written(**changes: bool) -> Query:
            changed = style._replace(**changes)  # type: ignore[arg-type]
            return Query(layout.text(changed, tables.relation, tables.ctes(changed)), hidden)

        yield written()
        yield written(compact=True)
        if tables.scope.has_lists and not has_band_tables:
            yield written(compact=True, tight=True)
            yield from versions(has_band_tables=True)
            yield written(compact=True, tight=True, rounded=True)

    sizes: list[tuple[int, Query]] = []
    for query in versions():
        sizes.append((len(query.sql.encode()) + _WRAPPING_BYTES, query))
        if sizes[-1][0] <= (dialect.limits.view_bytes or dialect.limits.statement_bytes or math.inf):
            return query
    fitting = (query for size, query in sizes if size <= (dialect.limits.statement_bytes or math.inf))
    return next(fitting, min(sizes, key=itemgetter(0))[1])


def _plan(scope: Scope, nodes: Mapping[str, Node], *, lists_columns: bool, may_repeat: bool) -> Plan:
    """Scores that are joined back keep a filter from the table's indexes, so a view would rather repeat values."""
    if scope.dialect.steps.lateral or scope.dialect.steps.without or lists_columns:
        return Plan(scope, nodes, "free")
    plain = Plan(scope, nodes, "none")
    if plain.is_in_order and (not plain.repeats or (may_repeat and _is_small(plain))):
        return plain
    return Plan(scope, nodes, "keyed")


def _is_small(plan: Plan) -> bool:
    depths = (depth(output.value, plan.named) for output in plan.outputs)
    return plan.size <= _MOST_REPEATED_LEAVES and all(each <= _DEEPEST_REPEATED for each in depths)


def _columns_of(probes: Iterable[Probe]) -> Iterator[str]:
    for probe in probes:
        sources = [probe.subject] if isinstance(probe.subject, Input) else (probe.inputs or {}).values()
        yield from (source.column for source in sources)


class _Tables:
    """Where each table of coefficients is: stored outside the query, or written in it."""

    def __init__(self, dialect: Dialect, store: Store, has_band_tables: bool) -> None:
        self.dialect, self.store = dialect, store
        self.scope = Scope(dialect, self.relation, has_band_tables=has_band_tables)
        self.relations: dict[int, str] = {}  # by the table's identity
        self.inline: dict[str, DataTable] = {}

    def relation(self, table: DataTable) -> str:
        if id(table) not in self.relations:
            self.relations[id(table)] = self._placed(table)
        return self.relations[id(table)]

    def ctes(self, style: Style) -> Iterator[str]:
        for name, table in self.inline.items():
            yield self.dialect.fill(
                "{name} AS (\n  {query}\n)", name=name, query=table_query(self.dialect, table, compact=style.compact)
            )
        yield from self.scope.ctes

    def _placed(self, table: DataTable) -> str:
        if (stored := self.store(table)) is not None:
            return f"{stored} AS {table.name}"
        if not self.dialect.steps.nests_ctes:
            return inline_table(self.dialect, table)
        name = self.scope.unique_name(table.name) if table.name == "draws" else table.name
        self.inline[name] = table
        return name
