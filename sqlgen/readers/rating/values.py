"""A table's values: whether they multiply or add, and loadings, discounts and percentages as relativities."""

import math
import re
from collections.abc import Sequence
from typing import Literal

from sqlgen.errors import InputError
from sqlgen.readers.rating import wording
from sqlgen.readers.rating.blocks import Block, NotUnderstood, Row
from sqlgen.readers.rating.wording import is_value_heading, plain
from sqlgen.tabular.sheets import StoredNumber

Scale = Literal["ratio", "log", "points"] | None

_SIGNS = ("+", "-", "−")


def scale_of(captions: Sequence[str]) -> Scale:
    """What the first caption that says anything says."""
    for caption in captions:
        text = plain(caption)
        if wording.COEFFICIENT.fullmatch(text):
            return "log"
        if wording.POINTS.fullmatch(text):
            return "points"
        if is_value_heading(text) or "relativit" in text or "multiplier" in text:
            return "log" if re.search(r"(?i)\((?:log|ln)(?: scale)?\)", caption) else "ratio"
    return None


def values_of(block: Block, cells: Sequence[tuple[Row, str]], heading: str) -> list[float]:
    """Where the heading does not say what they are, a title such as `Discounts` may."""
    if not is_value_heading(heading):
        heading = next((title for title in block.titles if wording.CHANGE.fullmatch(plain(title))), heading)
    numbers, texts = [_number(block, row, cell) for row, cell in cells], [cell for _, cell in cells]
    if wording.IN_MONEY.search(" ".join([heading, *texts])) and not wording.BASE_RATE.fullmatch(plain(heading)):
        raise NotUnderstood("it holds amounts of money, which do not multiply. Add those in a calculation")
    is_percent = all("%" in text or not number for text, number in zip(texts, numbers, strict=True))
    if wording.CHANGE.fullmatch(plain(heading)) or any(text.startswith(_SIGNS) and "%" in text for text in texts):
        if (ratios := _changes_as_ratios(numbers, texts, heading, is_percent)) is None:
            doubt = "could be amounts, percentages or relativities, and up or down"
            raise NotUnderstood(f"{heading!r} {doubt}. Write relativities, such as 1.1")
        return ratios
    if wording.RATIO.fullmatch(plain(heading)):
        if "%" in heading and not is_percent and max(map(abs, numbers)) >= 10:
            return [number / 100 for number in numbers]
        if 100 in numbers and min(numbers) >= 10:
            raise NotUnderstood(f"{heading!r} may count from 100. Write relativities, such as 1.1")
    return numbers


def _number(block: Block, row: Row, cell: str) -> float:
    number = wording.amount(cell.removesuffix("%").strip() if "%" in cell else cell, block.grid)
    if number is None or not math.isfinite(number):
        found = f"{cell[:80]!r} for a value" if cell else "no value"
        remedy = "Give it a number." + " A formula needs its value saved, as Excel does." * (not cell)
        raise InputError(f"{block.grid.source}, row {row.line}: {row.cells[0]!r} has {found}. {remedy}")
    return number / 100 if "%" in cell else number


def _changes_as_ratios(
    numbers: list[float], texts: Sequence[str], heading: str, is_percent: bool
) -> list[float] | None:
    """None where they could be read in two ways."""
    says_down, says_up = (bool(re.search(word, plain(heading))) for word in ("discount", "load|surcharge"))
    is_discount, largest = says_down and not says_up, max(map(abs, numbers))
    # Under a heading with %, a workbook stores 30 if it was typed bare, and 0.3 if its cell shows the sign.
    if "%" in heading and not is_percent and (largest > 1 if is_discount else largest >= 10):
        numbers, is_percent = [number / 100 for number in numbers], True
    low, high = min(numbers), max(numbers)
    may_be_fractions = "%" not in heading or (is_discount and isinstance(texts[0], StoredNumber))
    # A loading of 0.1 adds a tenth, but one of 1.1 may be a relativity, and one of 10 a percentage or an amount.
    if not (is_percent or (low <= 0 and largest < 1 and may_be_fractions)):
        return numbers if 1 in numbers and low > 0 and largest < 10 and "%" not in heading else None
    if is_discount:  # written with or without a minus, so both together do not show which way is down
        return None if low < 0 < high else [1 - abs(number) for number in numbers]
    lacks_direction = says_down or 0 < low <= 1 <= high  # 90%, 100% and 105% may be relativities
    return None if lacks_direction and not any(t.startswith(_SIGNS) for t in texts) else [1 + n for n in numbers]
