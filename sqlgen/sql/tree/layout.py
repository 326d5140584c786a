"""A plan as a SELECT: its stages become CTEs or lateral joins, and its helper columns stay out of the result."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence

from sqlgen.model import ColumnType
from sqlgen.sql.data_tables import DataTable
from sqlgen.sql.tree.nodes import (
    AND,
    Field,
    Join,
    Named,
    Node,
    Noted,
    Reference,
    Source,
    among,
    call,
    chain,
    compare,
    items,
)
from sqlgen.sql.tree.plan import Plan, Stage
from sqlgen.sql.tree.printer import Printer, Style

Column = tuple[Node, str]  # with its alias, if it needs one


def select_lines(printer: Printer, columns: Sequence[Column], depth: int, opening: str = "SELECT") -> list[str]:
    """SELECT and its list: on one line if that is short, and otherwise each column below its comment."""
    style, lead = printer.style, printer.style.indent * depth + f"{opening} "
    if len(columns) == 1 or not style.spacious:
        flats = [(printer.flat(node, style.width), alias and f" AS {alias}") for node, alias in columns[:50]]
        line = lead + ", ".join(f"{text}{alias}" for text, alias in flats)
        if all(text for text, _ in flats) and len(line) <= style.width:
            return [*(line for node, _ in columns for line in printer.remark(node, depth)), line]
    lines = [lead.rstrip()]
    for at, (node, alias) in enumerate(columns, 1):
        lines += printer.remark(node, depth + 1)
        lines += printer.lines(node, depth + 1, alias=alias, tail="," * (at < len(columns)))
    return lines


class Layout:
    """`source` is a table or a subquery. `keep` is None for every column of it, and `read` lists what is needed."""

    def __init__(
        self, plan: Plan, source: str, keep: Sequence[str] | None, read: Mapping[str, ColumnType | None]
    ) -> None:
        self.plan, self.source, self.keep, self.read = plan, source, keep, read
        self.scope, self.dialect, self.facts = plan.scope, plan.scope.dialect, plan.scope.dialect.steps
        # These pass beside columns that sqlgen has not seen, and a table may well have its own `age_band`.
        suffix = "_" if keep is None and self.facts.without else ""
        self.names = {value: self.dialect.column(name) for value, name in plan.names(suffix).items()}
        self.homes = {value: stage for stage in plan.stages for value in stage.values}
        self.outputs = [self.names[value] for value in plan.outputs]
        # Two columns that tell Postgres how many different rows reach a stage.
        self._varied = sorted((name for name in read if read[name]), key=lambda name: read[name] != "number")[:2]
        self._unscored = self.scope.unique_name("unscored")
        # A table's own name would hide a column that is called the same.
        words = set(re.findall(r"\w+", source.casefold()))
        self._is_aliased = source.startswith("(") or any(name.casefold() in words for name in read)
        self._is_qualified = keep is not None or any(name.casefold() in {*words, "t"} for name in read)

    def text(self, style: Style, relation: Callable[[DataTable], str], ctes: Iterable[str]) -> str:
        """`ctes` come first, and are read only once every lookup has asked for its `relation`."""
        self.style, self._relation, self._said = style, relation, set[str]()
        stages: list[tuple[str, list[str]]] = []
        final = self._lateral() if self.facts.lateral else self._chained(stages)
        blocks = [style.indented(cte, 0) for cte in ctes] + [
            "\n".join([f"{name} AS (", *lines, ")"]) for name, lines in stages
        ]
        gap = "\n" * (1 + style.spacious)
        return (f"WITH {f',{gap}'.join(blocks)}{gap}" if blocks else "") + "\n".join(final)

    def reference(self, value: Named) -> str:
        """How the final SELECT reads a named value."""
        if self.facts.lateral:
            return f"{self.homes[value].name}.{self.names[value]}"
        return f"{self.plan.stages[-1].name}." * (self.plan.naming == "keyed") + self.names[value]

    def _printer(self, stage: Stage | None, table: str = "") -> Printer:
        """`table`, with its dot, qualifies the source's columns, and a CTE's."""

        def resolve(reference: Reference) -> Node:
            if isinstance(reference, Source):
                return table + self.dialect.column(reference.column)
            if isinstance(reference, Field):
                return f"{reference.join.alias}.{reference.column}"
            if (home := self.homes.get(reference, stage)) is stage:
                return reference.value
            return (f"{home.name}." if self.facts.lateral and home else table) + self.names[reference]

        return Printer(self.style, resolve, self._said)

    def _columns(self, stage: Stage) -> list[Column]:
        (node, name), *others = ((value.value, self.names[value]) for value in stage.values)
        if stage.is_fenced and self.facts.fenced_column:
            node = self.dialect.node(self.facts.fenced_column, x=node)
        return [(node, name), *others]

    def _line(self, text: str, depth: int) -> list[str]:
        return self.style.indented(text, depth).split("\n")

    def _joins(self, printer: Printer, joins: Iterable[Join], depth: int) -> list[str]:
        lines = []
        for join in joins:
            if join.table is None:
                lines += self._line(f"CROSS JOIN {join.relation}", depth)
            else:
                lines += self._line(f"LEFT JOIN {self._relation(join.table)}", depth)
                lines += printer.lines(compare(join.value, "=", join.table.level(self.dialect)), depth + 1, "ON ")
        return lines

    def _fence(self, stage: Stage, depth: int) -> list[str]:
        if not (self.facts.fence and stage.is_fenced):
            return []
        return self._line(f"{self.facts.fence}  -- so that each is computed once", depth)

    def _lateral(self) -> list[str]:
        """The outputs are selected unqualified, so a source column of the same name is an error, not a wrong score."""
        kept = ["t.*"] if self.keep is None else [f"t.{self.dialect.column(name)}" for name in self.keep]
        outputs = self.outputs if self.keep is None else map(self.reference, self.plan.outputs)
        lines = select_lines(self._printer(None), [(name, "") for name in (*kept, *outputs)], 0)
        lines += self._line(f"FROM {self.source} AS t", 0)
        joined: set[Join] = set()
        laid: list[Stage] = []
        for stage in self.plan.stages:
            printer = self._printer(stage, "t.")
            lines += self._joins(printer, [join for join in stage.joins if join not in joined], 0)
            joined.update(stage.joins)
            # sqlfluff takes LATERAL for a part of the table, which then starts a line.
            join, lateral, _ = self.facts.lateral.partition(" LATERAL")
            depth = int(self.style.spacious and bool(lateral))
            lines += [join, *self._line("LATERAL (", 1)] if depth else [f"{self.facts.lateral} ("]
            columns = self._columns(stage)
            if stage.is_fenced and self.facts.fence and any(earlier.is_fenced for earlier in laid):
                note = "Unused. Seeing these, the planner does not cache a stage that differs in every row."
                columns += [(Noted(Source(name), note), "") for name in self._varied]
            laid.append(stage)
            lines += [*select_lines(printer, columns, depth + 1), *self._fence(stage, depth + 1)]
            lines += self._line(f") AS {stage.name}", depth)
        return lines

    def _chained(self, ctes: list[tuple[str, list[str]]]) -> list[str]:
        """Each CTE passes on all that came before it."""
        stages, is_keyed = self.plan.stages, self.plan.naming == "keyed"
        source, is_source = self.source, True
        if self.keep is None and not is_keyed and (guard := self._guard()):
            ctes.append((self._unscored, guard))
            source, is_source = self._unscored, False
        must_restate = self.keep is None and self.facts.name_clash == "restate"
        ends_in_stage = not (must_restate or is_keyed) and self.plan.is_in_order
        for stage in stages:
            is_final = stage is stages[-1] and ends_in_stage
            alias = "t" if is_source and (stage.joins or self._is_aliased) else ""
            table = f"{alias or source}." if stage.joins or (alias and self._is_qualified) else ""
            printer, depth = self._printer(stage, table), int(not is_final)
            carried = self._source_columns(table) if is_source else [f"{table}*"]
            if is_final and (not is_source or self.keep is not None):
                carried = self._result(table, stages[:-1], restates=False)
            lines = select_lines(
                printer,
                [*((node, "") for node in carried), *self._columns(stage)],
                depth,
                "SELECT DISTINCT" if is_keyed and stage is stages[0] else "SELECT",
            )
            lines += self._line(f"FROM {source}{alias and ' AS t'}", depth)
            lines += self._joins(printer, stage.joins, depth) + self._fence(stage, depth)
            if is_final:
                return lines
            ctes.append((stage.name, lines))
            source, is_source = stage.name, False
        if is_keyed:
            return self._joined_back()
        columns = [(node, "") for node in self._result("", stages, restates=must_restate)]
        return [*select_lines(self._printer(None), columns, 0), f"FROM {source}"]

    def _source_columns(self, table: str) -> list[Node]:
        """What the first stage takes from the source."""
        if self.plan.naming == "keyed":
            return []
        if self.keep is not None:  # only what is read comes in, so that other columns cannot be mistaken for outputs
            return [table + self.dialect.column(name) for name in self.read]
        if self.facts.name_clash != "replace":
            return [f"{table}*"]
        names = [self.plan.outputs.get(value, name) for value, name in self.names.items()]
        # A regular expression with no backslash, which ClickHouse's plain literal could not hold.
        pattern = "|".join(re.sub(r"\W", lambda c: "." if c[0] in "^\\" else f"[{c[0]}]", name) for name in names)
        others = self.dialect.node(
            self.facts.other_columns,
            star=f"{table}*",
            names=items(self.dialect.text(name.lower()) for name in names),
            pattern=self.dialect.text(f"^({pattern})$"),
        )
        return [Noted(others, "Every source column, except any with a name that is added here.")]

    def _result(self, table: str, stages: Sequence[Stage], *, restates: bool) -> list[Node]:
        """The source's columns and the outputs that `stages` computed, in order."""
        values = [value for stage in stages for value in stage.values]
        outputs = [value for value in self.plan.outputs if self.homes[value] in stages]
        if self.keep is not None:
            return [
                table + name for name in (*map(self.dialect.column, self.keep), *map(self.names.__getitem__, outputs))
            ]
        listed = outputs if self.facts.without and (restates or not self.plan.is_in_order) else []
        dropped = [self.names[value] for value in values if value in listed or value not in self.plan.outputs]
        star: Node = f"{table}*"
        star = call(f"{star} {self.facts.without} ", dropped) if dropped else star
        note = "This fails if the source has a column with the name of an output."
        return [Noted(star, note) if restates else star, *(table + self.names[value] for value in listed)]

    def _guard(self) -> list[str]:
        """A first CTE that deals with source columns named like ours, unless the first stage can."""
        printer = self._printer(None)
        if self.facts.name_clash == "replace" and self.plan.stages[0].joins:  # whose columns it would select too
            columns = [(node, "") for node in self._source_columns("")]
            return [*select_lines(printer, columns, 1), *self._line(f"FROM {self.source}", 1)]
        if self.facts.name_clash != "join":
            return []
        return [
            *printer.comment("This fails if the source has a column with the name of an output.", 1),
            *self._line(f"SELECT t.*\nFROM {self.source} AS t\nCROSS JOIN (", 1),
            *select_lines(printer, [("0", name) for name in self.outputs], 2),
            *self._line(") AS outputs", 1),
            *printer.lines(among("0", self.outputs), 1, "WHERE "),
        ]

    def _joined_back(self) -> list[str]:
        first, last = self.plan.stages[0], self.plan.stages[-1].name
        printer = self._printer(first, "t.")
        tests = [
            self.dialect.node(self.facts.same, a=key.value, b=f"{last}.{self.names[key]}")
            for key in first.values
            if key.is_input
        ]
        return [
            *printer.comment(
                f"{self.dialect.title} cannot leave helper columns out of *, so the scores are joined back.", 0
            ),
            *select_lines(printer, [(name, "") for name in ("t.*", *self.outputs)], 0),
            *self._line(f"FROM {self.source} AS t\nLEFT JOIN {last}", 0),
            *printer.lines(chain(AND, "AND", tests or ["1 = 1"]), 1, "ON "),
        ]
