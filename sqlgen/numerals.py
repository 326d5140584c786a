"""How people write numbers. The patterns serve both `re`, for one cell, and Arrow, for a column."""

import re
from collections.abc import Collection, Iterable

#: A number as programs write it, which is the only way in a spec or a term.
UNSIGNED = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
NUMBER = re.compile(f"[-+]?{UNSIGNED}")

MINUS_SIGNS = "−–‐‑‒－"
CURRENCY_SIGNS = "$£€¥₹"
#: A number as statistical programs print it, with a point or a comma. None of them groups an estimate's thousands.
PRINTED = rf"[-+{MINUS_SIGNS}]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+{MINUS_SIGNS}]?\d{{1,3}})?"
_HYPHENS = str.maketrans(dict.fromkeys(MINUS_SIGNS, "-"))
_SPACERS = " \u00a0\u202f\u2009'’"
_TWO_CODES = re.compile("[1-9],[1-9]")
_OTHER_MARK = {".": ",", ",": "."}


def _numeral(mark: str) -> str:
    group = f"[{_OTHER_MARK[mark]}{_SPACERS}]"
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+)"
    sign = f"[-+{MINUS_SIGNS}]?"
    return f"^{sign}(?:(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE]{sign}[0-9]+)?|(?i:inf|infinity))$"


# Each table is keyed by the decimal mark.
NUMERAL = {mark: _numeral(mark) for mark in _OTHER_MARK}
TO_PLAIN = {
    mark: dict.fromkeys(other + _SPACERS, "") | dict.fromkeys(MINUS_SIGNS, "-") | {mark: "."}
    for mark, other in _OTHER_MARK.items()
}
_MATCH = {mark: re.compile(pattern).match for mark, pattern in NUMERAL.items()}
_TRANSLATION = {mark: str.maketrans(table) for mark, table in TO_PLAIN.items()}


def with_plain_minus(text: str) -> str:
    return text if text.isascii() else text.translate(_HYPHENS)


def read_number(cell: str, mark: str) -> float | None:
    cell = cell.strip()
    return float(cell.translate(_TRANSLATION[mark])) if _MATCH[mark](cell) else None


def marks_that_fit(cell: str) -> list[str]:
    """The decimal marks with which `cell` is a number: none, one (0,5) or both (12 and 1,234)."""
    return [mark for mark, match in _MATCH.items() if match(cell.strip())]


def marks_shown_by(cells: Iterable[str]) -> set[str]:
    """The decimal marks of the cells that are a number with only one."""
    return {fits[0] for cell in cells if len(fits := marks_that_fit(cell)) == 1}


def assumed_mark(cell: str, separator: str, numbers: Collection[str], others: Collection[str]) -> str | None:
    """The mark for a cell that reads both ways, as 1,234 does; None if its file does not settle it.

    `numbers` are cells that are known to be numbers. `others` only look so, and may be versions or lists of codes,
    so they can confirm the mark that is usual with this separator, or cast doubt on it, but never overturn it.
    """
    if len(certain := marks_shown_by(numbers)) == 1:
        is_too_unusual = separator == "," and certain == {","} and "." in cell  # to turn 1.234 into 1234
        return None if is_too_unusual else certain.pop()
    if separator == ";":
        shown = marks_shown_by(other for other in others if not _TWO_CODES.fullmatch(other))
        return "," if certain | shown == {","} else None
    shown = certain | marks_shown_by(others)
    return "." if "." in shown or ("." in cell and not shown) else None


def two_readings(cell: str) -> str:
    low, high = sorted((read_number(cell, mark) or 0 for mark in NUMERAL), key=abs)
    return (
        f"{cell!r} could be {low:g} or {high:g}, and the file does not show which. "
        "Save it with a decimal point and no thousands separator"
    )
