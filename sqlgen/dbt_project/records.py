"""What sqlgen remembers of each model that it wrote into a project, in .sqlgen/NAME.json."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from sqlgen.dbt_project.project import Project
from sqlgen.dbt_project.records_version_1 import options_in_files
from sqlgen.errors import InputError
from sqlgen.files import read_text

VERSION = 2
FOLDER = ".sqlgen"


@dataclass(frozen=True)
class Record:
    spec: str | None = None  # the path of its file, from the project's folder
    options: Mapping[str, Any] = field(default_factory=dict)
    #: By "kind/name", each file's digests. A seed has no room for a comment, so no file carries a mark itself.
    files: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    #: What sqlgen put in the properties file. Whatever else is there is the user's.
    properties: Mapping[str, Any] = field(default_factory=dict)

    @property
    def text(self) -> str:
        return json.dumps({"version": VERSION, **asdict(self)}, indent=2, ensure_ascii=False) + "\n"


def record_path(project: Project, name: str) -> Path:
    return project.root / FOLDER / f"{name}.json"


def recorded_names(project: Project) -> list[str]:
    return sorted(path.stem for path in (project.root / FOLDER).glob("*.json"))


def read_record(project: Project, name: str) -> Record:
    """An empty one, if there is none."""
    if not (path := record_path(project, name)).exists():
        return Record()
    text = read_text(path)
    try:
        document = json.loads(text)
    except ValueError:
        document = None
    match document:
        case {"version": int(version)} if version > VERSION:
            raise InputError(f"{path}: a later sqlgen wrote this record, as version {version}. Upgrade sqlgen.")
        case {
            "version": 2,
            "spec": str() | None as spec,
            "options": dict(options),
            "files": dict(files),
            "properties": dict(properties),
        } if _holds_digests(files) and _holds_options(options):
            return Record(spec, options, files, properties)
        case dict(files) if _holds_digests(files):  # version 1 held nothing else
            return Record(None, options_in_files(project, name, files), files)
    raise InputError(f"{path}: this record of the generated files is damaged. Restore it, or delete it.")


def _holds_digests(files: Mapping[str, Any]) -> bool:
    return all(isinstance(entry, dict) for entry in files.values())


def _holds_options(options: Mapping[str, Any]) -> bool:
    """Someone may have edited them. A list that became text would be read letter by letter."""
    texts = (options.get(name, "") for name in ("dialect", "ref", "source"))
    lists = (options.get(name, []) for name in ("keep", "unique_key"))
    return all(isinstance(each, str) for each in texts) and all(isinstance(each, list) for each in lists)
