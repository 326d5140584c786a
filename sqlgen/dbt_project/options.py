"""The options of one dbt model, which its record remembers from one run to the next."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, get_args

from sqlgen.errors import InputError, did_you_mean, option
from sqlgen.model import Outputs
from sqlgen.spec.values import unwrapped

Materialization = Literal["view", "table", "ephemeral", "incremental"]


@dataclass(frozen=True)
class Options:
    dialect: str
    outputs: Outputs
    ref: str | None = None
    source: str | None = None
    keep: Sequence[str] | None = None
    materialized: Materialization | None = None
    unique_key: Sequence[str] = ()
    macro: bool = False
    seeds: bool | None = None

    def __post_init__(self) -> None:
        if self.keep is not None and not self.keep:
            raise InputError(
                f"{option('keep')} is empty, so no score could be traced to its row. "
                f"Name a key, as in {option('keep', ['id'])}."
            )
        if self.materialized not in (None, *(choices := get_args(Materialization))):
            raise InputError(f"{option('materialized', self.materialized)}: choose from {', '.join(choices)}.")
        if self.is_incremental != bool(self.unique_key):
            raise InputError(
                f"{option('materialized', 'incremental')} and {option('unique_key', 'COLUMN')}, which names what "
                "identifies a row, go together. Give both."
            )
        if self.is_incremental and self.outputs.per_draw:
            raise InputError(f"{option('per_draw')} repeats each key. Use {option('materialized', 'table')}.")

    @property
    def is_incremental(self) -> bool:
        return self.materialized == "incremental"

    @property
    def kept(self) -> list[str] | None:
        """The source columns that the model returns, or None for all."""
        return None if self.keep is None else [*(key for key in self.unique_key if key not in self.keep), *self.keep]


def updated(remembered: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """The options to use and to remember, as JSON holds them, without those at their defaults."""
    outdated = {"ref", "source"} if given.keys() & {"ref", "source"} else set()
    if given.get("materialized", "incremental") != "incremental":
        outdated.add("unique_key")
    merged = {name: value for name, value in remembered.items() if name not in outdated} | dict(given)
    for name in merged.keys() & {"keep", "unique_key"}:
        merged[name] = [merged[name]] if isinstance(merged[name], str) else list(merged[name])
    if (baseline := merged.get("baseline")) is not None and hasattr(baseline, "items"):
        merged["baseline"] = {name: unwrapped(value) for name, value in baseline.items()}
    stated = (name for name, value in merged.items() if name == "seeds" or not (value is None or value is False))
    return {name: unwrapped(merged[name]) for name in sorted(stated) if (name, merged[name]) != ("prefix", "")}


def options_of(values: Mapping[str, Any]) -> Options:
    own, of_outputs = ({field.name for field in fields(kind)} - {"outputs"} for kind in (Options, Outputs))
    if unknown := sorted(values.keys() - own - of_outputs):
        raise InputError(f"{unknown[0]!r} is not an option.{did_you_mean(unknown[0], own | of_outputs)}")
    if "dialect" not in values:
        raise InputError(f"{option('dialect')} is missing. Name the warehouse, as in {option('dialect', 'postgres')}.")
    outputs = Outputs(**{name: values[name] for name in values.keys() & of_outputs})
    return Options(outputs=outputs, **{name: values[name] for name in values.keys() & own})
