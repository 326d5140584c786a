"""The tables of SAS's output, found among its lines: estimates, design variables and the response profile."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import NamedTuple

from sqlgen.errors import InputError
from sqlgen.numerals import PRINTED
from sqlgen.readers.coefficients.estimates import printed_number
from sqlgen.readers.listings.page import Coding, Line, coding_of, is_number, unknown_coding, value_of

_HEADER = re.compile(r"(?i)(?:^|\s)(?:Parameter|Variable)\s(?:.*\s)?Estimate\s(?:.*\s)?(?:Error|StdErr)\b")
_is_statistic = re.compile(rf"[<>]?{PRINTED}|\.|-?Infty").fullmatch
_SCALES = ("Scale", "Dispersion", "Power")


class Row(NamedTuple):
    line: int
    effect: str  # such as age, or sex*age
    labels: Sequence[str]  # its levels, which may be split into words
    estimate: str
    is_zeroed: bool  # a reference level's, or an aliased term's
    outcome: str | None = None


@dataclass
class Fit:
    above: list[Line]  # the output between the model before and this one's estimates
    header: str
    rows: list[Row] = field(default_factory=list)
    scales: dict[str, float] = field(default_factory=dict)

    @property
    def is_logistic(self) -> bool:
        return not re.search("(?i)Limits|WaldCL|Level1|t ?Value", self.header)

    @property
    def has_class_column(self) -> bool:
        """The outcome's name heads a column, where each class has slopes of its own."""
        heading = re.search(r"(?:Parameter|Variable) (.+?) Estimate\b", self.header)
        return bool(heading and re.sub(r"\b(?:ClassVal\d+|Level\d+|Label|DF)\b", "", heading[1]).strip())


def fits_of(lines: Sequence[Line]) -> list[Fit]:
    """Each model's estimates. A table may go on over several pages."""
    fits: list[Fit] = []
    between: list[Line] = []
    seen: set[tuple[str, ...]] = set()
    header: Line | None = None
    for at, line in enumerate(lines):
        if _HEADER.search(line.text):
            header = line
        elif header and _continues_label(lines[at : at + 4], header):
            continue
        elif header is None or (row := _row(line, header)) is None:
            header = None
            between.append(line)
        elif fits and _is_scale(row, line, header):
            fits[-1].scales[row.effect] = value_of(row.effect, row.estimate)
        else:
            key = (row.effect, *row.labels)
            if not fits or key in seen or (row.effect == "Intercept" and fits[-1].rows[-1].effect != "Intercept"):
                is_replaced = bool(fits) and _is_replaced(fits[-1], between)
                fits.append(Fit([*(fits.pop().above if is_replaced else []), *between], header.text))
                seen = set()
            between = []
            seen.add(key)
            fits[-1].rows.append(row)
    return fits


def _is_scale(row: Row, line: Line, header: Line) -> bool:
    """GENMOD lists the distribution's parameters too. Unlike a variable called Power, they have no level or test."""
    if row.effect not in _SCALES or row.labels or not re.search("Wald.*Limits|WaldCL|Limits.*Chi", header.text):
        return False
    return sum(bool(is_number(word.lstrip("<"))) for word in line.words) < 6


def _continues_label(lines: Sequence[Line], header: Line) -> bool:
    """PROC REG wraps a long label over several lines, and then the table goes on."""
    if header.is_delimited or "Label" not in header.words or _by_words(lines[0], header.text):
        return False
    return any(_by_words(line, header.text) for line in takewhile(lambda line: not _HEADER.search(line.text), lines))


def _is_replaced(fit: Fit, below: Sequence[Line]) -> bool:
    """Whether a table only leads up to the next: a step of a selection, GEE's start, or ESTIMATE statements."""
    text = "\n".join(line.text for line in below)
    if re.search(r"(?m)^Model Information|Number of Observations", text):
        return False
    return bool(re.search(r"\bStep \d|\bGEE\b", text)) or (
        "GLM Procedure" in text + " ".join(line.text for line in fit.above) and fit.rows[0].effect != "Intercept"
    )


def _row(line: Line, header: Line) -> Row | None:
    """None for the line that ends the table."""
    row = _by_columns(line, header) if header.is_delimited and line.is_delimited else None
    row = row or _by_words(line, header.text)
    if row is None and sum(bool(re.search(r"\d[.,]\d", word) and is_number(word)) for word in line.words) > 1:
        raise InputError(f"line {line.number}: cannot tell the estimate in {line.text[:100]!r}. Paste it as printed.")
    return row


