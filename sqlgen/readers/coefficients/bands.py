"""Bands of a number, from the labels that people and programs give them: `18-25`, `£10k+`, `[18, 26)`."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal
from itertools import pairwise
from statistics import median
from typing import Literal, NamedTuple

import numpy as np

from sqlgen.errors import InputError, listing
from sqlgen.model import Bands, Column
from sqlgen.numerals import CURRENCY_SIGNS, NUMBER, marks_shown_by, read_number, with_plain_minus
from sqlgen.readers.core.contract import ask

Side = Literal["left", "right"]

_CURRENCY = re.compile(rf"(?:\b[a-z]{{1,2}})?[{CURRENCY_SIGNS}] ?|\b(?:gbp|usd|eur|chf)\b ?")
_RANK = re.compile(r"^\w{1,2}[:.)] +(?=\S)")  # as in "01. 17-21", which keeps labels in order
_NUMERAL = r"-?(?:\d+(?:[.,'’ ]\d{3}(?!\d))*(?:[.,]\d+)?|\.\d+)(?:e[-+]?\d+)?"
_LOW, _HIGH = (rf"(?P<{end}>{_NUMERAL}|[-+]?inf|{word})" for end, word in (("low", "low|min"), ("high", "high|max")))
_TO, _ABOVE = "(?:-|to|through|and)", "(?:>|over|above|more than|greater than)"
_BELOW, _AT_MOST = "(?:<|under|below|less than|fewer than)", "(?:<=|up to|at most|not over|no more than)"
_AT_LEAST, _NAME = "(?:>=|from|at least)", r"[a-z_][\w.]*"
#: Each spelling but the interval's, with the brackets that it stands for.
_SPELLINGS = {
    rf"(?:{_AT_LEAST}|between)? ?{_LOW} ?{_TO} ?(?:<= ?)?{_HIGH}": "[]",
    rf"{_AT_LEAST}? ?{_LOW} ?(?:{_TO}|,|<= ?{_NAME}) ?{_BELOW} ?{_HIGH}": "[)",
    rf"{_ABOVE} ?{_LOW},? ?(?:{_TO} ?{_AT_MOST}?|{_AT_MOST}) ?{_HIGH}": "(]",
    rf"{_LOW} ?< ?(?:-|{_NAME} ?<=) ?{_HIGH}": "(]",
    rf"{_LOW} ?(?:\+|plus|-|(?:and|or|&) (?:over|above|more|up|older|greater|higher)|<= ?{_NAME})": "[]",
    rf"{_HIGH} ?(?:and|or|&) (?:under|below|less|younger|fewer|lower)": "[]",
    rf"(?:{_NAME} ?(?=>))?{_AT_LEAST} ?{_LOW}": "[]",
    rf"(?:{_NAME} ?(?=<))?{_AT_MOST} ?{_HIGH}": "[]",
    rf"(?:{_NAME} ?(?=>))?{_ABOVE} ?{_LOW}": "(]",
    rf"(?:{_NAME} ?(?=<))?{_BELOW} ?{_HIGH}": "[)",
}
_PATTERNS = {re.compile(pattern): brackets for pattern, brackets in _SPELLINGS.items()}
_EDGE = rf"({NUMBER.pattern}|[-+]?inf)"
_INTERVAL = re.compile(rf"(?:interval)?([(\[]) ?{_EDGE} ?[,;] ?{_EDGE} ?(?:, closed='\w+')?([)\]])")
_KEYWORDS = "to|through|and|or|plus|up|e[-+]?\\d"
_UNIT = re.compile(rf"(?:(?<=[\d+])|(?<=or more|or less) ) ?(?!(?:{_KEYWORDS})(?![a-z]))(%|[a-z]+(?: old)?)")
#: Words that multiply a number, each with its power of ten. Without a currency sign, m may be metres or months.
_POWERS = {"k|thousand": 3, "lakhs?": 5, "mn|millions?": 6, "crores?": 7, "bn|billions?": 9}
_MONEY_POWERS = _POWERS | {"mm?": 6, "b": 9}
#: A sample that is this many times off the bands is in another unit.
_FAR = 30
_MAX_LABEL = 80


class Extent(NamedTuple):
    low: float
    high: float
    brackets: str  # such as "[)"


def bands_of(
    name: str,
    labels: Collection[str],
    values: Sequence[float] = (),
    *,
    closed: Side | None = None,
    missing: Collection[str] = (),
    other: Collection[str] = (),
) -> tuple[Bands, dict[str, list[int]]] | None:
    """The bands of the input `name`, and the keys that each label stands for; None if these are not ranges.

    `values` are a sample's. `closed` says which band holds an edge that two labels share. The labels in `missing`
    stand for NULL, and those in `other` for any number that no band holds.
    """
    extents = _extents([label for label in labels if label not in missing and label not in other], values)
    if not extents or all(extent.low == extent.high for extent in extents.values()):
        return None
    specials = _special_codes(extents)
    ranges = {label: extents[label] for label in sorted(extents, key=extents.__getitem__) if label not in specials}
    _require_same_unit(name, ranges, [value for value in values if value > 0 and value not in specials.values()])
    ranges, side = _meeting(name, ranges, values, closed)
    has_other = any(label in other for label in labels)
    _require_neighbours(name, ranges, has_other)
    ends = {end for extent in ranges.values() for end in extent[:2]}
    edges = sorted(ends | {-math.inf, math.inf} if has_other else ends)
    first, last = min(ranges.values()), max(ranges.values())
    end, bracket = (last.high, last.brackets[1]) if side == "left" else (first.low, first.brackets[0])
    include_end = math.isfinite(end) and bracket in "[]"
    if include_end and has_other:  # the band's own end must not fall to the values beyond it
        edges[edges.index(end)] = math.nextafter(end, math.inf if side == "left" else -math.inf)
    starts = {edge: position for position, edge in enumerate(edges)}
    keys = {label: [starts.get(extent.low, 1)] for label, extent in ranges.items()}
    rest = sorted(set(range(len(edges) - 1)).difference(*keys.values()))
    codes = sorted(set(specials.values()))
    keys |= {label: [len(edges) - 1 + codes.index(code)] for label, code in specials.items()}
    keys |= {label: rest for label in labels if label in other}
    nulls = {label: [len(edges) - 1 + len(codes)] for label in labels if label in missing}
    bands = Bands(Column(name), tuple(edges), side, include_end and not has_other, tuple(codes), bool(nulls))
    return bands, keys | nulls


def band_named(bands: Bands, label: str) -> int:
    """The band that a program's label names. R rounds the edges in it to three digits, and pandas nudges the lowest."""
    if extent := interval_of(label):
        edges = np.clip(bands.edges, -1e300, 1e300)
        low, high = (int(np.abs(edges - end).argmin()) for end in np.clip(extent[:2], -1e300, 1e300))
        if high == low + 1 and np.allclose(extent[:2], bands.edges[low : high + 1], rtol=0.006, atol=0.0011):
            return low
    raise InputError(f"{label!r} is not one of the bands {listing(map(bands.label, range(bands.size)))}.")


