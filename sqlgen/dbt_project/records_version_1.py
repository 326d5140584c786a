"""The options of a model whose record is of version 1. That held only digests, so they are read from its files."""

import re
from collections.abc import Collection, Iterator
from typing import Any

from sqlgen.dbt_project.project import Project, entries_named, read_yaml
from sqlgen.files import read_text
from sqlgen.sql.dialect import Dialect, dialect_names, load_dialect

#: What the model's opening comment says of each option.
_SENTENCES = {
    "interval": (r"The bounds are a \S+ (confidence|prediction) interval", str),
    "level": (r"(?:The bounds are a|with a central) (?!95%)(\S+)%", lambda percent: round(float(percent) / 100, 12)),
    "thin": (r"draws \(1 in (\d+)\)", int),
    "per_draw": (r"(Each row is scored once for each of)", bool),
    "baseline": (
        r"Terms are measured from the baseline (.*); any that read",
        lambda pairs: dict(pair.split("=", 1) for pair in re.split(", (?=[^,=]+=)", pairs)),
    ),
    # A view was written whether or not it was asked for, so that is left to the project.
    "materialized": (r"config\(materialized='(table|ephemeral)'\)", str),
    "ref": (r"\bref\('([^']+)'\)\)? }}", str),
    "source": (r"\bsource\('([^']+', '[^']+)'\)\)? }}", lambda names: names.replace("', '", ".")),
}


def options_in_files(project: Project, name: str, keys: Collection[str]) -> dict[str, Any]:
    def text_of(kind: Any, file: str) -> str:
        return read_text(path).replace("\r\n", "\n") if (path := project.find(kind, file)) else ""

    model = text_of("model", f"{name}.sql")
    titled = (one for one in map(load_dialect, dialect_names()) if f"Written by sqlgen for {one.title}." in model)
    if not (dialect := next(titled, None)):
        return {}
    options: dict[str, Any] = {"dialect": dialect.name, **dict(_of_columns(project, name))}
    for keyword, (pattern, convert) in _SENTENCES.items():
        if found := re.search(pattern, model):
            options[keyword] = convert(found[1])  # type: ignore[operator]
    macros, seeds = ([key.partition("/")[2] for key in keys if key.startswith(kind)] for kind in ("macro/", "seed/"))
    code = text_of("macro", macros[0]) if macros else model
    if macros:
        options["macro"] = True
    if "The model keeps only some columns" in text_of("test", f"{name}_scores_known_rows.sql"):
        options["keep"] = list(_kept(code, dialect))
    # Unasked, only a table of 500 rows or 100 kB became a seed.
    if any(text.count("\n") < 400 and len(text) < 80_000 for text in (text_of("seed", seed) for seed in seeds) if text):
        options["seeds"] = True
    elif not seeds and len(code) > 15_000 and "LEFT JOIN" in code:
        options["seeds"] = False
    return options


def _kept(code: str, dialect: Dialect) -> Iterator[str]:
    """The last SELECT listed them first, quoted, one a line."""
    for quoted in re.findall(r"""^  t\.(["`\[].*["`\]]),$""", code.rpartition("\nSELECT\n")[2], re.MULTILINE):
        column = quoted[1:-1].replace(quoted[-1] * 2, quoted[-1])
        yield column if dialect.stored_name(column) == column else f'"{column}"'


def _of_columns(project: Project, name: str) -> Iterator[tuple[str, Any]]:
    path = project.find("model", f"{name}_properties.yml")
    entries = entries_named(name, read_yaml(path).get("models")) if path else []
    names = [str(column.get("name")) for entry in entries for column in entry.get("columns") or ()]
    firsts = (re.fullmatch(r"(\w*?)(?:draw|linear_predictor|probability_.*)", name, re.I | re.S) for name in names)
    if not (first := next(filter(None, firsts), None)):
        return
    if prefix := first[1]:
        yield "prefix", prefix
    parts = [name.removeprefix(prefix).lower() for name in names]
    if "baseline" in parts:
        yield "contributions", True
    if reasons := sum(bool(re.fullmatch(r"reason_\d+", part)) for part in parts):
        yield "reasons", reasons
