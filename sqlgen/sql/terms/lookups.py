"""The value for a row's level, band, or combination of them.

A few levels read best as a CASE. A CASE tests its branches one by one, though, so many levels become a join,
or, in a bare expression, whatever keyed lookup the dialect has.
"""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import product as combinations

from sqlgen.model import (
    Bands,
    Categorical,
    Cell,
    ColumnType,
    Keyed,
    Level,
    axis_keys,
    key_label,
    level_text,
    short_label,
    type_of_levels,
)
from sqlgen.sql.data_tables import MOST_LINES, DataTable, inline_table
from sqlgen.sql.terms.bands import banded, is_searched, key_position
from sqlgen.sql.terms.readings import Reader
from sqlgen.sql.tree.nodes import (
    OR,
    OTHER,
    Field,
    Join,
    Named,
    Node,
    Noted,
    call,
    case,
    chain,
    compare,
    items,
    product,
    total,
)

_LEAF_LEVELS = 4  # a binary search ends in a CASE of this many
_MOST_JOINS = 50  # further lookups are written as expressions; MySQL joins 61 tables, and SQLite 64
#: Levels that share their values stay a CASE up to this many branches, and this many levels in all.
_MOST_SHARED_BRANCHES, _MOST_LISTED = 24, 500


def keys_of(reader: Reader, axis: Keyed) -> Sequence[Level]:
    return axis_keys(axis, reader.inputs)


def complete(reader: Reader, axis: Keyed, values: Mapping[Level, float], unlisted: float = 0.0) -> Node:
    """The value of the row's key, or NULL if the key is unknown. Python's integers give SQL's."""
    every = {key: values.get(key, unlisted) for key in keys_of(reader, axis)}
    if isinstance(axis, Bands) and reader.scope.has_band_tables and is_searched(reader, axis) and values:
        return _in_table(reader, short_label(axis), key_position(reader, axis), every.values())
    if isinstance(axis, Bands) or _suits_a_case(reader, len(every), len(set(every.values()))):
        return _branch(reader, axis, dict(zip(every, reader.dialect.literals_of(every.values()), strict=True)))
    source = reader.inputs[axis.name]
    table = {level: every[level] for level in source.data_levels}
    found = _keyed(reader, axis.name, reader.key(axis.name), source.type, table, axis.name not in reader.given)
    policies = (None if key is None else reader.dialect.literal(every[key]) for key in (source.missing, source.unseen))
    fallback = _level_case(reader, axis.name, {}, *policies)
    return found if fallback == "NULL" else call("COALESCE", [found, fallback])


def chosen(reader: Reader, axis: Keyed, results: Mapping[Level, Node]) -> Node:
    """The result of the row's key, or NULL if it has none."""
    every = {key: results.get(key, "NULL") for key in keys_of(reader, axis)}
    numbers = {result: number for number, result in enumerate(dict.fromkeys(results.values()), 1)}
    if (
        isinstance(axis, Bands)
        or len(every) <= _MOST_SHARED_BRANCHES
        or _suits_a_case(reader, len(every), len(numbers))
    ):
        return _branch(reader, axis, every)
    number = reader.scope.share("case", complete(reader, axis, {key: numbers[r] for key, r in results.items()}, 0))
    return reader.scope.first_match(number, [(str(number), result) for result, number in numbers.items()])


def sparse(reader: Reader, axes: Sequence[Keyed], values: Mapping[Cell, float]) -> Node:
    """The value of the row's cell. An unknown key may give anything, so the sum must hold each axis `complete` too."""
    sizes = [len(keys_of(reader, axis)) for axis in axes]
    has_many = 0 < reader.dialect.lookups.case_cells < len(values)
    suits_a_list = any(isinstance(axis, Bands) and (has_many or is_searched(reader, axis)) for axis in axes)
    if suits_a_list and axes[1:] and math.prod(sizes) <= 8 * len(values) + 1000:
        return _from_list(reader, axes, sizes, values)
    widest = 0
    for axis, size, keys in zip(axes, sizes, map(set, zip(*values, strict=True)), strict=True):
        source = reader.inputs[axis.name] if isinstance(axis, Categorical) else None
        # If a policy leads to a listed level, the unlisted ones must be told from those that are unseen.
        widest = max(widest, 0 if source is None else size if keys & {source.missing, source.unseen} else len(keys))
    if widest <= max(reader.dialect.lookups.case_levels, 8) or math.prod(sizes) > 2**53:
        return _nested(reader, axes, values)
    if len(axes) == 1:
        return complete(reader, axes[0], {key: value for (key,), value in values.items()})
    return _by_cell_number(reader, axes, sizes, values)