def interval_of(label: str) -> Extent | None:
    """A label in the notation of `[18, 26)`, which is never the text of a level that people type."""
    found = _INTERVAL.fullmatch(_plain(label))
    return Extent(float(found[2]), float(found[3]), found[1] + found[4]) if found else None


def is_range(label: str) -> bool:
    return any(extent.low != extent.high for extent in (_extents([label], ()) or {}).values())


def _plain(label: str) -> str:
    text = " ".join(with_plain_minus(label).lower().replace("—", "-").split())
    return _RANK.sub("", text).replace("≤", "<=").replace("≥", ">=").replace("∞", "inf")


def _extents(labels: Sequence[str], values: Sequence[float]) -> dict[str, Extent] | None:
    extents, written, units = {}, {}, set()
    for label in labels:
        if len(text := _plain(label)) > _MAX_LABEL:
            return None
        if interval := interval_of(label):
            extents[label] = interval
            continue
        text, has_currency = _CURRENCY.subn("", text)
        text = _spelt_out(text, _MONEY_POWERS if has_currency else _POWERS)
        units |= {unit.removesuffix(" old").rstrip("s") for unit in _UNIT.findall(text)}
        if (ends := _ends(_UNIT.sub("", text).strip())) is None or len(units) > 1:  # months here and years there
            return None
        written[label] = ends
    numerals = {end for *ends, _ in written.values() for end in ends if end[-1].isdigit()}
    numbers = _numbers(numerals, values, "%" in units)
    if numbers is None:
        return None
    for label, (low, high, brackets) in written.items():
        extents[label] = Extent(numbers.get(low, -math.inf), numbers.get(high, math.inf), brackets)
    return extents


