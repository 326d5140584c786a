"""The files that make up one dbt model."""

import math
import re
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any

from sqlgen.checking.known_rows import KnownRows
from sqlgen.dbt_project.data_test import data_test_sql, without_last_digits
from sqlgen.dbt_project.linting import lint_header
from sqlgen.dbt_project.options import Materialization, Options
from sqlgen.dbt_project.ownership import GeneratedFile
from sqlgen.dbt_project.project import Project
from sqlgen.dbt_project.properties import VERSION_COLUMN, model_entry, properties_yaml, seed_entry
from sqlgen.dbt_project.seeds import Seeds, seed_csv
from sqlgen.dbt_project.upstream import find_upstream
from sqlgen.errors import InputError, option
from sqlgen.model import Spec
from sqlgen.sql.dialect import load_dialect
from sqlgen.sql.query import Query, require_distinct, select_query
from sqlgen.sql.statements import commented, header, with_columns
from sqlgen.sql.templates import as_jinja, render, verbatim
from sqlgen.sql.tree.printer import LINTED

#: Allowed for the comments, the relations' full names and the statement that dbt puts around a model.
_WRAPPING_BYTES = 4_000
#: Unless told otherwise, these adapters append to an incremental model, whatever its key.
_APPENDING = ("spark", "trino")