def _by_columns(line: Line, header: Line) -> Row | None:
    names = [cell.lower() for cell in header.cells]
    first = next((at for at, name in enumerate(names) if name in ("parameter", "variable")), None)
    value = next((at for at, name in enumerate(names) if name in ("estimate", "parameter estimate")), None)
    if first is None or value is None or not value < len(line.cells):
        return None
    cells = dict(zip(names, line.cells, strict=False))
    if not is_number(line.cells[value]) or cells.get("df", "1") not in ("0", "1", "B", "0.0", "1.0"):
        return None
    if "df" not in names and "stderr" not in names and len(line.cells) > len(names):
        return None  # a heading spans columns, so the cells are not under theirs
    labels = [line.cells[at] for at in range(first + 1, value) if names[at] not in ("df", "label") and line.cells[at]]
    effect, *own = line.cells[first].split() or [""]
    error = next((cell for name, cell in cells.items() if re.fullmatch("stderr|(?:standard )?error", name)), "")
    estimate = line.cells[value]
    return Row(line.number, effect, [*own, *labels], estimate, _is_zeroed(estimate, error)) if effect else None


def _by_words(line: Line, header: str) -> Row | None:
    """A level may be a number too, so the estimate is found from the right."""
    words = line.words
    if re.search(r"\bDF\b", header):
        count = 4 if "Chi-Square" in header or "Pr >" in header else 3
        fitting = (at for at in range(len(words) - count - 1, 0, -1) if words[at] in ("0", "1", "B"))
        end = next((at for at in fitting if all(map(_is_statistic, words[at + 1 : at + 1 + count]))), None)
        numbers = [] if end is None else words[end + 1 :]
    else:
        count = 4 + 2 * ("Limits" in header) + ("Type II" in header)
        if len(words) > count + 1 and words[-count] == "B":  # GLM's mark of an estimate that depends on the reference
            del words[-count]
        if words[0] in _SCALES:
            count = min(count, len(words) - 1)
        end, numbers = len(words) - count, words[-count:]
        numbers = numbers if end > 0 and all(map(_is_statistic, numbers)) else []
    if end is None or len(numbers) < 2 or not is_number(numbers[0]):
        return None
    labels = [] if re.search(r"\bLabel DF\b", header) else _cells_of(words[1:end], line)
    return Row(line.number, words[0], labels, numbers[0], _is_zeroed(*numbers[:2]))


def _cells_of(words: list[str], line: Line) -> list[str]:
    """The words as the line groups them, where they fill whole cells."""
    cells = line.filled[1:]
    starts = (cells[:end] for end in range(len(cells) + 1))
    return next((start for start in starts if " ".join(start).split() == words), words)


def _is_zeroed(estimate: str, error: str) -> bool:
    return not (printed_number(estimate) or printed_number(error))


def class_codings(fit: Fit) -> dict[str, Coding]:
    """From each table of design variables. GLM coding may list only the values, and needs no table."""
    codings: dict[str, Coding] = {}
    effects = {row.effect for row in fit.rows}
    for body in _tables(fit.above, r"(?i)Class Value (?:Design|Variables|X1)\b"):
        rows, at = [[word for word in line.words if word != "."] for line in body], 0
        while at < len(rows) and (coding := _coding(rows, at)):
            codings[rows[at][0]] = coding
            at += len(coding.levels)
        left = rows[at] if at < len(rows) else [""]
        if is_number(left[-1]) and (left[0] in effects or all(map(is_number, left[-2:]))):
            raise unknown_coding(left[0] if left[0] in effects else next(reversed(codings), left[0]))
    return codings


def _coding(rows: Sequence[list[str]], at: int) -> Coding | None:
    """The class that starts here. Its levels may end in numbers too, so the widest design that fits is its own."""
    for width in range(len(rows[at]) - 2, 0, -1):
        block = [rows[at][1:], *rows[at + 1 : at + width + 1]]
        if re.fullmatch(rf"\S+ .+ 1(?: 0){{{width},}}", " ".join(block[-1])):
            block.pop()  # GLM coding has a design variable for every level, so this line starts the next class
        for kept in (block, block[:width]):
            coding = coding_of([(" ".join(row[:-width]), row[-width:]) for row in kept])
            if coding and len(kept) > 1 and rows[at][0].isidentifier():
                return coding
    return None


def response_levels(lines: Sequence[Line]) -> list[str]:
    """The classes in the Response Profile's order."""
    levels: list[str] = []
    for body in _tables(lines, r"(?i)(?:Ordered ?)?Value \S+.* (?:Frequency|Count)\b(?: .*)?$"):
        levels = []
        for line in body:
            counts = 2 if "." in line.words[-1] and len(line.words) > 3 else 1  # a weight follows the frequency
            if line.words[0] != str(len(levels) + 1) or len(line.words) < 2 + counts:
                break
            levels.append(" ".join(line.words[1:-counts]))
    return levels


def _tables(lines: Sequence[Line], header: str) -> Iterator[Sequence[Line]]:
    return (lines[at + 1 :] for at, line in enumerate(lines) if re.match(header, line.text))
