"""Which files in a project are sqlgen's to replace: those whose digests are still as its records have them."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from hashlib import sha256
from pathlib import Path
from typing import Any, cast, get_args

import yaml

from sqlgen.dbt_project.project import Kind, Project, entries_named
from sqlgen.dbt_project.records import Record, record_path
from sqlgen.errors import CheckError, InputError, located, option
from sqlgen.files import open_output, read_text

log = logging.getLogger("sqlgen")


@dataclass(frozen=True)
class GeneratedFile:
    kind: Kind
    name: str
    text: str
    #: For a file whose last digits depend on the processor: what it was computed from. It is fresh while that is.
    basis: str = ""
    #: For the one file to which users may add: its text as data.
    properties: Mapping[str, Any] = field(default_factory=dict)

    @property
    def key(self) -> str:
        return f"{self.kind}/{self.name}"


class Update:
    """The changes that would bring one model's files up to date, and its record from `old` to `new`."""

    def __init__(self, project: Project, name: str, files: Sequence[GeneratedFile], old: Record, new: Record) -> None:
        self.project, self.name, self.old = project, name, old
        self.paths = [project.place(file.kind, file.name) for file in files]
        self.writes: dict[Path, str] = {}
        self.conflicts: dict[Path, str] = {}  # writes that would destroy someone's work, and why
        self.removals: list[Path] = []
        self.abandoned: list[Path] = []  # no longer needed, but edited
        entries = {file.key: self._compare(file, path) for file, path in zip(files, self.paths, strict=True)}
        for key in sorted(old.files.keys() - entries.keys()):
            kind, _, file_name = key.partition("/")
            if kind in get_args(Kind) and (path := project.find(cast(Kind, kind), file_name)):
                (self.removals if _digest_of(path) == old.files[key].get("written") else self.abandoned).append(path)
        record = replace(new, files=entries, properties=next(file.properties for file in files if file.properties))
        self.record = {} if record == old else {record_path(project, name): record.text}

    def _compare(self, file: GeneratedFile, path: Path) -> Mapping[str, str]:
        """Note what `path` needs, and return its entry in the new record."""
        entry, recorded = {"written": _digest(file.text.encode())}, self.old.files.get(file.key, {})
        if file.basis:
            entry["basis"] = _digest(file.basis.encode())
        found = _digest_of(path)
        is_ours = found is None or found == recorded.get("written")
        if found and is_ours and file.basis and recorded.get("basis") == entry["basis"]:
            return recorded
        if file.properties and recorded and not is_ours:
            self._merge(file, path)
        elif found != entry["written"]:
            self.writes[path] = file.text
            if not is_ours:
                self.conflicts[path] = "was edited since sqlgen wrote it" if recorded else "was not written by sqlgen"
        return entry

    def _merge(self, file: GeneratedFile, path: Path) -> None:
        from sqlgen.dbt_project.merging import merged_text  # its library is slow to import

        found = read_text(path)
        with located(str(path)):
            text = merged_text(found, self.old.properties, file.text)
        if text != found:
            self.writes[path] = text
        for entry in entries_named(self.name, yaml.load(text, yaml.CSafeLoader).get("models")):
            if "models" not in file.properties:
                places = " and ".join(str(place) for place, _ in self.project.declared("models", self.name))
                raise InputError(f"{places} both hold your own properties of {self.name}. Move them into one file.")
            lost = _columns(self.old.properties) - _columns(file.properties)
            for column in sorted(lost & _columns({"models": [entry]})):
                log.warning("%s: the model has lost the column %r, and your own lines on it stay.", path, column)


def _columns(document: Mapping[str, Any]) -> set[str]:
    columns = (column for model in document.get("models", ()) for column in model.get("columns") or ())
    return {str(column.get("name")) for column in columns if isinstance(column, dict)}


def require_fresh(updates: Sequence[Update]) -> None:
    stale: dict[Path, str] = {}
    for update in updates:
        stale |= {path: "is out of date" if path.exists() else "is missing" for path in update.writes}
        stale |= update.conflicts | dict.fromkeys(update.removals, "is no longer needed")
    if stale:
        force = f", and with {option('force', True)}" if any(update.conflicts for update in updates) else ""
        raise CheckError(f"the dbt files are stale:\n{_lines(stale)}Run this without {option('check', True)}{force}.")
    log.info("The dbt files are up to date.")


def apply(updates: Sequence[Update], *, force: bool) -> None:
    if not force and (conflicts := {path: why for update in updates for path, why in update.conflicts.items()}):
        raise InputError(
            f"nothing was written, because:\n{_lines(conflicts)}"
            f"Use {option('force', True)} to overwrite, or {option('name')} to write another model."
        )
    _write_all({path: text for update in updates for path, text in (update.record | update.writes).items()})
    for update in updates:
        for path in update.writes:
            log.info("Wrote %s", path)
        for path in update.removals:
            path.unlink()
            log.info("Removed %s", path)
        for path in update.abandoned:
            log.warning("%s is no longer needed, but it was edited, so it stays. Delete it when you can.", path)
    if not any(update.writes or update.removals for update in updates):
        log.info("The dbt files are up to date.")


def _lines(reasons: Mapping[Path, str]) -> str:
    return "".join(f"  {path} {reason}\n" for path, reason in reasons.items())


def _digest(content: bytes) -> str:
    """Blind to the line endings that git may convert."""
    return sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:32]


def _digest_of(path: Path) -> str | None:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Rename it, or use {option('name')} to write another model.")
    return _digest(path.read_bytes()) if path.exists() else None


def _write_all(texts: Mapping[Path, str]) -> None:
    """Every file or none. No draft takes its place until all are on disk, and then the first goes last."""
    new_folders = sorted({folder for path in texts for folder in path.parents if not folder.exists()})
    try:
        for folder in new_folders:
            folder.mkdir(exist_ok=True)
        with ExitStack() as drafts:
            for path, text in texts.items():
                stream = drafts.enter_context(open_output(path))
                stream.write(text.encode())
                stream.flush()
    except BaseException:
        for folder in reversed(new_folders):
            with suppress(OSError):
                folder.rmdir()
        raise
