"""Tables that are not delimited files, as cells of text: JSON, Python's own objects, and printed frames."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sqlgen.errors import InputError, option
from sqlgen.numerals import MINUS_SIGNS, PRINTED
from sqlgen.tabular import Grid
from sqlgen.tabular.frames import as_table

#: A number as R and statsmodels print it, or NA in its place.
PRINTED_NUMBER = rf"(?:{PRINTED}|[-+{MINUS_SIGNS}]?[Ii]nf|NA|NaN|nan)"
_CHATTER = re.compile(r".*\bdtype: \w+$|Waiting for profiling to be done")
#: R's headings that have a space in them.
_HEADING = re.compile(r"[\d.]+ %|Std\. Error|[tz] value|(?i:odds ratio)|\S+")


def grid_of_records(records: Any, source: str) -> Grid:
    rows = [[_cell(value) for value in row] for row in _rows(records)]
    return Grid(source, rows, list(range(len(rows))))


def _rows(records: Any) -> list[Sequence[object]]:
    if hasattr(records, "reset_index") and records.ndim == 1:
        records = records.to_dict()
    elif hasattr(records, "reset_index"):  # pandas: terms may be in the index, and a column may mix types
        frame = records.reset_index(drop=records.index.dtype.kind == "i").astype(object)
        records = frame.where(frame.notna(), None).to_dict("records")
    elif hasattr(records, "columns"):
        records = as_table(records).to_pylist()
    if isinstance(records, Mapping):
        if records and all(isinstance(values, list) for values in records.values()):
            if len(set(map(len, records.values()))) > 1:
                raise InputError("its lists differ in length. Give a name for each coefficient.")
            return [list(records), *zip(*records.values(), strict=True)]
        return [("variable", "level", "coefficient"), *_entries(records)]
    if isinstance(records, list | tuple) and all(isinstance(row, Mapping) for row in records):
        header = list({key: None for row in records for key in row})
        return [header, *([row.get(key, "") for key in header] for row in records)] if header else []
    if isinstance(records, list | tuple) and all(isinstance(row, list | tuple) for row in records):
        return [row for row in records if row]
    raise InputError(
        f"cannot read a {type(records).__name__} as a model. Pass a file's path, a spec as a mapping, a table of "
        "terms and coefficients, or a statsmodels or scikit-learn fit. An array of draws needs draws=True."
    )


def _entries(mapping: Mapping[Any, Any]) -> Iterator[tuple[object, object, object]]:
    """{term: value} and {input: {level: value}}, alone or under "coefficients"."""
    for name, value in mapping.items():
        if name in ("offset", "family", "inputs"):
            raise InputError(f"`{name}` is a key of a spec. Add its `link` to it, and leave out {option('link')}.")
        if not isinstance(value, Mapping):
            yield name, "", value
        elif name in ("coefficients", "coef", "params", "weights"):
            yield from _entries(value)
        else:
            yield from ((name, level, inner) for level, inner in value.items())


def _cell(value: Any) -> str:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping | list):
        return json.dumps(value, default=str)
    return "NA" if value is None else str(value)


def grid_of_aligned_text(lines: Sequence[str], source: str) -> Grid | None:
    """A frame or series as pandas or R prints it, if spaces alone part its columns."""
    filled = {at: line for at, line in enumerate(lines, 1) if line.strip() and not _CHATTER.match(line)}
    texts = list(filled.values())
    bare = (re.sub(r"\([^()]*[)\]]|\[[^\[\]]*[)\]]|(?<=\d),(?=\d+(?:e[-+]\d+)?$)", "", line) for line in texts)
    if not texts or any(re.search(r"[,;\t|]", line) for line in bare):
        return None
    if any(line.startswith("# A tibble") or re.match(r"\s*(?:\.\.\.?|…)\s", line) for line in texts):
        raise InputError(f"{source}: a printed frame drops rows and digits. Save it as CSV, and import that.")
    header = _HEADING.findall(texts[0])
    if len(header) == 2 and all(cell.endswith(" %") for cell in header):  # cbind(coef(fit), confint(fit))
        header = ["estimate", *header]
    if re.fullmatch(PRINTED_NUMBER, header[-1]) and len(header) > 1:
        return Grid(source, [_name_and_value(line) for line in texts], list(filled))
    # Each row starts with a label that has no heading: a row's number, or else the term.
    rows = [line.strip().rsplit(None, len(header) - 1) for line in texts[1:]]
    if all(re.match(r"\d+ ", row[0]) for row in rows):
        rows = [[row[0].split(None, 1)[1], *row[1:]] for row in rows]
    elif texts[0].startswith(" ") and all(len(line.split()) > len(header) for line in texts[1:]):
        header, rows = ["", *header], [line.strip().rsplit(None, len(header)) for line in texts[1:]]
    for line, row in zip(list(filled)[1:], rows, strict=True):
        if re.search(rf"\s\s{PRINTED_NUMBER}$", row[0]) or (len(row) > 2 and len(row) != len(header)):
            raise InputError(
                f"{source}, line {line}: its cells do not match the {len(header)} headings one for one, so it is not "
                "clear which is the coefficient. Save the table as CSV, with a column `level` for any levels."
            )
    return Grid(source, [header, *rows], list(filled))


def _name_and_value(line: str) -> list[str]:
    """`age 0.3`, `age = 0.3` or `age: 0.3`."""
    name, *value = line.strip().rsplit(None, 1)
    return [name.rstrip(" =:"), *value]