def _spelt_out(text: str, powers: Mapping[str, int]) -> str:
    """10k as 10e3. In 10-20k the k serves both ends."""
    for word, power in powers.items():
        both = re.fullmatch(rf"([\d.]+) ?(?:-|to) ?([\d.]+) ?({word})\b(.*)", text)
        if both and 0 < (read_number(both[1], ".") or 0) < (read_number(both[2], ".") or 0):
            text = f"{both[1]}{both[3]}-{both[2]}{both[3]}{both[4]}"
        text = re.sub(rf"(?<=\d) ?(?:{word})\b", f"e{power}", text)
    return text


def _ends(text: str) -> tuple[str, str, str] | None:
    if re.fullmatch(_NUMERAL, text):
        return text, text, "[]"
    for pattern, brackets in _PATTERNS.items():
        if found := pattern.fullmatch(text):
            ends = found.groupdict()
            return ends.get("low", "low"), ends.get("high", "high"), brackets
    return None


def _numbers(numerals: Collection[str], values: Sequence[float], is_percent: bool) -> dict[str, float] | None:
    """Where labels leave it open, the size of the sample's values tells 10.000 from ten, and 60% from 0.6."""
    largest = max(map(abs, values), default=0)
    marks = marks_shown_by(numerals)
    if not marks and (doubtful := max((n for n in numerals if re.search("[.,]", n)), key=len, default="")):
        own, other = (",", ".") if "," in doubtful else (".", ",")
        is_large = largest > 100 * abs(read_number(doubtful, own) or 0)
        marks = {other if is_large or (own == "," and all(value % 1 == 0 for value in values)) else own}
    read = {numeral: read_number(numeral, min(marks, default=".")) for numeral in numerals}
    numbers = {numeral: number for numeral, number in read.items() if number is not None}
    if is_percent and 0 < largest <= 2 and max(numbers.values(), default=0) > min(2, 10 * largest):
        numbers = {numeral: float(_decimal(number) / 100) for numeral, number in numbers.items()}
    return numbers if len(numbers) == len(numerals) else None


def _special_codes(extents: Mapping[str, Extent]) -> dict[str, float]:
    """The single values that are no part of the run of bands, such as -9 for "no record"."""
    singles = {label: extent.low for label, extent in extents.items() if extent.low == extent.high}
    ranges = [extent for extent in extents.values() if extent.low != extent.high]
    if all(map(interval_of, extents.keys() - singles.keys())):
        return singles
    low, high = min(extent.low for extent in ranges), max(extent.high for extent in ranges)
    left_out = {low for extent in ranges if (extent.low, extent.brackets[0]) == (low, "(")}  # as 0 is by "over 0"
    whole = set(singles.values())
    while low - 1 in whole and low - 1 != low:
        low -= 1
    while high + 1 in whole and high + 1 != high:
        high += 1
    endless = [extent for extent in ranges if math.isinf(extent.high - extent.low)]
    return {
        label: value
        for label, value in singles.items()
        if value in left_out or not low <= value <= high or any(extent.low < value < extent.high for extent in endless)
    }


def _meeting(
    name: str, ranges: dict[str, Extent], values: Sequence[float], closed: Side | None
) -> tuple[dict[str, Extent], Side]:
    """The ranges with ends that meet, and the side on which they are closed."""
    pairs = list(pairwise(ranges.values()))
    shared = {below.brackets[1] + above.brackets[0] for below, above in pairs if below.high == above.low}
    if step := _step(ranges, values):
        return _counted(name, ranges, step, values, closed)
    if not pairs:
        return ranges, "right" if next(iter(ranges.values())).brackets[0] == "(" else "left"
    sides = {side for side, joint in (("left", ")["), ("right", "](")) if joint in shared}
    if len(sides) > 1 or ")(" in shared:
        raise InputError(f"the bands of {name!r} do not all hold the same one of their ends. Write them alike.")
    if not sides and closed is None and shared:
        label, following = next(pair for pair in pairwise(ranges) if ranges[pair[0]].high == ranges[pair[1]].low)
        _ask_side(name, f"The bands {label!r} and {following!r} of {name!r} overlap: both hold {ranges[label].high:g}.")
    is_right = "right" in sides if sides else closed == "right" or (not shared and pairs[-1][1].brackets == "(]")
    return ranges, "right" if is_right else "left"


