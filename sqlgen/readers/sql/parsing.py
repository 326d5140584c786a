"""A file's text as the one SELECT that scores, with each node on its own line of the file."""

import re
from typing import NoReturn

import sqlglot
from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError

from sqlgen.errors import InputError, option

MAX_CHARACTERS = 5_000_000

_ARGUMENTS = r"""\s*\((?:'[^']*'|"[^"]*"|[^()'"]|\([^()]*\))*+\)\s*-?\}\}"""
_JINJA = re.compile(
    r"(?P<table>\{\{-?\s*(?:ref|source)"
    + _ARGUMENTS
    + r")|\{#.*?#\}|\{\{-?\s*config"
    + _ARGUMENTS
    + r"|\{%-?\s*raw\s*-?%\}(?P<raw>.*?)\{%-?\s*endraw\s*-?%\}|(?P<other>\{[{%#])",
    re.DOTALL,
)
_DBT_MODEL = re.compile(r"(?:\b(?:FROM|JOIN)\s+|^\s*)\{[{%]", re.IGNORECASE | re.MULTILINE)
_BATCH_END = re.compile(r"^[ \t]*GO[ \t]*$", re.IGNORECASE | re.MULTILINE)
#: Statements that may stand beside the query. None is run.
_BESIDE = exp.Drop | exp.Use | exp.Set | exp.Grant | exp.Comment | exp.Transaction | exp.Commit | exp.Semicolon
#: Settings under which the same query gives other scores.
_SETTING = re.compile(
    r"(?i)(?:ansi_nulls|quoted_identifier)\W+off|sql_mode|integer_division|div_precision\w*|\w*collation"
)
_SAS = re.compile(r"(?i)\b(?:proc\s+sql|calculated\s+[\w.]+\s*[-+*/)]|then\s+do\s*;|run\s*;)|=\s*\.\s")
#: ODBC's escapes, as SPSS Modeler writes them. sqlglot takes each for the dialect's own function of that name.
_ODBC = {
    r"(?i)(\{fn\s+)LOG\b": r"\1LN",
    r"(?i)(\{fn\s+)CONVERT\b": r"\1CAST",
    r"(?i),(\s*)SQL_(?:DOUBLE|FLOAT)(?=\s*\)\s*\})": r"\1 AS DOUBLE",
    r"(?i),(\s*)SQL_(\w+)(?=\s*\)\s*\})": r"\1 AS \2",
}


class LineError(InputError):
    """An error that names its line already."""


def line_of(node: exp.Expr) -> int:
    """sqlglot records the lines of names and literals, so a clause takes that of its first one."""
    inside = (each.meta["line"] for each in node.dfs() if "line" in each.meta)
    return int(next(inside, None) or (line_of(node.parent) if node.parent else 1))


def refuse(node: exp.Expr, problem: str) -> NoReturn:
    raise LineError(f"line {line_of(node)}: {problem}")


def scoring_query(text: str, dialect: str) -> exp.Select:
    """`dialect` is sqlglot's name for it."""
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"it is longer than the limit of {MAX_CHARACTERS:,} characters.")
    try:
        statement = _only_statement(_parsed(_without_odbc(_without_dbt(text)), dialect))
    except InputError:
        _refuse_sas(text)
        raise
    if dialect == "sqlite":
        _keep_mod_calls(statement)
    if isinstance(statement, exp.Condition | exp.Alias) and not isinstance(statement, exp.Query):
        return exp.Select(expressions=[statement])
    query = statement.expression if isinstance(statement, exp.Create | exp.Insert) else statement
    while isinstance(query, exp.Subquery):
        query = query.this
    if isinstance(query, exp.SetOperation):
        refuse(query.expression, f"{query.key.upper()} joins two queries. Import each by itself.")
    if not isinstance(query, exp.Select):
        refuse(statement, "this is not a SELECT, a CREATE VIEW or an expression. Keep only the query that scores.")
    if isinstance(statement, exp.Insert) and statement.ctes:  # as in WITH ... INSERT INTO scores SELECT ...
        query.set("with_", exp.With(expressions=[*statement.ctes, *query.ctes]))
    if isinstance(statement.this, exp.Schema) and not query.is_star:
        _name_columns(query, statement.this.expressions)
    return query


