"""Text pasted from R: summary(fit), print(fit), coef(fit) and coef(summary(fit)), however they wrap."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

from sqlgen.errors import InputError, listing
from sqlgen.model import INTERCEPT
from sqlgen.model.syntax import NAME, Apply, Syntax, parse_syntax
from sqlgen.readers.coefficients.calls import calls_in
from sqlgen.readers.coefficients.estimates import Estimate, Estimates, printed_estimate
from sqlgen.readers.core.grids import PRINTED_NUMBER
from sqlgen.readers.pasted.r_call import read_call

_NUMBER = re.compile(PRINTED_NUMBER)
_HEADER = re.compile(r"\s*(?:Estimate|Value)(?:\s+Std\. ?Err\S*(?:\s.*)?)?")
_COLUMN = re.compile(r"Std\. Error|[tz] value|CI (?:Lower|Upper)|\S+")
_LATER_HEADER = re.compile(r"\s*(?:Std\. Error|[tz] value|Pr\(>).*")
_FOOTER = re.compile(
    r"\s*(?:[-—–]+$|Signif\. codes|Residual (?:standard|[Dd]eviance)|\(Dispersion|Degrees of|Null [Dd]eviance"
    r"|Multiple R|AIC:|Warning|Number of|Correlation of)"
)
_SPARSE = re.compile(r"\s*(\d{1,9}) x (\d+) sparse Matrix")
_CALL = re.compile(r"\s*Call:\s*(?:$|[\w.:]+\(|NULL)")
_SECTION = re.compile(r"\s*Coefficients(?::.*| \(.*)")
#: Lines that show a model which printed text cannot carry, with its name.
_UNSUPPORTED = {
    r"\s*(?:Call: *)?(?:nnet::)?multinom\(.*": "a multinomial model",
    r"\s*(?:Intercepts:|Threshold coefficients:|(?:MASS::)?polr\(.*)": "an ordinal model",
    r"\s*(?:Random|Fixed) [Ee]ffects:.*": "a mixed model",
    r"\s*(?:Parametric coefficients|Approximate significance of smooth terms):": "an additive model",
    r"\s*(?:Count|Zero-inflation|Zero hurdle) model coefficients.*": "a two-part count model",
}


def recognises(lines: Sequence[str]) -> bool:
    patterns = (_CALL.match, _HEADER.fullmatch, _SPARSE.match, *(re.compile(text).fullmatch for text in _UNSUPPORTED))
    if any(pattern(line) for line in lines[:500] for pattern in patterns):
        return True
    filled = [line for line in lines[:500] if line.strip()]
    # A printed vector: names over numbers, apart by spaces alone.
    return any(_is_values(below) and not _is_values(above) and " " in below for above, below in pairwise(filled[:4]))


def read(lines: Sequence[str], source: str) -> Estimates:
    _refuse_unsupported(lines)
    lines = _without_frames(lines)
    calls = [at for at, line in enumerate(lines) if _CALL.match(line)]
    headers = [at for at, line in enumerate(lines) if _HEADER.fullmatch(line)]
    if len(calls) > 1 or len(headers) > 1:
        raise InputError("it holds the output of several models. Keep one.")
    start = next((at + 1 for at, line in enumerate(lines) if _SECTION.fullmatch(line)), 0)
    text = "\n".join(lines)
    stated, expected = read_call("\n".join(lines[calls[0] :]) if calls else "", text, source)
    is_sparse = any(map(_SPARSE.match, lines))
    if headers:
        rows = list(_summary_rows(lines, headers[0]))
    elif is_sparse:
        rows = _sparse_rows(lines)
    else:
        rows = list(_vector_rows(lines, start))
    present = _calls(rows) if expected else []
    if absent := [f"{call.function}()" for call in expected if isinstance(call, Apply) and call not in present]:
        raise InputError(f"the formula has {listing(absent)}, but no coefficient does. Paste the whole output.")
    if stated.has_intercept and all(row.name != INTERCEPT for row in rows):
        raise InputError(f"the formula has {INTERCEPT!r}, but no coefficient does. Paste the whole output.")
    statistic = stated.statistic
    if statistic:
        statistic = statistic._replace(rows=statistic.rows + sum(row.value is not None for row in rows))
    are_ratios = False if headers or calls or is_sparse else None  # a bare vector may be exp(coef(fit))
    return replace(stated, rows=rows, statistic=statistic, are_ratios=are_ratios)


def _without_frames(lines: Sequence[str]) -> Sequence[str]:
    """`d$x` in a call is the column x. Spaces take the place of `d$`, since names stand right above their numbers."""
    call = next((at for at, line in enumerate(lines) if _CALL.match(line)), len(lines))
    text = " ".join(lines[call : call + 50])
    printed = next(calls_in(text), "")
    if not (frames := set(re.findall(rf"(?<![\w.`$])({NAME})\$(?=[\w.`])", re.sub("`[^`]*`", "``", printed)))):
        return lines
    marked = re.compile(rf"(?<![\w.$])(?:{'|'.join(map(re.escape, frames))})\$")

    def shortened(word: re.Match[str]) -> str:
        return marked.sub("", word[0]).rjust(len(word[0]))

    return [re.sub(r"\S+", shortened, line) for line in lines]


def _calls(rows: Sequence[Estimate]) -> list[Syntax]:
    found = []
    for text in {text for row in rows for text in calls_in(row.name)}:
        with suppress(InputError):
            found.append(parse_syntax(text))
    return found


def _refuse_unsupported(lines: Sequence[str]) -> None:
    for line in lines:
        for pattern, name in _UNSUPPORTED.items():
            if re.fullmatch(pattern, line):
                raise InputError(
                    f"this is {name}, which cannot be imported from its printed output. Save the fit with saveRDS(), "
                    "and import that."
                )
        if re.search(r"\[ reached (?:getOption|'max')", line):
            raise InputError("R cut this output short. Print it again after options(max.print = 1e6).")


def _is_values(line: str) -> bool:
    return bool(line.strip()) and all(map(_NUMBER.fullmatch, line.split()))


def _unreadable(at: int, line: str, expected: str) -> InputError:
    return InputError(
        f"line {at + 1}: expected {expected}, but found {line.strip()[:120]!r}. Paste R's output unchanged."
    )


def _summary_rows(lines: Sequence[str], header: int) -> Iterator[Estimate]:
    """A name may hold spaces and digits, so the numbers are counted from the right."""
    count = len(_COLUMN.findall(lines[header]))
    names: list[str] = []
    for at in range(header + 1, len(lines)):
        line = re.sub(r"\s(?:\*{1,3}|\.)$", "", lines[at]).strip()
        # Columns that do not fit the console follow in another block; that of the stars has no header.
        if _LATER_HEADER.fullmatch(line) or line in names[:1]:
            return
        name, *cells = re.sub(r"<\s+(?=\S+$)", "<", line).rsplit(None, count) or [""]
        if len(cells) == count and all(_NUMBER.fullmatch(cell.removeprefix("<")) for cell in cells):
            names.append(name)
            row = printed_estimate(name, *cells[:2])
            yield row._replace(rounding=row.rounding * 1.1)  # R rounds twice, so 6.3471855 prints as 6.34718
        elif _FOOTER.match(line):
            return
        elif line:
            raise _unreadable(at, line, f"a name and {count} numbers")


def _vector_rows(lines: Sequence[str], start: int) -> Iterator[Estimate]:
    filled = [(at, line) for at, line in enumerate(lines) if at >= start and line.strip()]
    for position in range(0, len(filled), 2):
        at, names = filled[position]
        values = filled[position + 1][1] if position + 1 < len(filled) else ""
        if not _is_values(values):
            if position and _FOOTER.match(names):
                return
            raise _unreadable(at, names, "names, with a line of numbers below them")
        cells = names.split() if len(names.split()) == len(values.split()) else _names_above(names, values)
        if not cells:
            raise _unreadable(at, names, "a name right above each number")
        yield from map(printed_estimate, cells, values.split())


def _names_above(names: str, values: str) -> list[str]:
    """Each name ends where its number does. Counting from the right survives a lost indent on the first line."""
    ends = [found.end() + len(names) - len(values) for found in re.finditer(r"\S+", values)]
    if not all(0 < end <= len(names) and names[end - 1] != " " and names[end : end + 1] in " " for end in ends):
        return []
    return [names[start:end].strip() for start, end in pairwise([0, *ends])]


def _sparse_rows(lines: Sequence[str]) -> list[Estimate]:
    """glmnet's coef(), which prints 0 as a dot."""
    (start, size), *others = [(at, found) for at, line in enumerate(lines) if (found := _SPARSE.match(line))]
    if others or size[2] != "1":
        raise InputError("it holds several models or classes. Print coef(fit, s = LAMBDA), or import the saved fit.")
    filled = [(at, line) for at, line in enumerate(lines) if at > start and line.strip()][1:]
    if len(filled) != int(size[1]):
        raise InputError(f"the matrix has {size[1]} rows, but {len(filled)} lines follow. Paste it whole, and alone.")
    rows = []
    for at, line in filled:
        name, _, value = line.strip().rpartition(" ")
        if not name or not (value == "." or _NUMBER.fullmatch(value)):
            raise _unreadable(at, line, "a name and a number")
        rows.append(Estimate(name.strip(), 0.0) if value == "." else printed_estimate(name.strip(), value))
    return rows
