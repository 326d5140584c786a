"""`to_sql`: the scoring SQL in each of its forms."""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from textwrap import wrap
from typing import Literal, Unpack, get_args

from sqlgen.errors import InputError, option
from sqlgen.model import Bands, Mean, OutputOptions, Outputs, Softmax, Spec, as_calculation, level_text
from sqlgen.sql.coefficient_tables import CoefficientTables
from sqlgen.sql.dialect import Dialect, load_dialect
from sqlgen.sql.functions import function_sql
from sqlgen.sql.query import select_sql
from sqlgen.sql.scalars import scalar_sql
from sqlgen.sql.scripts import Relation, publishing
from sqlgen.sql.templates import as_jinja, verbatim

Form = Literal["select", "expression", "view", "table", "function"]

notes = logging.getLogger("sqlgen")


def to_sql(
    model: Spec,
    dialect: str,
    table: str | None = None,
    *,
    form: Form = "select",
    name: str | None = None,
    keep: Sequence[str] | None = None,
    select: str | None = None,
    replace: bool = False,
    coefficient_tables: str | None = None,
    **outputs: Unpack[OutputOptions],
) -> str:
    """Scoring SQL for the rows of `table`, which may also be Jinja such as `{{ ref('x') }}`.

    `name` names the view, table or function, and `replace` lets it overwrite one. `keep` lists the source columns
    to return. An expression or function gives one output: `prediction`, or the one that `select` names.
    `coefficient_tables` moves large lookups into tables whose names start with it, created by the same script;
    draws that are too large for one query get such a table unasked.
    A script is harmless to run twice or to stop halfway. The other keywords choose the outputs.
    """
    facts, chosen = load_dialect(dialect), Outputs(**outputs)
    _require_meaningful(
        form, name=name, keep=keep, select=select, replace=replace, coefficient_tables=coefficient_tables
    )
    is_jinja = table is not None and table.lstrip().startswith("{{")
    source = [] if table is None or is_jinja else facts.path_parts(table)
    target = _located(facts, name, source) if name else _default_target(facts, model, form, source)
    prefix = _located(facts, coefficient_tables, target.path) if coefficient_tables else None
    schema = None if is_jinja else target.path[:-1] if name else source[:-1]
    stored = CoefficientTables(facts, prefix, schema, is_view=form == "view")
    if form == "expression":
        statement = scalar_sql(model, facts, chosen, select)
    elif form == "function":
        statement = function_sql(model, facts, str(target), chosen, select, replace) + ";\n"
    elif table is None:
        example = option("table", "analytics.customers")
        raise InputError(f"{option('table')} is missing. Name the table to score, as in {example}.")
    else:
        rows = verbatim(table) if is_jinja else facts.quoted_path(source)
        kept = [keep] if isinstance(keep, str) else keep
        statement = select_sql(
            model, facts, rows, keep=kept, outputs=chosen, store=stored.store, is_view=form == "view"
        )
        if form != "select":
            _require_other_table(target, source, replace)
            statement = publishing(target, form, statement, replace=replace)
        elif stored.tables or not is_jinja:  # dbt wraps a lone query in a statement of its own
            statement += ";\n"
    if form != "expression":
        statement = commented(header(model, facts, chosen)) + statement
    require_within_limits(facts, statement, form)
    script = stored.script(statement)
    for note in chosen.notes(model):
        notes.info(note)
    return as_jinja(script) if is_jinja else str(script)


def commented(lines: Iterable[str], width: int = 100) -> str:
    """On Spark, a backslash at the end of a comment would carry it over the next line."""
    parts = (part for line in lines for part in wrap(line, width - 3, break_long_words=False, break_on_hyphens=False))
    return "".join("-- " + part.rstrip("\\ ") + "\n" for part in parts)


def split_query(query: str) -> tuple[str, str]:
    """The WITH clause, if there is one, and the last SELECT, which alone starts its clauses' lines."""
    start = query.rfind("\nSELECT") + 1
    return query[:start], query[start:]