def _only_statement(statements: list[exp.Expr | None]) -> exp.Expr:
    found = []
    for each in filter(None, statements):
        is_setting = isinstance(each, exp.Set) or (isinstance(each, exp.Command) and each.name.upper() == "SET")
        if is_setting and (setting := _SETTING.search(each.sql(comments=False))):
            refuse(each, f"{setting[0]} can change what the query means. If it does not here, delete that SET.")
        if isinstance(each, exp.Declare):
            refuse(each, "variables are not read. Put each one's value where the query uses it.")
        if not is_setting and not isinstance(each, _BESIDE):
            found.append(each)
    if not found:
        raise InputError("it holds no query.")
    if len(found) > 1:
        refuse(found[1], "a second statement starts here. Keep only the one that scores.")
    return found[0]


def _refuse_sas(text: str) -> None:
    if sign := _SAS.search(text):
        raise InputError(
            f"line {_line_at(sign)}: this is SAS code, which is not read: SAS puts a missing value below every number, "
            "so its tests mean something else in SQL. Import the model's PMML, or its printed estimates."
        ) from None


def _line_at(found: re.Match[str]) -> int:
    return found.string.count("\n", 0, found.start()) + 1


def _name_columns(query: exp.Select, columns: list[exp.Expr]) -> None:
    """As in CREATE VIEW scores (id, score). An item keeps its own name if another may read it by that."""
    read = {column.name.casefold() for column in query.find_all(exp.Column)}
    for item, column in zip(list(query.expressions), columns, strict=False):
        if item.alias.casefold() not in read:
            item.replace(exp.alias_(item.unalias(), column.find(exp.Identifier) or column.name))


def _keep_mod_calls(statement: exp.Expr) -> None:
    """SQLite's % drops fractions and its MOD() does not, but sqlglot makes them one. Only a call has a line."""
    for node in reversed(list(statement.find_all(exp.Mod))):
        if "line" in node.meta and node.parent:
            node.replace(exp.Anonymous(this="MOD", expressions=[node.this, node.expression]))


def _without_odbc(text: str) -> str:
    for escape, plain in _ODBC.items() if "{fn" in text.lower() else ():
        text = re.sub(escape, plain, text)
    return text


def _parsed(text: str, dialect: str) -> list[exp.Expr | None]:
    try:
        return sqlglot.parse(_BATCH_END.sub(";", text) if dialect == "tsql" else text, read=dialect)
    except ParseError as error:
        if "recursion" in str(error)[:100]:
            raise RecursionError from None
        first = error.errors[0] if error.errors else {}
        place = f"line {first['line']}, at {first['highlight'][:40]!r}: " if first.get("line") else ""
        reason = re.sub(r" for <class.*| but got <Token.*", "", first.get("description") or str(error))
    except (SqlglotError, ValueError, IndexError) as error:  # its builders raise the last two
        place, reason = "", "a quote or a comment is not closed" if "oken" in type(error).__name__ else str(error)
    raise InputError(f"{place}this is not {dialect} SQL ({reason[:200]}). Correct it, or {option('dialect')}.")


def _without_dbt(text: str) -> str:
    """Jinja is never rendered. What takes its place fills as many lines."""

    def plain(found: re.Match[str]) -> str:
        if found["other"]:
            raise InputError(
                f"line {_line_at(found)}: of dbt's Jinja, only ref(), source() and config() are read. "
                "Run `dbt compile`, and import the file that it writes under target/compiled."
            )
        table = "_".join(re.findall("[A-Za-z0-9]+", found["table"] or ""))
        return found["raw"] or f" {table} " + "\n" * found[0].count("\n")

    return _JINJA.sub(plain, text) if _DBT_MODEL.search(text) else text
