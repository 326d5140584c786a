"""The rules of sqlfluff that a file must switch off. Each is named only in a file whose SQL needs it."""

import re
from collections.abc import Iterable

from sqlgen.sql.tree.printer import LINTED

#: What the SQL holds, and the rules that object to it. docs/dbt.md gives users these reasons.
_NEEDED = {
    r"^ *(SELECT )?(\w+\.)?\*": ["AM04"],  # it returns whatever columns its source has
    r"\bCOLLATE\b": ["RF02", "RF03"],  # sqlfluff takes a collation for a column
    r"\bCOLLATE [A-Z]": ["CP02"],
    r"\bLAMBDA\b| -> ": ["RF01", "RF02", "RF03"],  # and a lambda's parameter
    r"\b(LATERAL|APPLY) \(": ["RF02", "ST05"],  # an unqualified output is an error if the source has one already
    r"\bJOIN \(": ["ST05"],
    r"^ *(LIMIT|OFFSET) ": ["AM09"],  # it only keeps a value from being computed at each use
    r"^ *SELECT .* UNION ALL$": ["AL03", "LT09", "LT11"],  # a level a line, where VALUES is no table
    r"\b_utf8mb4'|\bVALUES\(": ["LT01"],
    r"\bone_draw\b": ["CV11", "LT02", "LT09", "RF01", "RF02"],  # the loop over posterior draws
    rf"^.{{{LINTED.width + 1}}}": ["LT05"],  # a name or a literal cannot be broken
}
#: Where sqlfluff's grammar falls short: Trino's LATERAL, SQL Server's column lists, ClickHouse's EXCEPT pattern.
_MISREAD = {"trino": ["PRS", "CP02", "LT02"], "tsql": ["LT01"], "clickhouse": ["RF05"]}


def lint_header(sql: str, dialect: str, columns: Iterable[str], always: Iterable[str]) -> str:
    """The comment to put above `sql`, which reads or returns `columns`; empty if it breaks no rule."""
    rules = {
        *always,
        *_MISREAD.get(dialect, ()),
        *(rule for pattern, rules in _NEEDED.items() if re.search(pattern, sql, re.M) for rule in rules),
    }
    if not all(re.fullmatch("[a-z_][a-z0-9_]*", column) for column in columns):
        rules |= {"CP02", "RF05", "RF06"}  # they keep their own spelling
    return f"-- noqa: disable={','.join(sorted(rules))}\n" if rules else ""
