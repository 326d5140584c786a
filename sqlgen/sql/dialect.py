"""A dialect: the facts in its file, and the spelling of names and literals that follows from them."""

import math
import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from decimal import Decimal
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

from sqlgen.errors import InputError, did_you_mean, option
from sqlgen.model import ColumnType, Level
from sqlgen.sql.facts import Columns, Draws, Inserts, Limits, Literals, Lookups, Names, Overflows, Statements, Steps
from sqlgen.sql.templates import data_folder
from sqlgen.sql.tree.nodes import Node
from sqlgen.sql.tree.patterns import SLOT, filled, parsed

_ALIASES = {"postgresql": "postgres", "sqlserver": "tsql", "mssql": "tsql", "mariadb": "mysql"}
_ESCAPES = {"\n": r"\n", "\r": r"\r", "\t": r"\t", "\\": r"\\", "'": r"\'"}
_NOTHING_TO_ESCAPE = re.compile(r"[\w .:;()?|+-]*")
_PLAIN_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_$]*")
_BARE_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]*")
_PATH_PART = r'"(?:[^"]|"")+"|`[^`]+`|\[[^\]]+\]|[^."`\[\]();\s](?:[^."`\[\]();]*[^."`\[\]();\s])?'


def dialect_names() -> list[str]:
    return sorted(file.stem for file in data_folder("dialects").glob("[!_]*.toml"))


@cache
def load_dialect(name: str) -> "Dialect":
    known = _ALIASES.get(name.lower(), name.lower())
    if known not in (names := dialect_names()):
        raise InputError(f"unknown dialect {name!r}.{did_you_mean(name, names)} Choose from {', '.join(names)}.")
    return Dialect(known, _facts(known))


def _facts(name: str) -> dict[str, Any]:
    own = tomllib.loads((data_folder("dialects") / f"{name}.toml").read_text(encoding="utf-8"))
    if name == "_standard":
        return own
    base = _facts(own.get("inherits", "_standard"))
    return base | {key: base[key] | value if isinstance(value, dict) else value for key, value in own.items()}


@cache
def _tokens() -> ModuleType:
    """Importing sqlglot would be two fifths of a small model's whole command, so it waits for a reason."""
    return import_module("sqlgen.sql.tokens")


def _escape(found: re.Match[str]) -> str:
    return _ESCAPES.get(found[0]) or f"\\u{ord(found[0]):04x}"


def _is_near_halfway(number: str) -> bool:
    """Whether the digits lie so nearly between two doubles that a first, finer rounding could tip them."""
    value = float(number)
    return abs(Decimal(number) - Decimal(value)) > Decimal(math.ulp(value)) * Decimal("0.48")