class ModelFiles:
    def __init__(self, project: Project, name: str, spec: Spec, options: Options) -> None:
        if options.ref == name:
            raise InputError(
                f"{option('ref', name)} is the name of the new model too. Give that another with {option('name')}."
            )
        self.project, self.name, self.spec, self.options = project, name, spec, options
        self.dialect = load_dialect(options.dialect)
        self.properties = project.place("model", f"{name}_properties.yml")
        self.upstream = find_upstream(project, options.ref, options.source, self.properties)
        self.seeds = Seeds(name, self.dialect, options.seeds)
        self.sql, self.hidden = self._select()

    def files(self) -> list[GeneratedFile]:
        seeds = _seed_files(self.seeds)
        scoring = [*self._scoring_files(seeds), *seeds]
        known = Seeds(self.name, self.dialect, None)
        room = self._room(self.dialect.limits.statement_bytes)
        rows = KnownRows(self.spec, self.dialect, self.options.outputs, self.hidden)
        nodes = [self.name, *self.seeds.tables]
        test = data_test_sql(rows, self.sql, nodes, self.options, self.upstream.call, known, room)
        test = self._linted(test, "RF04")
        basis = "".join([without_last_digits(test), repr(self.spec.inputs), *(file.text for file in scoring)])
        files = [
            *scoring,
            self._properties_file([self.seeds, known]),
            GeneratedFile("test", f"{self.name}_scores_known_rows.sql", test, basis),
            *_seed_files(known, basis),
        ]
        self._require_usable_names(files)
        return files

    def _select(self) -> Query:
        options = self.options
        relation = verbatim(f"{{{{ {'relation' if options.macro else self.upstream.call} }}}}")
        # Under --empty or --sample, some adapters give a relation an alias of their own, so it cannot take ours.
        rows = f"(SELECT * FROM {'pending' if options.is_incremental and not options.macro else relation})"
        query = select_query(self.spec, self.dialect, rows, options.kept, options.outputs, self.seeds.store, LINTED)
        self.dialect.require_shallow(query.sql)
        return query

    def _room(self, limit: int) -> float:
        """The bytes left under one of the warehouse's limits."""
        return (limit or math.inf) - len(self.sql.encode()) - _WRAPPING_BYTES

    def _materialization(self) -> Materialization | None:
        """None leaves it to the project's settings."""
        asked, title, seeds = self.options.materialized, self.dialect.title, option("seeds")
        if self._room(self.dialect.limits.statement_bytes) < 0:
            raise InputError(f"the SQL is longer than {title} allows a statement. Move lookups out with {seeds}.")
        if self._room(self.dialect.limits.view_bytes) >= 0:
            return asked
        if asked == "view":
            raise InputError(
                f"the SQL is longer than {title} allows a view. Use {option('materialized', 'table')}, or {seeds}."
            )
        return asked or "table"

    def _scoring_files(self, seeds: Sequence[GeneratedFile]) -> list[GeneratedFile]:
        """The model; the macro, if it calls one; and for an incremental model, the test that no row is stale."""
        sql, files, incremental = self.sql, [], None
        if self.options.is_incremental:
            incremental = self._incremental("".join([sql, *(seed.text for seed in seeds)]))
            sql = with_columns(sql, {incremental["version_column"]: incremental["version"]}, LINTED.indent)
            test = _dbt_file("rescored_test", name=self.name, **incremental)
            files.append(GeneratedFile("test", f"{self.name}_is_rescored.sql", self._linted(test)))
        macro = "score_" + re.sub(r"\W", "_", self.name, flags=re.ASCII) if self.options.macro else None
        if macro:
            text = self._linted(_dbt_file("macro", sql, macro=macro), "ST06")
            files.insert(0, GeneratedFile("macro", f"{macro}.sql", text))
        model = _dbt_file(
            "model",
            sql.removeprefix("WITH ") if incremental else sql,  # its CTEs follow those that choose the rows
            has_ctes=sql.startswith("WITH "),
            comments=commented(header(self.spec, self.dialect, self.options.outputs), LINTED.width),
            materialized=self._materialization(),
            incremental=incremental,
            upstream=self.upstream.call,
            macro=macro,
        )
        return [GeneratedFile("model", f"{self.name}.sql", self._linted(model, "ST06")), *files]

    def _linted(self, text: str, *always: str) -> str:
        """Outputs have a fixed order, against ST06; and an input may be called `year`, against RF04."""
        columns = [*(self.options.kept or ()), *self.spec.column_types, *self.options.outputs.names(self.spec)]
        return lint_header(text, self.dialect.name, columns, always) + text

    def _incremental(self, scoring: str) -> dict[str, Any]:
        dialect, options, kept = self.dialect, self.options, self.options.kept
        column = options.outputs.prefix + VERSION_COLUMN
        names = [*dict.fromkeys([*(kept or ()), *self.spec.column_types]), *options.outputs.names(self.spec), column]
        require_distinct(dialect, names, f"Rename the outputs with {option('prefix')}.")
        version = dialect.text(sha256(scoring.encode()).hexdigest()[:12])
        inputs = [name for name in self.spec.column_types if name not in options.unique_key]
        stored = [name for name in inputs if kept is None or name in kept]
        return {
            "version": version,
            "version_column": dialect.column(column),
            "version_name": column.lower(),
            "keys": list(map(dialect.column, options.unique_key)),
            "compared": list(map(dialect.column, stored)),
            "needed": [dialect.stored_name(name).lower() for name in (*options.unique_key, *stored)],
            "keeps_inputs": stored == inputs,
            "strategy": "merge" if dialect.name in _APPENDING else None,
        }

    def _properties_file(self, seeds: Sequence[Seeds]) -> GeneratedFile:
        """dbt takes one entry for a model, so if the user has written one elsewhere, sqlgen writes none."""
        name, dialect = self.name, self.dialect
        elsewhere = [path for path, _ in self.project.declared("models", name) if path != self.properties]
        document = {
            "version": 2,
            "sources": self.upstream.declaration and [self.upstream.declaration],
            "models": not elsewhere and [model_entry(name, self.spec, dialect, self.options, self.upstream)],
            "seeds": [seed_entry(seed, table, name, dialect) for one in seeds for seed, table in one.tables.items()],
        }
        document = {key: value for key, value in document.items() if value}
        return GeneratedFile("model", self.properties.name, properties_yaml(document), properties=document)

    def _require_usable_names(self, files: Sequence[GeneratedFile]) -> None:
        """dbt stops at two relations of one name, so nothing could be forced."""
        relations = (file for file in files if file.kind in ("model", "seed") and not file.properties)
        ours: list[Path] = [self.project.place(file.kind, file.name) for file in relations]
        names, other = {path.stem.casefold() for path in ours}, option("name")
        if too_long := sorted(name for name in names if len(name.encode()) > self.dialect.names.longest):
            raise InputError(f"{too_long[0]!r} is too long a name for {self.dialect.title}. Give a shorter {other}.")
        for path in self.project.relations():
            if path.stem.casefold() in names and path not in ours:
                raise InputError(f"{path} already has the name {path.stem!r}. Give the new model another with {other}.")


def _dbt_file(template: str, sql: str = "", **values: object) -> str:
    """`sql` is indented already, so it goes in last."""
    text = LINTED.indented(render(f"dbt/{template}.sql.jinja", sql="\0sql", verbatim=verbatim, **values), 0)
    return as_jinja(text.replace("\0sql", sql, 1))


def _seed_files(seeds: Seeds, basis: str = "") -> list[GeneratedFile]:
    return [GeneratedFile("seed", f"{seed}.csv", seed_csv(table), basis) for seed, table in seeds.tables.items()]
