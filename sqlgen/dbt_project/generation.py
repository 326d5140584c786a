"""`to_dbt` and `update_dbt`: models' files, written into a dbt project or compared with it."""

import logging
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Unpack

from sqlgen.dbt_project.model_files import ModelFiles
from sqlgen.dbt_project.options import Materialization, options_of, updated
from sqlgen.dbt_project.ownership import Update, apply, require_fresh
from sqlgen.dbt_project.project import Project
from sqlgen.dbt_project.records import FOLDER, Record, read_record, record_path, recorded_names
from sqlgen.errors import InputError, located, option, spelled
from sqlgen.files import StrPath
from sqlgen.model import OutputOptions, Spec
from sqlgen.spec import read_spec
from sqlgen.tabular import progress

log = logging.getLogger("sqlgen")


def to_dbt(
    model: Spec,
    dialect: str | None = None,
    project: StrPath = ".",
    *,
    ref: str | None = None,
    source: str | None = None,
    name: str | None = None,
    keep: Sequence[str] | None = None,
    materialized: Materialization | None = None,
    unique_key: Sequence[str] | None = None,
    macro: bool | None = None,
    seeds: bool | None = None,
    spec_file: StrPath | None = None,
    reset: bool = False,
    force: bool = False,
    check: bool = False,
    **outputs: Unpack[OutputOptions],
) -> list[Path]:
    """Write a dbt model that scores `ref` or `source` ("src.table"), with its properties and tests.

    An option that is left out keeps the value that it last had for this model, unless `reset` is set.
    `spec_file` is where `update_dbt` will find the model again; a `model` given as a path is its own.
    Returns the files' paths.

    `unique_key` identifies a row of an incremental model. `macro` puts the SQL in a macro that scores any relation.
    `seeds` makes every joined table of coefficients a seed, or none; by default, the large ones. `force` overwrites
    files that were edited or are not sqlgen's. `check` writes nothing, and raises CheckError if the files are stale.
    """
    target = Project(project)
    path = None if spec_file is None else _from_project(spec_file, target)
    stated: dict[str, object] = {"dialect": dialect, "ref": ref, "source": source, "keep": keep}
    stated |= {"materialized": materialized, "unique_key": unique_key, "macro": macro, "seeds": seeds}
    given = {keyword: value for keyword, value in stated.items() if value is not None} | dict(outputs)
    if name is None and ref is None and source is None and path:
        name = _written_from(path, target)
    name = _model_name(model, name)
    old = read_record(target, name)
    options = updated({} if reset else old.options, given)
    if remembered := {keyword: value for keyword, value in options.items() if keyword not in given}:
        log.info("As before: %s (%s forgets these)", spelled(remembered), option("reset", True))
    new = Record(path or _path_if_same(model, old, target), options)
    return _finish([_update(target, name, model, old, new)], force=force, check=check)


def update_dbt(project: StrPath = ".", *, force: bool = False, check: bool = False) -> list[Path]:
    """Regenerate every model that sqlgen wrote in a dbt project, each from its spec's file and with its options.

    `force` and `check` are as in `to_dbt`. Either every model is written or none is. Returns the files' paths.
    """
    target = Project(project)
    records = {name: read_record(target, name) for name in recorded_names(target)}
    if not records:
        raise InputError(
            f"{target.root / FOLDER} records no model. Write one with `sqlgen dbt SPEC`, and commit that folder."
        )
    if unnamed := [name for name, record in records.items() if record.spec is None]:
        commands = "".join(f"\n  sqlgen dbt SPEC --name {name} --project {target.root}" for name in unnamed)
        raise InputError(
            f"the spec's file is not recorded for every model. Name it once, with no other option:{commands}"
        )
    updates = []
    for name, record in records.items():
        with located(str(record_path(target, name))):
            spec = read_spec(os.path.normpath(target.root.resolve() / str(record.spec)))
            updates.append(_update(target, name, spec, record, record))
    return _finish(updates, force=force, check=check)


def _update(project: Project, name: str, spec: Spec, old: Record, new: Record) -> Update:
    with progress(f"Writing {name}"):
        files = ModelFiles(project, name, spec, options_of(new.options)).files()
    return Update(project, name, files, old, new)


def _finish(updates: Sequence[Update], *, force: bool, check: bool) -> list[Path]:
    if check:
        require_fresh(updates)
    else:
        apply(updates, force=force)
    return [path for update in updates for path in update.paths]


def _model_name(spec: Spec, name: str | None) -> str:
    plain = re.sub(r"[^\w-]+", "_", spec.name if name is None else name)
    if name is not None and (plain != name or not name):
        raise InputError(f"{option('name', name)}: use letters, digits and underscores, as in churn_scores.")
    return plain or "model"


def _from_project(path: StrPath, project: Project) -> str | None:
    """A path that holds in every checkout. Standard input and pipes have none."""
    file = Path(path)
    located_at = file.parent.resolve() / file.name  # a link such as latest.yaml stays a link
    return Path(os.path.relpath(located_at, project.root.resolve())).as_posix() if file.is_file() else None


def _written_from(path: str, project: Project) -> str | None:
    """The name of the model that was written from this spec, if there is one."""
    names = [name for name in recorded_names(project) if read_record(project, name).spec == path]
    if len(names) > 1:
        raise InputError(f"{', '.join(names)} are all written from this spec. Choose one with {option('name')}.")
    return names[0] if names else None


def _path_if_same(spec: Spec, record: Record, project: Project) -> str | None:
    """A file that holds another model is forgotten, or `update_dbt` would put that one back."""
    with suppress(InputError):
        if record.spec and read_spec(project.root / record.spec) == spec:
            return record.spec
    return None