class Dialect:
    """Each section is explained in dialects/_standard.toml."""

    def __init__(self, name: str, facts: Mapping[str, Any]) -> None:
        self.name = name
        self.title: str = facts["title"]
        self.sqlglot: str = facts["sqlglot"]
        self.tested_on: str = facts["tested_on"]
        self.names = Names(**facts["names"])
        self.types: Mapping[ColumnType, str] = facts["types"]
        self.literals = Literals(**facts["literals"])
        self.columns = Columns(**facts["columns"])
        self.lookups = Lookups(**facts["lookups"])
        self.steps = Steps(**facts["steps"])
        self.statements = Statements(**facts["statements"])
        self.inserts = Inserts(**facts["inserts"])
        self.limits = Limits(**facts["limits"])
        self.functions: Mapping[str, str] = facts["functions"]
        self.overflows = Overflows(**facts["overflows"])
        self.draws = Draws(**facts["draws"])
        self.reserved = frozenset(self.names.reserved.split())
        self.links: Mapping[str, str] = facts["links"]
        self._renamed: Mapping[str, str] = facts["renamed"]
        self._awkward = re.compile(self.literals.awkward)
        self._before_double, self._after_double = self.literals.double.split("{number}")
        self.zero, self.one = self.double(0), self.double(1)
        self.nought = self.number(0)  # for a CASE in which another result is a double
        self._trees: dict[str, Node] = {}

    def fill(self, template: str, **values: str) -> str:
        """A statement's pattern as text. It takes one pass, so that braces in the values stay as they are."""
        template, values = self._respelt(template), {"zero": self.zero, "one": self.one} | values

        def placed(slot: re.Match[str]) -> str:
            line = template[template.rfind("\n", 0, slot.start()) + 1 : slot.start()]
            return re.sub(r"\n(?!\n)", "\n" + " " * (len(line) - len(line.lstrip())), values.get(slot[1], slot[0]))

        return SLOT.sub(placed, template)

    def node(self, pattern: str, /, **values: Node) -> Node:
        """An expression's pattern as a tree."""
        if pattern not in self._trees:
            self._trees[pattern] = parsed(self._respelt(pattern))
        return filled(self._trees[pattern], {"zero": self.zero, "one": self.one} | values)

    def greatest(self, values: Sequence[str]) -> str:
        return self.fill(self.functions["greatest"], arguments=", ".join(values)) if values[1:] else values[0]

    def number(self, value: float) -> str:
        """A literal that becomes exactly `value` beside a double."""
        is_plain = abs(value) < 2**24 and value == int(value) and not self.columns.holds_any_type
        return str(int(value)) if is_plain else self._fraction(value)

    def double(self, value: float) -> str:
        """A literal that is a double wherever it stands."""
        if math.isinf(value):
            return "-" * (value < 0) + self.literals.infinity
        return self._before_double + self._fraction(value) + self._after_double

    def literals_of(self, values: Iterable[Level | None]) -> list[str]:
        """For a list, or a CASE's results. One double settles the type of the rest, which then need no cast."""
        listed = list(values)
        doubles = [value for value in listed if isinstance(value, float)]
        typed = next((value for value in doubles if value % 1), doubles[0] if doubles else None)
        return [
            self.number(value)
            if isinstance(value, float) and value != typed and abs(value) < math.inf
            else self.literal(value)
            for value in listed
        ]

    def text(self, value: str) -> str:
        quoted = f"'{value}'" if _NOTHING_TO_ESCAPE.fullmatch(value) else _tokens().string(value, self.sqlglot)
        if not self._awkward.search(value):
            return self.literals.text.replace("{quoted}", quoted)
        escaped = re.sub(rf"['\\]|{self._awkward.pattern}", _escape, value)
        forms = {"hex": value.encode().hex(), "hex16": value.encode("utf-16-le").hex()}
        return self.fill(self.literals.awkward_text, quoted=quoted, escaped=escaped, **forms)

    def literal(self, value: Level | date | None) -> str:
        if value is None:
            return "NULL"
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, bool):
            return self.literals.true if value else self.literals.false
        if isinstance(value, date):
            return self.fill(self.literals.date, day=value.isoformat())
        return str(value) if isinstance(value, int) else self.double(value)

    def level(self, level: Level) -> str:
        """A literal to compare with a column that is read as `columns` says."""
        if isinstance(level, str):
            return self.text(level + self.columns.level_suffix)
        return self.number(level) if isinstance(level, float) else self.literal(level)

    def column(self, name: str) -> str:
        """A column's name, in quotes if it needs them."""
        if found := re.search(self.names.forbidden, name):
            problem = f"does not allow {found[0]!r} in a column name"
        elif len(name.encode()) > self.names.longest:
            problem = f"allows a column name only {self.names.longest} bytes"
        else:
            return name if self._is_bare(name, self.stored_name(name)) else self._quoted(self.stored_name(name))
        raise InputError(
            f"column {name!r}: {self.title} {problem}. If it is an input, give its name in the warehouse "
            "as `column:` under `inputs` in the spec."
        )

    def stored_name(self, column: str) -> str:
        """Where plain names are folded, "quotes" around a name keep its letter case."""
        if not self.names.fold_columns:
            return column
        return column[1:-1] if re.fullmatch('".+"', column) else self._folded(column)

    def require_shallow(self, sql: str) -> None:
        if not (limit := self.limits.case_depth):
            return
        if (depth := _tokens().case_depth(sql, self.sqlglot)) > limit:
            raise InputError(
                f"the SQL nests CASE {depth} deep, and {self.title} allows {limit}. "
                f"Use {option('form', 'select')}, or compute the inner parts as columns."
            )

    def table(self, path: str) -> str:
        """A table, view or function as typed (`schema.table`, `my-project.ds.t`, `"Odd Name"`), safely quoted."""
        return self.quoted_path(self.path_parts(path))

    def path_parts(self, path: str) -> list[str]:
        """The names in a typed path, as the engine stores them."""
        if not re.fullmatch(rf"(?:{_PATH_PART})(?:\.(?:{_PATH_PART}))*", path.strip()) or not path.isprintable():
            raise InputError(f'{path!r} is not a table name. Write it as schema.table, with "quotes" on odd parts.')
        parts = [self._unquoted(part) for part in re.findall(_PATH_PART, path.strip())]
        return ".".join(parts).split(".") if self.names.whole_path else parts

    def quoted_path(self, parts: Sequence[str]) -> str:
        spelt = ".".join(part if self._is_bare(part, part) else self._quoted(part) for part in parts)
        return self._quoted(".".join(parts)) if self.names.whole_path and spelt != ".".join(parts) else spelt

    def _respelt(self, pattern: str) -> str:
        for name, spelling in self._renamed.items():
            pattern = re.sub(rf"\b{name}\(", f"{spelling}(", pattern)
        return pattern

    def _fraction(self, value: float) -> str:
        text = self.literals.number_format.format(float(value))
        if self.literals.rounds_twice and _is_near_halfway(text):
            text = f"{value:.17e}"
        return text.removesuffix(".0") + "e0" if self.literals.exponent and "e" not in text else text

    def _is_bare(self, name: str, stored: str) -> bool:
        return bool(_BARE_NAME.fullmatch(name)) and self._folded(name) == stored and name.lower() not in self.reserved

    def _unquoted(self, part: str) -> str:
        return part[1:-1].replace('""', '"') if part[0] in '"`[' else self._folded(part)

    def _folded(self, name: str) -> str:
        """What the engine would make of a plain name typed without quotes."""
        if self.names.fold == "keep" or not _PLAIN_NAME.fullmatch(name):
            return name
        return name.upper() if self.names.fold == "upper" else name.lower()

    def _quoted(self, name: str) -> str:
        if _NOTHING_TO_ESCAPE.fullmatch(name):
            return name.join(self.names.quotes)
        return str(_tokens().identifier(name, self.names.quoting or self.sqlglot))
