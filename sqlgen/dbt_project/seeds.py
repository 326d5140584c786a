"""Tables of coefficients as dbt seeds."""

import csv
import io
from dataclasses import dataclass, field

from sqlgen.model import Level, unique_name
from sqlgen.sql.data_tables import DataTable, inline_table
from sqlgen.sql.dialect import Dialect
from sqlgen.sql.templates import render, verbatim

#: Unless the user chooses, a table becomes a seed from this many rows or, like wide draws, this many characters.
SMALLEST_SEED = 500
_SMALLEST_SEED_SIZE = 100_000


@dataclass
class Seeds:
    """The seeds of one model, by name. `store` is the hook that collects them while its SQL is written."""

    model_name: str
    dialect: Dialect
    wanted: bool | None
    tables: dict[str, DataTable] = field(default_factory=dict)

    def store(self, table: DataTable) -> str | None:
        if not (_is_large(table) if self.wanted is None else self.wanted):
            return None
        survives = [all(map(_survives_loading, row)) for row in zip(*table.columns.values(), strict=True)]
        seeded, inline = (_rows_where(table, survives, wanted) for wanted in (True, False))
        if not len(seeded):
            return None
        name = unique_name(f"{self.model_name}_{table.name.lstrip('_')}", self.tables)
        self.tables[name] = seeded
        # Without render(), `dbt build --empty` would hide the coefficients too.
        seed = verbatim(f"{{{{ ref('{name}').render() }}}}")
        if not len(inline):
            return seed
        rest = inline_table(self.dialect, inline)
        return render("dbt/seed_and_rest.sql.jinja", columns=table.columns, seed=seed, rest=rest).rstrip()


def seed_csv(table: DataTable) -> str:
    """All text is quoted, so that a loader that sniffs the format has nothing to guess."""
    text = io.StringIO()
    text.write(",".join(table.columns) + "\n")
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerows(zip(*table.columns.values(), strict=True))
    return text.getvalue()


def _is_large(table: DataTable) -> bool:
    return len(table) >= SMALLEST_SEED or len(repr(table.columns)) >= _SMALLEST_SEED_SIZE


def _survives_loading(value: Level) -> bool:
    """dbt loads `null` and blank text as NULL, and adapters differ over padding, escapes and line breaks."""
    if not isinstance(value, str):
        return True
    is_plain = value.isprintable() and value == value.strip() and '"' not in value and "\\" not in value
    return is_plain and value.casefold() not in ("", "null")


def _rows_where(table: DataTable, flags: list[bool], wanted: bool) -> DataTable:
    part = DataTable(table.name)
    for name, values in table.columns.items():
        part.add(name, table.types[name], (value for value, flag in zip(values, flags, strict=True) if flag == wanted))
    return part
