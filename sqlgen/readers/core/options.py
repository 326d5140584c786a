"""What a user can tell a reader. `load` takes these fields as keywords, and `sqlgen import` as options."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal

from sqlgen.errors import InputError, option
from sqlgen.model import ColumnType, Level

#: Options that go with any source.
_COMMON = "name link family offset classes threshold data expect"
_BY_NAME = ("levels", "contrasts", "terms", "closed", "types")


@dataclass(frozen=True)
class ImportOptions:
    """`load` describes each."""

    name: str | None = None
    link: str | None = None
    family: str | None = None
    offset: str | None = None
    data: Any = None
    decimal: str | None = None
    levels: Mapping[str, Sequence[Level]] = field(default_factory=dict)
    names: Sequence[str] | None = None
    classes: Sequence[Level] | None = None
    threshold: float | None = None
    odds_ratios: bool | None = None
    sheet: str | None = None
    column: str | None = None
    penalty: str | None = None
    covariance: bool | None = None
    draws: bool = False
    terms: Mapping[str, str] = field(default_factory=dict)
    drop: Sequence[str] = ()
    contrasts: Mapping[str, str] = field(default_factory=dict)
    intercept: float | None = None
    base_rate: float | None = None
    standardized: bool | None = None
    respell: bool | None = None
    rounded: bool = False
    other_rows: bool = False
    times: Sequence[float] = ()
    dialect: str | None = None
    types: Mapping[str, ColumnType] = field(default_factory=dict)
    closed: Mapping[str, Literal["left", "right"]] = field(default_factory=dict)
    feature_info: Any = None
    expect: str | None = None

    # The rest are set by `load`.
    #: The user gave "none" as the offset, which leaves `offset` None.
    no_offset: bool = field(default=False, repr=False)
    #: `sheet`, unless that belongs to the source.
    sample_sheet: str | None = field(default=None, repr=False)
    #: The columns that an earlier spec gave its inputs, by which the sample may know them.
    columns: Mapping[str, str] = field(default_factory=dict, repr=False)
    #: The sample as it has been read, since trying several readings of a source asks for it again.
    samples: dict[object, Any] = field(default_factory=dict, repr=False, compare=False)

    def answered(self, answer: Mapping[str, Any]) -> "ImportOptions":
        """With an answer's keywords added."""
        changes = merged({keyword: getattr(self, keyword) for keyword in answer}, answer)
        if str(changes.get("offset")).lower() == "none" and changes.get("offset"):
            changes |= {"offset": None, "no_offset": True}
        return replace(self, **changes) if changes else self

    def allow(self, source: str, usable: str) -> None:
        """Refuse any option that was given and that this kind of source has no use for."""
        allowed = f"{_COMMON} {usable} {'decimal sheet' * (self.data is not None)}".split()
        for each in fields(self):
            value = getattr(self, each.name)
            is_unset = value is each.default or (isinstance(value, dict | tuple | list) and not value)
            if each.repr and not is_unset and each.name not in allowed:
                raise InputError(f"{option(each.name)} does not apply to {source}. Leave it out.")


def merged(*answers: Mapping[str, Any]) -> dict[str, Any]:
    """Options by name are joined, and so are the names to drop. Any other keyword takes its last value."""
    joined: dict[str, Any] = {}
    for keyword, value in (item for answer in answers for item in answer.items()):
        if isinstance(value, Mapping) and keyword in _BY_NAME:
            value = {**joined.get(keyword, {}), **value}
        elif keyword == "drop":
            value = [*joined.get(keyword, ()), *value]
        joined[keyword] = value
    return joined
