"""Pages of facts and a table, as the sheets of an .xlsx workbook. Text stays text, and a number keeps every bit."""

import json
import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any, BinaryIO, NamedTuple

from xlsxwriter import Workbook

from sqlgen.errors import InputError
from sqlgen.readers.rating.manual import QUOTED

_LONGEST_NAME = 31
#: What a cell would not give back: blank text, control characters, Excel's own escapes, and its mark for rich text.
_AWKWARD = re.compile("^\\s*$|[\0-\x08\x0b-\x1f\ufffe\uffff]|_x[0-9A-Fa-f]{4}_|^<r>")
_STYLES: dict[str, dict[str, object]] = {
    "title": {"bold": True, "font_size": 14},
    "key": {"font_color": "#595959"},
    "header": {"bold": True, "bottom": 1, "bg_color": "#DDE6F0", "align": "left"},
    "heading": {"bold": True, "bottom": 1, "bg_color": "#DDE6F0", "align": "right"},
    "label": {"align": "left"},
    "value": {"num_format": "0.0000", "align": "right"},
    "small": {"num_format": "0.000E+00"},
}


class Page(NamedTuple):
    name: str  # for its tab, as far as Excel allows
    title: str
    facts: Sequence[Sequence[object]]
    table: Sequence[Sequence[object]]  # the header first
    labels: int  # how many of the table's columns come before its values


class _Exact(float):
    """XlsxWriter prints 16 digits, and a double can need 17."""

    def __format__(self, _: str) -> str:
        return repr(float(self))


def write_workbook(pages: Sequence[Page], stream: BinaryIO) -> None:
    book = Workbook(stream, {"in_memory": True})
    book.set_properties({"created": datetime(2000, 1, 1)})  # so that one model always gives the same bytes
    styles = {name: book.add_format(style) for name, style in _STYLES.items()}
    taken = {"history"}  # Excel keeps that name for itself
    for page in pages:
        _write_page(page, book.add_worksheet(_tab(page.name, taken)), styles)
    book.close()


def _tab(wanted: str, taken: set[str]) -> str:
    words = re.sub(r"[^\w ()+.,-]+|_(?=x[0-9A-Fa-f]{4}_)", " ", wanted).split()
    # Excel counts in UTF-16 units.
    fitting = " ".join(words).encode("utf_16_le")[: 2 * _LONGEST_NAME].decode("utf_16_le", "ignore")
    name = stem = fitting.strip() or "Factor"
    while name.lower() in taken:
        name = f"{stem[:20]} ({len(taken)})" if name == stem else f"{name}."
    taken.add(name.lower())
    return name


def _write_page(page: Page, sheet: Any, styles: dict[str, Any]) -> None:
    def put(row: int, column: int, value: object, style: str) -> None:
        if value is not None and _write_cell(sheet, row, column, value, styles[style]):
            raise InputError(f"{page.title[:80]!r} does not fit in a sheet of Excel. Keep this model as a spec.")

    put(0, 0, page.title[:200], "title")
    for row, cells in enumerate(page.facts, 2):
        for column, value in enumerate(cells):
            put(row, column, value, "label" if column else "key")
    top = len(page.facts) + 3
    for row, cells in enumerate(page.table, top):
        for column, value in enumerate(cells):
            is_small = isinstance(value, float) and 0 < abs(value) < 0.001
            number = "label" if isinstance(value, str) else "small" if is_small else "value"
            style = ("header", "label") if column < page.labels else ("heading", number)
            put(row, column, value, style[row > top])
    for column, cells in enumerate(zip(*page.table[:200], strict=True) if page.table else [()]):
        longest = max((len(cell) for cell in cells if isinstance(cell, str)), default=0)
        sheet.set_column(column, column, min(max(longest + 3, 16), 60))
    sheet.hide_gridlines(2)
    sheet.fit_to_pages(1, 0)
    if len(page.table) > 25:
        sheet.freeze_panes(top + 1, 0)
        sheet.repeat_rows(top)


def _write_cell(sheet: Any, row: int, column: int, value: object, style: Any) -> int:
    """XlsxWriter's answer: 0, unless the cell lies off the sheet or its text is too long."""
    if isinstance(value, bool):
        return int(sheet.write_boolean(row, column, value, style))
    if isinstance(value, float) or (isinstance(value, int) and abs(value) < 10**15):
        return int(sheet.write_number(row, column, _Exact(value), style))
    text = str(value)
    if _AWKWARD.search(text) or QUOTED.fullmatch(text):
        text = json.dumps(text).replace("_x", "\\u005fx")
    return int(sheet.write_string(row, column, text, style))
