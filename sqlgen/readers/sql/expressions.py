"""SQL's expressions as nodes of the symbolic layer. Names and literals are here, and the rest in `functions`."""

from abc import ABC, abstractmethod

from sqlglot import exp
from sqlglot.errors import SqlglotError

from sqlgen.errors import InputError
from sqlgen.readers.core.options import ImportOptions
from sqlgen.readers.core.symbolic.links import recognised
from sqlgen.readers.core.symbolic.nodes import Node
from sqlgen.readers.core.symbolic.operations import compare, constant
from sqlgen.readers.core.symbolic.spellings import number_of
from sqlgen.readers.sql.columns import Columns
from sqlgen.readers.sql.functions import result_of
from sqlgen.readers.sql.functions.calls import Call
from sqlgen.readers.sql.functions.containers import bucket
from sqlgen.readers.sql.habits import HABITS
from sqlgen.readers.sql.idioms import Idiom, idiom_of
from sqlgen.readers.sql.literals import Literals
from sqlgen.readers.sql.parsing import LineError, refuse
from sqlgen.readers.sql.remarks import Remarks
from sqlgen.readers.sql.values import Edited, Kind, Row, Scope, Typed, Value
from sqlgen.sql.dialect import Dialect


class Reader(ABC):
    def __init__(self, query: exp.Select, dialect: Dialect, options: ImportOptions) -> None:
        self.query = query
        self.dialect, self.habits, self.remarks = dialect, HABITS[dialect.name], Remarks()
        self.columns = Columns(dialect, options, self.remarks)
        self.literals = Literals(query, self.columns.spellings)
        #: By id, the parts that mean more than DuckDB would make of them, each as plain SQL around `:x`.
        self.restated: dict[int, str] = {}
        #: The sums so far, since a later one may be the opposite of one.
        self.sums: set[Node] = set()

    @abstractmethod
    def subquery(self, query: exp.Expr, scope: Scope) -> Value: ...

    @abstractmethod
    def column_of(self, table: exp.Expr, scope: Scope) -> list[Value]:
        """The first column of a literal table."""

    def value(self, node: exp.Expr, scope: Scope) -> Value:
        call = Call(self, node, scope)
        try:
            idiom = idiom_of(node, self.dialect)
            return self._idiom(idiom, call) if idiom else self._value(call)
        except LineError:
            raise
        except InputError as error:
            refuse(node, str(error))
        except SqlglotError:  # it parses some calls that it then cannot print
            refuse(node, "a function here lacks an argument. Correct it.")

    def plain(self, value: Value) -> Typed:
        if isinstance(value, Edited):
            return Typed(
                self.columns.spellings.edited(value.text.node, value.edit), "text", is_exact=value.text.is_exact
            )
        if not isinstance(value, Typed):
            raise InputError("an array or a struct stands where one value is needed.")
        return value

    def _value(self, call: Call) -> Value:
        match node := call.node:
            case exp.Column(this=exp.Identifier() as name):
                return self.column(name, node.args.get("table"), call.scope)
            case exp.Identifier():  # a lambda's parameter
                return self.column(node, None, call.scope)
            case exp.Dot(this=record, expression=exp.Identifier() as name):
                return self._member(call.value(record), name)
            case exp.Literal(is_string=False):
                return Typed(constant(number_of(node.name)), self._kind_of_numeral(node.name))
            case exp.Literal() | exp.National() | exp.ByteString() | exp.RawString():
                return Typed(constant(node.name), "text")
            case exp.Null() | exp.Boolean():
                return Typed(constant(node.this))
            case exp.Paren() | exp.Pos() | exp.SafeFunc():
                return call.value(0)
            case exp.Subquery() | exp.Select():
                return self.subquery(node, call.scope)
            case exp.Window() | exp.AggFunc() | exp.Filter() | exp.WithinGroup():
                kind = "a window" if isinstance(node, exp.Window) else "an aggregate"
                refuse(node, f"{call.shown} is {kind}, and a spec scores each row alone. Compute it as a column first.")
        value = result_of(call)
        return value._replace(node=recognised(value.node)) if isinstance(value, Typed) else value

    def _idiom(self, idiom: Idiom, call: Call) -> Value:
        meaning, parts = idiom
        match meaning:
            case "slots":  # only a hint of where to start the search
                return []
            case "search":
                call.value(parts["first"])  # so that the proof runs it
                return bucket(call, call.scalar(parts["x"]), parts["edges"])
            case "is_true" | "is_false":
                return Typed(compare("==", call.truth(parts["x"]), constant(meaning == "is_true")))
            case "days":
                date = call.scalar(parts["x"])
                return Typed(date.node) if date.kind == "date" else self._value(call)
            case "unpadded":
                return call.value(parts["text"])
        column = call.scalar(parts["x"]).node
        if meaning in ("is_text", "screen"):
            return Typed(constant(meaning == "is_text"))
        return Typed(column, "text" if meaning == "text" else "double")

    def _kind_of_numeral(self, text: str) -> Kind:
        if text.isdecimal():
            return "integer"
        has_exponent = "e" in text.lower() and self.dialect.literals.exponent
        return "double" if self.habits.has_double_literals or has_exponent else "decimal"

    def column(self, name: exp.Expr, table: exp.Expr | None, scope: Scope) -> Value:
        """A computed column hides one of the real table. An earlier name in the same select list does not."""
        key, is_clickhouse = self.columns.key(name), self.dialect.name == "clickhouse"
        if is_clickhouse and key in ("inf", "nan") and not name.args.get("quoted"):
            return Typed(constant(number_of(key)), "double")
        for within in scope.outwards():
            rows = [row for alias, row in within.rows.items() if table is None or alias == self.columns.key(table)]
            own = None if table else within.earlier(key)
            if own and is_clickhouse:  # where it does, and so does a later one
                return own.value
            if is_clickhouse and not table and within.later(key):
                refuse(name, f"ClickHouse takes {name.name} for the later column of that name. Move that one up.")
            for row in rows:
                if key in row.cells and (table or key not in row.using):
                    return row.cells[key].value
            is_open = any(row.is_open for row in rows)
            # Reading COALESCE(age, 30) AS age first shows that the real table has an age.
            if own and own.value is not None and not (is_open and self.columns.is_known(name)):
                return own.value
            if is_open:
                return self.columns.read(name)
        if table:
            return self._member(self.column(table, None, scope), name)
        return refuse(name, f"nothing here gives the column {name.name}. Add it to the SELECT that this one reads.")

    def _member(self, record: Value, name: exp.Expr) -> Value:
        if not isinstance(record, Row) or self.columns.key(name) not in record.cells:
            refuse(name, f"{name.name} is part of a struct, and a spec reads whole columns. Select it as one first.")
        return record.cells[self.columns.key(name)].value