def _suits_a_case(reader: Reader, levels: int, branches: int) -> bool:
    most = max(reader.dialect.lookups.case_levels, min(_MOST_SHARED_BRANCHES, levels * 3 // 4))
    return branches <= most and levels < _MOST_LISTED


def _nested(reader: Reader, axes: Sequence[Keyed], values: Mapping[Cell, float]) -> Node:
    groups: dict[Level, dict[Cell, float]] = {}
    for cell, value in values.items():
        groups.setdefault(cell[0], {})[cell[1:]] = value
    if len(axes) > 1:
        results = [_nested(reader, axes[1:], group) for group in groups.values()]
    else:
        results = list(reader.dialect.literals_of(float(group[()]) for group in groups.values()))
    listed, zero = dict(zip(groups, results, strict=True)), reader.dialect.nought
    return _branch(reader, axes[0], {key: listed.get(key, zero) for key in keys_of(reader, axes[0])}, unknown=zero)


def _branch(reader: Reader, axis: Keyed, results: Mapping[Level, Node], unknown: Node | None = None) -> Node:
    """A CASE with a result for every key. A level that no policy covers gives `unknown`."""
    if isinstance(axis, Bands):
        listed = list(results.values())
        return banded(reader, axis, listed, are_literals=all(isinstance(result, str) for result in listed))
    source = reader.inputs[axis.name]
    missing, unseen = (unknown if key is None else results[key] for key in (source.missing, source.unseen))
    return _level_case(reader, axis.name, {level: results[level] for level in source.data_levels}, missing, unseen)


def _level_case(
    reader: Reader, name: str, results: Mapping[Level, Node], missing: Node | None, unseen: Node | None
) -> Node:
    """Levels that share a result share a branch, also with NULL and with unseen levels."""
    key, missing, unseen = reader.key(name), missing or "NULL", unseen or "NULL"
    groups: dict[Node, list[Level]] = {}
    for level, result in results.items():
        groups.setdefault(result, []).append(level)
    rest = [level_text(level) for level in groups.pop(unseen, ())][:6]
    has_note = rest and unseen != "NULL" and (missing != unseen or reader.inputs[name].missing is not None)
    last = Noted(unseen, f"{', '.join(rest[:5])}{'...' * (len(rest) > 5)}, or unseen") if has_note else unseen
    otherwise = None if unseen == "NULL" else last
    is_plain = all(len(levels) == 1 for levels in groups.values()) and reader.inputs[name].type != "boolean"
    if missing == unseen and is_plain:
        branches = [(reader.dialect.level(level), result) for result, (level,) in groups.items()]
        return reader.scope.first_match(key, branches, otherwise)
    tests = {result: reader.is_level(key, levels) for result, levels in groups.items()}
    if missing == "NULL" != unseen:
        return case(
            [
                *((test, result) for result, test in tests.items()),
                (compare(reader.nullable(name), "IS NOT", "NULL"), last),
            ],
            tall=True,
        )
    if missing != unseen:
        tests[missing] = chain(OR, "OR", [*filter(None, [tests.get(missing)]), reader.is_missing(name)])
    return case(((test, result) for result, test in tests.items()), otherwise, tall=True)


def _from_list(reader: Reader, axes: Sequence[Keyed], sizes: Sequence[int], values: Mapping[Cell, float]) -> Node:
    """Every cell in one list, the last axis running fastest."""
    places: list[Node] = []
    for at, axis in enumerate(axes):
        if isinstance(axis, Bands) and is_searched(reader, axis):
            place = key_position(reader, axis)
        else:
            place = complete(reader, axis, {key: n for n, key in enumerate(keys_of(reader, axis), 1)})
        stride = str(math.prod(sizes[at + 1 :]))
        places.append(place if at == len(axes) - 1 else product([stride, total([place, "-1"], tall=False)]))
    keys = [keys_of(reader, axis) for axis in axes]
    numbers = [float(values.get(cell, 0)) for cell in combinations(*keys)]
    cell = total(places, tall=False)
    if reader.scope.has_band_tables:
        return _in_table(reader, "_".join(map(short_label, axes)), cell, numbers)
    texts = ([key_label(axis, key) for key in each] for axis, each in zip(axes, keys, strict=True))
    labels = map(" and ".join, combinations(*texts))
    return reader.scope.element(list(map(Noted, reader.dialect.literals_of(numbers), labels)), cell)


def _in_table(reader: Reader, hint: str, position: Node, values: Iterable[float]) -> Node:
    """As an element of a list, but from a table, which can be stored outside the query."""
    key = reader.scope.step(f"{hint}_position", position, "positions")
    return _keyed(reader, hint, key, "integer", dict(enumerate(values, 1)), is_input=False)


def _by_cell_number(reader: Reader, axes: Sequence[Keyed], sizes: Sequence[int], values: Mapping[Cell, float]) -> Node:
    """Number the cells, so that any combination of axes and policies is one lookup on an integer."""
    numbers = [
        {key: float(position * math.prod(sizes[at + 1 :])) for position, key in enumerate(keys_of(reader, axis))}
        for at, axis in enumerate(axes)
    ]
    key = _integer(reader, total([complete(reader, *each) for each in zip(axes, numbers, strict=True)]))
    table: dict[Level, float] = {int(sum(map(dict.__getitem__, numbers, cell))): float(v) for cell, v in values.items()}
    hint = "_".join(map(short_label, axes))
    cell = reader.scope.step(f"{hint}_cell", key, "cells", "tidy" if reader.scope.relation else "pinned")
    return call("COALESCE", [_keyed(reader, hint, cell, "integer", table, is_input=False), reader.dialect.nought])


def _integer(reader: Reader, value: Node) -> Node:
    return reader.dialect.node("CAST({x} AS {type})", x=value, type=reader.dialect.types["integer"])


def _keyed(
    reader: Reader, hint: str, key: Node, kind: ColumnType, values: Mapping[Level, float], is_input: bool
) -> Node:
    """The value at `key` among many, or NULL."""
    scope, dialect, facts = reader.scope, reader.dialect, reader.dialect.lookups
    can_join = scope.relation and (len(scope.joins) < _MOST_JOINS or (key, tuple(values)) in scope.joins)
    if can_join and not (kind == "text" and len(values) <= facts.map_levels):
        return _join(reader, hint, key, kind, values)
    entries = list(zip(values, dialect.literals_of(values.values()), strict=True))
    can_select = facts.subquery and (is_input or dialect.steps.let_around_subqueries)
    if facts.map and kind == "text" and (len(values) <= 4 * facts.map_levels or not can_select):
        listed = (dialect.node(facts.map_entry, level=dialect.level(level), value=value) for level, value in entries)
        return scope.apply(facts.map, entries=items(listed, tall=True), key=key)
    if len(values) <= facts.bisected_levels and all(str(level).isascii() for level in values):
        return _bisected(reader, key, sorted(values.items()))
    if can_select:
        table = _table(reader, hint, kind, values)
        column = _column_for(reader, table, values)
        found = scope.apply(
            facts.subquery, table=inline_table(dialect, table), level=table.level(dialect), value=column, key=key
        )
        return found if dialect.steps.let_around_subqueries else Named(f"{hint}_term", found, "once", stage="looked_up")
    if facts.json and kind != "number":  # a double has no one spelling as text
        pairs = [f"{json.dumps(level_text(level), ensure_ascii=False)}: {value!r}," for level, value in values.items()]
        pairs = ["{", *pairs[:-1], pairs[-1][:-1], "}"]
        text = chain(
            OTHER, "||", list(map(dialect.text, pairs if len(values) <= MOST_LINES else ["".join(pairs)])), tall=True
        )
        # The column may be a decimal or a double: 4.0 is the level 4, and 4.5 is no level at all.
        found = scope.apply(
            facts.json, json=text, key=key if kind == "text" else reader.whole_text(key, None, "9.2e18")
        )
        return _integer(reader, found) if type_of_levels(values.values()) == "integer" else found
    return scope.first_match(key, [(dialect.level(level), value) for level, value in entries])


def _table(reader: Reader, hint: str, kind: ColumnType, values: Mapping[Level, float]) -> DataTable:
    table = DataTable(reader.scope.unique_name(f"{hint[:30]}_lookup"))
    table.add(reader.scope.lookup_column("listed_level"), kind, values)
    return table


def _column_for(reader: Reader, table: DataTable, values: Mapping[Level, float]) -> str:
    numbers = list(values.values())
    kind = type_of_levels(numbers)
    for name in list(table.columns)[1:]:
        if table.columns[name] == numbers and table.types[name] == kind:
            return name
    count = len(table.columns)
    name = reader.scope.lookup_column("coefficient" if count == 1 else f"coefficient_{count}")
    table.add(name, kind, numbers)
    return name


def _join(reader: Reader, hint: str, key: Node, kind: ColumnType, values: Mapping[Level, float]) -> Node:
    """Terms and classes that look up the same key share one join, with a column each."""
    joins = reader.scope.joins
    if (identity := (key, tuple(values))) not in joins:
        table = _table(reader, hint, kind, values)
        joins[identity] = Join(table.name, key, table)
    join = joins[identity]
    assert join.table is not None
    return Field(join, _column_for(reader, join.table, values))


def _bisected(reader: Reader, key: Node, entries: Sequence[tuple[Level, float]]) -> Node:
    """A binary search. Only ASCII text sorts alike in Python and in every database encoding."""
    dialect = reader.dialect
    if len(entries) <= _LEAF_LEVELS:
        levels, values = zip(*entries, strict=True)
        return case(zip(map(dialect.level, levels), dialect.literals_of(values), strict=True), on=key, tall=True)
    lower, upper = entries[: len(entries) // 2], entries[len(entries) // 2 :]
    return case(
        [(compare(key, "<", dialect.level(upper[0][0])), _bisected(reader, key, lower))], _bisected(reader, key, upper)
    )
