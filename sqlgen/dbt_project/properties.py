"""The properties file: descriptions, column types, the warning about unscored rows, seeds and any new source."""

from collections.abc import Mapping
from typing import Any

import yaml

from sqlgen.dbt_project.options import Options
from sqlgen.dbt_project.upstream import Upstream
from sqlgen.model import Spec
from sqlgen.spec.meanings import output_meanings
from sqlgen.sql.data_tables import DataTable
from sqlgen.sql.dialect import Dialect
from sqlgen.sql.inserts import stored_types
from sqlgen.sql.statements import header
from sqlgen.sql.templates import as_jinja

VERSION_COLUMN = "model_version"


def model_entry(name: str, spec: Spec, dialect: Dialect, options: Options, upstream: Upstream) -> dict[str, Any]:
    """The columns are in the model's order, and typed where the type is known, as a contract needs."""
    outputs, types = options.outputs, stored_types(dialect) | {"integer": "INTEGER"}  # as a small literal is
    columns = {}
    for column in dict.fromkeys(options.kept or [*upstream.types, *options.unique_key]):
        columns[column] = _named(column, dialect)
        if declared := upstream.type_of(column):
            columns[column]["data_type"] = declared
        if column in options.unique_key:
            columns[column]["data_tests"] = ["not_null", *["unique"] * (len(options.unique_key) == 1)]
    kinds = outputs.columns(spec)
    for column, meaning in output_meanings(spec, outputs).items():
        columns[column] = _named(column, dialect, description=as_jinja(meaning), data_type=types[kinds[column].type])
    main = columns[outputs.main_name(spec)]
    main["description"] += " NULL where the row cannot be scored."
    main["data_tests"] = [{"not_null": {"config": {"severity": "warn"}}}]
    if options.is_incremental:
        version, meaning = outputs.prefix + VERSION_COLUMN, "Identifies the model that scored the row."
        columns[version] = _named(version, dialect, description=meaning, data_type=types["text"])
    reads = f"It reads {', '.join(spec.column_types) or 'no columns'}."
    description = as_jinja(" ".join([*header(spec, dialect, outputs), reads]))
    return {"name": name, "description": description, "columns": list(columns.values())}


def _named(column: str, dialect: Dialect, **properties: str) -> dict[str, Any]:
    if dialect.column(column) == column:
        return {"name": column, **properties}
    return {"name": as_jinja(dialect.stored_name(column)), "quote": True, **properties}


def seed_entry(seed: str, table: DataTable, name: str, dialect: Dialect) -> dict[str, Any]:
    types = {column: stored_types(dialect)[kind] for column, kind in table.types.items()}
    # Stated in full, so that the project's own settings for seeds cannot change how this one loads.
    config = {"column_types": types, "quote_columns": False, "delimiter": ","}
    return {"name": seed, "description": f"A table of {name}. Written by sqlgen.", "config": config}


def properties_yaml(document: Mapping[str, Any]) -> str:
    sections = ({key: value} for key, value in document.items())
    return "\n".join(yaml.dump(part, Dumper=_Dumper, sort_keys=False, allow_unicode=True) for part in sections)


class _Dumper(yaml.SafeDumper):
    """Indents lists under their keys, as dbt's own examples do."""

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)