def _step(ranges: Mapping[str, Extent], values: Sequence[float]) -> Decimal | None:
    """The unit in which the bands count, as 18-25, 26-64 do in ones; None if they are meant to touch."""
    ends = [end for extent in ranges.values() for end in zip(extent[:2], extent.brackets, strict=True)]
    finite = [(_decimal(value), bracket) for value, bracket in ends if math.isfinite(value)]
    brackets = {bracket for _, bracket in finite}
    if brackets <= set("[)") or brackets <= set("(]"):
        return None
    unit = Decimal(1).scaleb(min(0, *(int(value.normalize().as_tuple().exponent) for value, _ in finite)))
    pairs = [(below, above) for below, above in pairwise(ranges.values()) if math.isfinite(below.high - above.low)]
    gaps = {_decimal(above.low) - _decimal(below.high) for below, above in pairs}
    joints = {below.brackets[1] + above.brackets[0] for below, above in pairs}
    is_counted = unit in gaps or (({")[", "]("} <= joints or 0 not in gaps) and _on_steps(values, unit))
    return unit if is_counted else None


def _counted(
    name: str, ranges: dict[str, Extent], step: Decimal, values: Sequence[float], closed: Side | None
) -> tuple[dict[str, Extent], Side]:
    """Counting in ones, 18-25 is [18, 26). What lies between 25 and 26 matters only if the sample has such values."""
    lows = [_decimal(e.low) + step * (e.brackets[0] == "(") for e in ranges.values()]
    highs = [_decimal(e.high) - step * (e.brackets[1] == ")") for e in ranges.values()]
    if closed is None and not _on_steps(values, step):
        # The round one of two neighbours is the edge: 20,000 after 19,999, but 10,000 before 10,001.
        if all(high % (100 * step) == 0 for high in highs[:-1] if high.is_finite()):
            closed = "right"
        elif not all(low % (5 * step) == 0 for low in lows[1:] if low.is_finite()):
            first, second, *_ = [*ranges, ""]
            _ask_side(name, f"The sample's {name!r} has fractions, and one may lie between {first!r} and {second!r}.")
    if closed == "right":
        starts = [lows[0], *(low - step for low in lows[1:])]
        spans = (Extent(float(low), float(high), "[]") for low, high in zip(starts, highs, strict=True))
    else:
        spans = (Extent(float(low), float(high + step), "[)") for low, high in zip(lows, highs, strict=True))
    return dict(zip(ranges, spans, strict=True)), closed or "left"


def _ask_side(name: str, evidence: str) -> None:
    ask(
        evidence,
        {
            "if each band runs from its lower end up to, but not including, the next": {"closed": {name: "left"}},
            "if each band runs up to and including its upper end": {"closed": {name: "right"}},
        },
    )


def _require_same_unit(name: str, ranges: Mapping[str, Extent], sizes: Sequence[float]) -> None:
    """`Under 5m` on a column of pounds, or `Under 10k` on one of thousands, would put every row in one band."""
    edges = sorted({end for extent in ranges.values() for end in extent[:2] if 0 < end < math.inf})
    with_unit = next((label for label in ranges if not interval_of(label) and _UNIT.search(_plain(label))), None)
    if not (with_unit and edges and len(sizes) > 1):
        return
    usual = median(sizes)
    if usual > _FAR * edges[-1] or (_FAR * usual < median(edges) and max(sizes) < edges[0]):
        raise InputError(
            f"the sample's {name!r} is about {usual:g}, so it does not seem to be in the unit of bands such as "
            f"{with_unit!r}. Write the bands as plain numbers, in the column's own unit."
        )


def _require_neighbours(name: str, ranges: Mapping[str, Extent], may_leave_gaps: bool) -> None:
    for label, extent in ranges.items():
        if extent.low >= extent.high:
            raise InputError(f"the band {label!r} of {name!r} must have its ends in rising order. Correct the table.")
    for (label, below), (following, above) in pairwise(ranges.items()):
        if below.high > above.low or (below.high < above.low and not may_leave_gaps):
            problem = "overlap" if below.high > above.low else "leave a gap"
            raise InputError(f"the bands {label!r} and {following!r} of {name!r} {problem}. Correct the table.")


def _on_steps(values: Sequence[float], step: Decimal) -> bool:
    places = -int(step.as_tuple().exponent)
    return all(round(value, places) == value for value in values)


def _decimal(number: float) -> Decimal:
    return Decimal(repr(number))
