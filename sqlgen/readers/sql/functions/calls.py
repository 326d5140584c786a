"""One use of an operator or function, as the row that reads it sees it."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from textwrap import shorten
from typing import TYPE_CHECKING, Any

from sqlglot import exp

from sqlgen.errors import InputError
from sqlgen.readers.core.symbolic.nodes import NULL, Constant, Node
from sqlgen.readers.sql.values import Edited, Scope, Typed, Value

if TYPE_CHECKING:
    from sqlgen.readers.sql.expressions import Reader

MANY = math.inf
TRUNCATED = "SIGN(:x) * FLOOR(ABS(:x))"


@dataclass
class Call:
    reader: Reader
    node: exp.Expr
    scope: Scope

    @cached_property
    def parts(self) -> list[exp.Expr]:
        """The arguments as written, in the order that sqlglot declares them."""
        keys = ["expressions"] if isinstance(self.node, exp.Anonymous) else self.node.arg_types
        given = (one if isinstance(one := self.node.args.get(key), list) else [one] for key in keys)
        return [each for listed in given for each in listed if isinstance(each, exp.Expr)]

    @property
    def dialect(self) -> str:
        return self.reader.dialect.name

    @property
    def shown(self) -> str:
        return shorten(self.node.sql(self.reader.dialect.sqlglot, comments=False), 60, placeholder=" ...")

    def remark(self, text: str) -> None:
        self.reader.remarks.add(self.node, text)

    def restate(self, plain: str, part: exp.Expr | None = None) -> None:
        """If DuckDB runs the proof in this dialect's place, it runs `plain`, in which :x is the call or its part."""
        self.reader.restated[id(part or self.node)] = plain

    def value(self, part: int | exp.Expr) -> Value:
        return self.reader.value(self.parts[part] if isinstance(part, int) else part, self.scope)

    def plain(self, value: Value) -> Typed:
        return self.reader.plain(value)

    def scalar(self, part: int | exp.Expr) -> Typed:
        return self.plain(self.value(part))

    def truth(self, part: int | exp.Expr) -> Node:
        node = self.scalar(part).node
        self.reader.columns.show(node, "boolean")
        return node

    @cached_property
    def scalars(self) -> list[Typed]:
        return list(map(self.scalar, self.parts))

    @property
    def nodes(self) -> list[Node]:
        return [each.node for each in self.scalars]

    def skip_rest(self) -> None:
        """What a constant test rules out is not read. It still runs in the proof, which so needs its columns."""
        for column in self.node.find_all(exp.Column):
            with suppress(InputError):
                self.value(column)

    def array(self, part: int | exp.Expr) -> list[Value]:
        if not isinstance(value := self.value(part), list):
            raise InputError(f"{self.shown} is read only with a literal array. Compute it as a column first.")
        return value

    def fixed(self, value: Value) -> Any:
        node = self.plain(value).node
        if not isinstance(node, Constant) or node is NULL:
            raise InputError(f"{self.shown} is read only with constants. Compute it as a column first.")
        return node.value

    def edited(self, text: Value, edit: Callable[[str], str | float | None], suffix: str = "") -> Value:
        if isinstance(text, Edited):
            return Edited(text.text, lambda each: edit(str(text.edit(each))))
        result = Edited(self.plain(text), edit, suffix)
        return self.plain(result) if result.text.node.is_table else result


#: By name: the least and the greatest number of arguments, and the meaning.
Rows = dict[str, tuple[int, float, Callable[[Call], Value]]]


def rows(names: str, least: int, most: float, meaning: Callable[[Call], Value]) -> Rows:
    return dict.fromkeys(names.split(), (least, most, meaning))
