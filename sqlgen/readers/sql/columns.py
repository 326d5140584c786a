"""The real table's columns, which a query names but does not describe."""

from collections.abc import Iterable
from typing import Any

from sqlglot import exp

from sqlgen.errors import InputError, option
from sqlgen.model import ColumnType, Input
from sqlgen.readers.core.contract import ask
from sqlgen.readers.core.options import ImportOptions
from sqlgen.readers.core.sample import Sample
from sqlgen.readers.core.symbolic.nodes import Apply, Constant, Field, Node, Switch, descendants
from sqlgen.readers.core.symbolic.operations import field
from sqlgen.readers.core.symbolic.spellings import Spellings
from sqlgen.readers.sql.parsing import line_of, refuse
from sqlgen.readers.sql.remarks import Remarks
from sqlgen.readers.sql.values import Kind, Typed
from sqlgen.sql.dialect import Dialect

_KINDS: dict[ColumnType, Kind] = {"number": "double", "text": "text", "date": "date"}


class Columns:
    def __init__(self, dialect: Dialect, options: ImportOptions, remarks: Remarks) -> None:
        self.dialect, self.sample, self.remarks = dialect, Sample(options), remarks
        self.spellings = Spellings(self.sample)
        self._stated = {name.casefold(): kind for name, kind in options.types.items()}
        #: Each column that is read, by its key.
        self._names: dict[str, str] = {}
        #: Types that the query shows, or that its meaning turned on.
        self._shown: dict[str, ColumnType] = {}
        self._asked: set[str] = set()
        #: The constants that each column is compared with.
        self.compared: dict[str, dict[Any, None]] = {}
        #: Two columns that are tested for equality, and where.
        self._equated: dict[tuple[str, str], exp.Expr] = {}

    @property
    def has_questions(self) -> bool:
        return bool(self._asked or self.spellings.asked)

    def key(self, name: exp.Expr) -> str:
        """What two spellings of one name have in common."""
        names = self.dialect.names
        if not names.case_sensitive and not names.fold_columns:
            return name.name.casefold()
        if name.args.get("quoted") or names.fold == "keep":
            return name.name
        return name.name.upper() if names.fold == "upper" else name.name.lower()

    def read(self, identifier: exp.Expr) -> Typed:
        key, name = self.key(identifier), identifier.name
        if self.dialect.names.case_sensitive:
            name = key
        elif identifier.args.get("quoted") and self.dialect.stored_name(name) != name:
            name = f'"{name}"'
        name = self._names.setdefault(key, name)
        stated = self._stated.get(name.casefold())
        return Typed(field(name), _KINDS.get(stated or "integer", "integer"), frozenset([] if stated else [name]))

    def is_read(self, identifier: exp.Expr) -> bool:
        return self.key(identifier) in self._names

    def is_known(self, identifier: exp.Expr) -> bool:
        return self.is_read(identifier) or self.sample.column(identifier.name) is not None

    def show(self, node: Node, kind: ColumnType) -> None:
        """If the node is a column, its use shows its type. Some dialects take any number as true or false."""
        if isinstance(node, Field) and (kind != "boolean" or not self._holds_other_numbers(node.column)):
            self._shown[node.column] = kind

    def _holds_other_numbers(self, column: str) -> bool:
        kind = self.sample.kind(column)
        known = self.sample.levels(column) if kind == "integer" else None
        return kind == "number" or bool(known and known.members - {0, 1})

    def note_compared(self, node: Node, others: Iterable[Node]) -> None:
        """What is looked up by a column counts too, since the lookup may have been misread."""
        if isinstance(node, Field) or (node.is_table and len(node.columns) == 1):
            values = (each.value for each in others if isinstance(each, Constant))
            usual = [value for value in values if isinstance(value, str) or (value is not None and abs(value) < 1e15)]
            self.compared.setdefault(min(node.columns), {}).update(dict.fromkeys(usual))
            if isinstance(node, Field) and str in map(type, usual):
                self._shown.setdefault(node.column, "text")

    def note_equated(self, left: Typed, right: Typed, place: exp.Expr) -> None:
        match left.node, right.node:
            case Field(one), Field(other) if one != other and left.unsure and right.unsure:
                self._equated.setdefault((one, other), place)

    def is_integer(self, value: Typed, place: exp.Expr, shown: str) -> bool:
        """For where the answer changes the score: if nothing shows a column's type, it is asked for."""
        unsure = sorted(name for name in value.unsure if name not in self._shown)
        if value.kind != "integer" or any(self.sample.kind(name) == "number" for name in unsure):
            return False
        for name in unsure:
            if self.sample.kind(name) == "integer":
                self._shown[name] = "integer"
                other = option("types", {name: "number"})
                self.remarks.add(place, f"{name} counts as an integer, as in the sample. If it is not, add {other}.")
            elif name not in self._asked and not self.sample.kind(name):
                self._asked.add(name)
                ask(
                    f"Line {line_of(place)}: in {self.dialect.title}, {shown} drops its fraction if {name} is an "
                    "integer column, and the query does not show its type.",
                    {"if it is": {"types": {name: "integer"}}, "if it is not": {"types": {name: "number"}}},
                )
        return True

    def inputs(self, outputs: Iterable[Node]) -> dict[str, Input]:
        """Each column, with the type that its uses show. Its levels only give their order."""
        if unread := self._stated.keys() - {name.casefold() for name in self._names.values()}:
            raise InputError(f"{option('types')}: the score reads no column {min(unread)!r}.")
        uses: dict[str, set[ColumnType]] = {name: set() for name in self._names.values()}
        for node in descendants(*outputs):
            match node:
                case Switch(Field(column), points) if points:
                    uses[column].add("text" if node.on_text else "number")
                    if int in map(type, points):  # a code too long for a double
                        self._shown[column] = "integer"
                case Apply(function, arguments) if function != "==":
                    for argument in arguments:
                        if isinstance(argument, Field):
                            uses[argument.column].add("number")
        for pair, place in self._equated.items():
            kinds = {kind for name in pair for kind in (*uses[name], self._shown.get(name), self.sample.kind(name))}
            if "text" in kinds or not any(kinds):
                remedy = option("types", {pair[0]: "number"})
                refuse(
                    place, f"a spec can compare {pair[0]} with {pair[1]} only as numbers. If they are, add {remedy}."
                )
        return {name: self._input(name, kinds) for name, kinds in uses.items()}

    def _input(self, name: str, uses: set[ColumnType]) -> Input:
        stated, shown, sampled = self._stated.get(name.casefold()), self._shown.get(name), self.sample.kind(name)
        if len(uses) > 1 or (stated == "text" and "number" in uses):
            remedy = option("types", {name: "number"})
            raise InputError(f"{name!r} is used both as text and as a number. If it holds numbers, add {remedy}.")
        # A column that is only tested for NULL may hold anything.
        if "text" in uses or (not uses and "text" in (stated, shown, sampled)):
            return Input(name, "text", levels=tuple(v for v in self.compared.get(name, ()) if isinstance(v, str)))
        evidence = (stated, shown, sampled if sampled != "integer" else None)
        return Input(name, next((kind for kind in evidence if kind and kind != "text"), "number"))
