"""A table's columns of levels. A From and a To column together give one, and so may the bands' ends alone."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from sqlgen.numerals import NUMBER
from sqlgen.readers.coefficients.levels import is_policy_label, levels_by_label, means_unseen
from sqlgen.readers.core.contract import ask
from sqlgen.readers.core.sample import KnownLevels, Sample
from sqlgen.readers.rating import wording
from sqlgen.readers.rating.blocks import Block, NotUnderstood
from sqlgen.readers.rating.wording import is_value_heading, looks_numeric, plain

_OPEN_END = re.compile(
    r"(?i)|[-–—+∞]|[-+]?inf\w*|max|min|no limit|n/?a|(?:and|or|&)? ?(?:over|above|more|up|under|below)"
)
_LONE_END = re.compile(r"(?:(.*) )?(?:from|>=|up to|<=)(?: (.*))?")
_UP_TO = re.compile(r"(?i)^(?:up to|<=|≤) *")


class Key(NamedTuple):
    heading: str
    labels: list[str]  # one for each row


def range_columns(header: Sequence[str]) -> list[int]:
    """The position of each From that has a To beside it."""
    pairs = enumerate(pairwise(map(plain, header)))
    ends = ((at, low, high) for at, (low, high) in pairs if wording.LOW.fullmatch(low) and wording.HIGH.fullmatch(high))
    values = [at for at, cell in enumerate(header) if at and is_value_heading(cell)]
    return [
        at
        for at, low, high in ends
        if at < min(values, default=len(header)) and not re.search(r"\d|\bci\b", low + " " + high)
    ]


def keys_of(block: Block, end: int) -> list[Key]:
    """The columns of levels, which stand before `end`. Where cells are merged, a level serves the rows below it."""
    header, ranges = block.header[:end], range_columns(block.header[:end])
    keys: list[Key] = []
    for at, heading in enumerate(header):
        cells = [row.cells[at] for row in block.rows]
        is_needed = at == end - 1 and len(keys) == 1 and _has_repeats(keys[0])  # `Policy type`, beside the regions
        if at in ranges:
            labels = [range_label(header[at : at + 2], *row.cells[at : at + 2]) for row in block.rows]
            beside = [row.cells[at - 1] if at else "" for row in block.rows]  # Unknown has a name, but no ends
            labels = [own or other for own, other in zip(labels, beside, strict=True)]
            keys.append(Key(_name_beside(wording.LOW.fullmatch(plain(heading))), labels))
        elif at - 1 in ranges or (at and wording.DESCRIPTIVE.fullmatch(plain(heading)) and not is_needed):
            continue
        elif looks_numeric(cells[0]) and (lone := _LONE_END.fullmatch(plain(heading))):
            closed = "left" if re.search(r"\bfrom\b|>=", lone[0]) else "right"
            keys.append(Key(_name_beside(lone), _lookup_labels(cells, closed)))
        else:
            keys.append(Key(heading, cells))
    if len(ranges) == 1 and len(keys) == 2 and ranges[0] == 1 and _only_names_bands(keys[0]):
        keys = [Key(keys[1].heading or keys[0].heading, keys[1].labels)]
    for key in keys:
        for at, row in enumerate(block.rows):
            if not key.labels[at] and (not at or key is keys[-1]):
                raise NotUnderstood(f"row {row.line} has no level")
            key.labels[at] = key.labels[at] or key.labels[at - 1]
    return keys


def _has_repeats(key: Key) -> bool:
    return len(set(filter(None, key.labels))) < len(key.labels)


def _only_names_bands(key: Key) -> bool:
    """A column before From and To that has a new name in each row, or one for them all, is no second input."""
    return len(set(filter(None, key.labels))) in (1, len(key.labels))


def _name_beside(heading: re.Match[str] | None) -> str:
    """`Age` of `Age from inclusive`."""
    words = " ".join(heading.groups("") if heading else ()).split()
    return " ".join(word for word in words if not re.match("[ei][nx]cl", word))


def range_label(headings: Sequence[str], low: str, high: str) -> str:
    """A From and a To as one label. Their headings may say that an end is left out."""
    if is_policy_label(low) or not (low or high):
        return low
    is_above, is_below = (
        bool(re.search(r"(?i)excl|\b(?:over|above|below|under|less)\b|[<>](?!=)", h)) for h in headings
    )
    has_low, has_high = (not _OPEN_END.fullmatch(end) for end in (low, high))
    if not has_low:
        return f"{'<' if is_below else '<='} {high}"
    if not has_high:
        return low if not looks_numeric(low) else f"{'>' if is_above else '>='} {low}"
    return f"{'> ' * is_above}{low} to {'< ' * is_below}{high}"


def _lookup_labels(cells: Sequence[str], closed: str) -> list[str]:
    """Each number is its band's lower end if `closed` is "left", or else its upper. Its neighbour gives the other."""
    ends = list(dict.fromkeys(filter(looks_numeric, cells)))
    pairs = dict(zip(ends, pairwise([*ends, ""] if closed == "left" else ["", *ends]), strict=True))
    headings = ["from", "below"] if closed == "left" else ["above", "to"]
    return [range_label(headings, *pairs[cell]) if looks_numeric(cell) else cell for cell in cells]


def levels_of_key(name: str, key: Key, sample: Sample) -> list[list[str]]:
    """The levels or bands of each row."""
    known = sample.levels(name)
    levels = levels_by_label(key.labels, known)
    if known and known.kind in ("integer", "number") and not known.is_stated:
        if wording.IN_THOUSANDS.search(key.heading) and float(known.values[-1]) >= 1000:
            raise NotUnderstood(f"{key.heading!r} is in thousands or more, but the sample's is not. Write it in full")
        labels = [level for own in levels.values() for level in own]
        are_upper_ends = sum(bool(_UP_TO.match(label)) for label in labels) > 1
        if closed := "right" if are_upper_ends else _side_of_lookup(name, labels, known, sample):
            bands = iter(_lookup_labels([_UP_TO.sub("", label) for label in labels], closed))
            levels = {label: [next(bands) for _ in own] for label, own in levels.items()}
    return [levels[label] for label in key.labels]


def _side_of_lookup(name: str, labels: Sequence[str], known: KnownLevels, sample: Sample) -> str | None:
    """Numbers that miss most of the sample's values may be the ends of bands, as a spreadsheet looks them up."""
    listed = [label for label in labels if not is_policy_label(label)]
    ends = set(map(float, filter(NUMBER.fullmatch, listed)))
    others = [value for value in map(float, known.values) if value not in ends]
    if not len(others) > len(ends) == len(listed) > 1 or any(map(means_unseen, labels)):
        return None
    if name not in sample.options.closed:
        ask(
            f"The sample's {name!r} has values with no row, such as {others[0]:g}, so the rows may be bands.",
            {
                "if each number starts a band": {"closed": {name: "left"}},
                "if each number ends one": {"closed": {name: "right"}},
                "if other values have no score": {"levels": {name: listed}},
            },
        )
    return sample.options.closed.get(name, "left")
