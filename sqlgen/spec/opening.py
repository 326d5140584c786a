"""A spec's file or document to a Model or a Calculation, with the files that it names."""

import os
import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from sqlgen.errors import InputError, in_shell, located
from sqlgen.files import StrPath, is_workbook, read_text
from sqlgen.model import Spec
from sqlgen.model.calculation import MAX_VALUES
from sqlgen.spec.calculations import calculation_of
from sqlgen.spec.document import TERM_SECTIONS, parse_document
from sqlgen.spec.inputs import Declared
from sqlgen.spec.reading import check_version, model_of

MAX_FILE_NESTING = 8
#: A line that only a spec has.
SPEC_LINE = re.compile(
    r"""(?:^|[{,])[ \t]*["']?(?:(?i:link)|version|coefficients|relativities|values)["']?[ \t]*:""", re.M
)
_IMPORTED = (".rds", ".rdata", ".rda", ".pmml", ".xml", ".sql", ".csv", ".tsv")


class _Origin(NamedTuple):
    """Where a document comes from."""

    name: str  # the model's, unless it states one
    folder: Path
    parents: tuple[Path, ...]  # the files that are being read, outermost first
    opened: list[Path]  # every file that has been


def read_spec(path: StrPath, opened: list[Path] | None = None) -> Spec:
    """`opened` gains each file that is read: this one, and those that it names."""
    return _read(path, {}, (), [] if opened is None else opened)


def spec_of(document: object, default_name: str = "model", folder: StrPath = ".") -> Spec:
    """The files that a calculation names are looked for in `folder`."""
    return _spec(document, {}, _Origin(default_name, Path(folder), (), []))


def is_spec(document: Mapping[object, object]) -> bool:
    """Whether a mapping has the keys of a spec, and not just a coefficient for each term."""
    found = {str(key).lower(): value for key, value in document.items()}
    sections = (found.get(key) for key in (*TERM_SECTIONS, "values"))
    return "link" in found or any(isinstance(section, Mapping) for section in sections)


def _read(path: StrPath, shared: Declared, parents: tuple[Path, ...], opened: list[Path]) -> Spec:
    file = Path(path)
    opened.append(file)
    if len(opened) > MAX_VALUES:
        raise InputError(f"{path}: the specs name more than {MAX_VALUES:,} files between them, the limit.")
    suffix = file.suffix.lower()
    text = "" if is_workbook(path) or (suffix in _IMPORTED and file.is_file()) else read_text(path)
    if suffix not in (".yaml", ".yml", ".json") and not SPEC_LINE.search(text):
        remedy = f"sqlgen import {path} -o model.yaml" if in_shell.get() else f"sqlgen.load({os.fspath(path)!r})"
        raise InputError(f"{path}: this is not a spec. Make one from it first, with `{remedy}`.")
    origin = _Origin("model" if file.name == "-" else file.stem, file.parent, (*parents, file.resolve()), opened)
    with located(str(path)):
        return _spec(parse_document(text, is_json=suffix == ".json" or text.lstrip().startswith('{"')), shared, origin)


def _spec(document: object, shared: Declared, origin: _Origin) -> Spec:
    check_version(document)
    if isinstance(document, Mapping) and any(str(key).lower() == "values" for key in document):
        return calculation_of(document, origin.name, partial(_read_named, origin), shared)
    return model_of(document, origin.name, shared)


def _read_named(origin: _Origin, path: str, shared: Declared) -> Spec:
    file = origin.folder.absolute() / path if path == "-" else origin.folder / path
    if file.resolve() in origin.parents:
        raise InputError(f"{path} is already being read, which is a cycle. Name a spec that does not name this one.")
    if len(origin.parents) >= MAX_FILE_NESTING:
        raise InputError(f"{path}: specs name one another more than {MAX_FILE_NESTING} deep, the limit.")
    if not file.is_file():
        raise InputError(f"there is no file {file}. A path is relative to the spec that holds it.")
    return _read(file, shared, origin.parents, origin.opened)