def with_columns(query: str, columns: Mapping[str, str], indent: str = "  ") -> str:
    """The query with more columns, by name, at the end of its last SELECT."""
    if not columns:
        return query
    ctes, last = split_query(query)
    listed, _, rest = last.removeprefix("SELECT").partition("\nFROM ")
    added = "".join(f",\n{indent}{sql} AS {name}" for name, sql in columns.items())
    return f"{ctes}SELECT\n{indent}{listed.lstrip()}{added}\nFROM {rest}"


def header(spec: Spec, dialect: Dialect, outputs: Outputs | None = None) -> list[str]:
    """The comment's lines. Nothing in them can end the comment or be substituted by an engine."""
    calculation = as_calculation(spec)
    response = calculation.lone and calculation.lone.response
    what = (
        "a calculation"
        if not response
        else "softmax link"
        if isinstance(response, Softmax)
        else f"{response.link} link"
    )
    lines = [f"{spec.name}: {what}. Written by sqlgen for {dialect.title}.", *spec.description.splitlines()]
    if isinstance(response, Mean) and response.classes and response.link.gives_probability:
        lines.append(f"The prediction is the probability of {level_text(response.classes[1])}.")
    lines += outputs.notes(spec) if outputs else []
    sources = (source for value in calculation.needed.values() for source in value.inputs.values())
    has_bin = any(isinstance(f, Bands) and f.missing for value in calculation.needed.values() for f in value.factors)
    has_rule = has_bin or any((source.missing, source.unseen) != (None, None) for source in sources)
    lines.append(f"A NULL input or an unknown level scores NULL{', unless the spec has a rule for it' * has_rule}.")
    printable = ("".join(c if c.isprintable() else " " for c in line) for line in lines)
    return [line.replace("${", "$ {") for line in printable]


def require_within_limits(dialect: Dialect, sql: str, form: Form) -> None:
    dialect.require_shallow(sql)
    size = len(sql.encode())
    tables = option("coefficient_tables", "PREFIX")
    for limit, what, remedy in (
        (dialect.limits.view_bytes * (form == "view"), "a view", f"Use {_as('table')}, or {tables}."),
        (dialect.limits.statement_bytes, "a statement", f"Use {_as('select')} with {tables}."),
    ):
        if 0 < limit < size:
            raise InputError(f"the SQL is {size:,} bytes, and {dialect.title} allows {what} {limit:,}. {remedy}")


def _as(form: str) -> str:
    return option("form", form)


def _require_meaningful(form: Form, **options: object) -> None:
    if form not in get_args(Form):
        raise InputError(f"unknown form {form!r}. Choose from {', '.join(get_args(Form))}.")
    unused = ["keep", "coefficient_tables"] if form in ("expression", "function") else ["select"]
    if form in ("select", "expression"):
        unused += ["name"] if options["coefficient_tables"] else ["name", "replace"]
    if given := [keyword for keyword in unused if options[keyword] not in (None, False)]:
        raise InputError(f"{option(given[0])} has no meaning with {_as(form)}. Leave it out.")


def _located(dialect: Dialect, name: str, neighbour: Sequence[str]) -> Relation:
    """Where there is no default schema, a name that has none takes its neighbour's."""
    path = tuple(dialect.path_parts(name))
    return Relation(dialect, (*neighbour[:-1], *path) if dialect.statements.needs_schema and len(path) == 1 else path)


def _default_target(dialect: Dialect, model: Spec, form: Form, source: Sequence[str]) -> Relation:
    plain = re.sub(r"\W+", "_", model.name).strip("_") or "model"
    if form == "function" and dialect.statements.needs_schema and not source:
        raise InputError(f"a {dialect.title} function needs a dataset. Name it, as in {option('name', f'ds.{plain}')}.")
    return _located(dialect, plain if form == "function" else f"{plain}_scored", source)


def _require_other_table(target: Relation, source: Sequence[str], replace: bool) -> None:
    """Replacing would destroy the source, so it is refused wherever letter case or a search path could lead there."""
    named = option("name", ".".join(target.path))
    if list(target.path) == source:
        raise InputError(f"{named} is the source table itself. Choose another name.")
    for dropped in (target, target.draft("new"), target.draft("old")) if replace and source else ():
        if all(a.casefold() == b.casefold() for a, b in zip(dropped.path[::-1], source[::-1], strict=False)):
            raise InputError(f"{named} may be the source table itself. Choose another, or give both in full.")
