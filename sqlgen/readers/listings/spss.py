"""SPSS's output for logistic and linear regression and for generalised linear models, copied or exported."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import dropwhile, takewhile
from typing import NamedTuple

from sqlgen.errors import InputError, listing, located
from sqlgen.model import Column, Level, level_text, name_text
from sqlgen.model.factors import number_text
from sqlgen.numerals import PRINTED
from sqlgen.readers.coefficients import Estimate, Estimates
from sqlgen.readers.core.contract import Blank, ask
from sqlgen.readers.core.levels import typed_levels
from sqlgen.readers.core.options import ImportOptions
from sqlgen.readers.core.sample import Sample
from sqlgen.readers.core.source import Source
from sqlgen.readers.listings import page
from sqlgen.readers.listings.page import Coding, Line, Part
from sqlgen.tabular.sheets import StoredNumber

notes = logging.getLogger("sqlgen")

SIGNATURE = re.compile(
    r"\bB\W+S\.E\.\W+Wald\W+df\W+Sig\.|Unstandardized (?:Coefficients|B)\b"
    r"|\b(?:Parameter|Estimate)\W+(?:B\W+)?Std\. Error\W+"
    r"(?:t\W+Sig\.|Wald\W+df|\d+% (?:Wald|Profile))|\bB\W+Std\. Error\W+Wald\W+df"
)
_HEADER = re.compile(r"\bB (?:S\.E\.|Std\. Error)|Unstandardized")
_FIRST_TABLE = re.compile("Case Processing Summary|Variables Entered|Model Information|Between-Subjects F")
_MARKED = re.compile(rf"[<>]?({PRINTED}) ?(?:\^?[a-z]|\([a-z]\)|\[[a-z]\]|[ᵃᵇᶜ])?|\.")  # with a footnote's mark
_FOOTNOTE = re.compile(r"[a-z]\.? (?:Variable\(s\)|Dependent Variable)")
_GAP = re.compile(r"\s{2,}(?![^\[]*\])")  # but for the padding in [region=west  ]
_STEP = re.compile(r"(?:Step \d+ ?(?:[a-z]|\W[a-z]\W?|[ᵃᵇᶜ])?|\d+)(?: |$)")


class Row(NamedTuple):
    line: int
    label: str
    estimate: str


def read(source: Source, sample: Sample, options: ImportOptions) -> Estimates:
    lines = page.lines_of(source)
    runs = _runs(lines)
    run = page.chosen(runs, [f"from line {run[0].number}" for run in runs], options)
    text = "\n".join(line.text for line in run)
    if kind := re.search(r"(?m)^Threshold\b|The reference category is|Cox Regression|Estimate Std\. Error", text):
        raise InputError(f"sqlgen reads SPSS's models with one prediction, and this output says {kind[0]!r}.")
    rows = _last_table(run)
    codings = _codings(run)
    picked = _picked_codings(rows, codings, sample)
    outcome = re.search(r"Dependent Variable: ?(.+)", text)
    return Estimates(
        source.name,
        [_estimate(row, picked, sample) for row in rows],
        link=_link(text),
        offsets=_offsets(text),
        is_printed=True,
        are_ratios=False,
        contrasts={name: coding.contrasts for name, coding in picked.items()},
        levels={name: coding.levels for name, coding in picked.items()},
        classes=_classes(text),
        description=f"Predicts {outcome[1]}." if outcome else "",
    )


def _runs(lines: Sequence[Line]) -> list[list[Line]]:
    """The output of each procedure. Within one, each block or step replaces the one before."""
    runs: list[list[Line]] = [[]]
    has_table = False
    for line in lines:
        if has_table and _FIRST_TABLE.match(line.text):
            runs.append([])
            has_table = False
        has_table = has_table or bool(_HEADER.search(line.text))
        runs[-1].append(line)
    return runs if has_table else runs[:-1]


def _split(line: Line) -> tuple[list[str], list[str]]:
    """A row's labels, and the numbers that follow them."""
    labels = [part for cell in line.filled for part in (_GAP.split(cell) if "  " in cell else [cell])]
    numbers: list[str] = []
    is_run_together = len(labels) == 1
    labels = line.words if is_run_together else labels
    while labels and (_MARKED.fullmatch(labels[-1]) or all(map(_MARKED.fullmatch, labels[-1].split()))):
        cell = labels.pop()
        numbers[:0] = [cell] if _MARKED.fullmatch(cell) else cell.split()
    return [" ".join(labels)] if is_run_together and labels else labels, numbers


def _last_table(run: Sequence[Line]) -> list[Row]:
    start = max(at for at, line in enumerate(run) if _HEADER.search(line.text))
    is_logistic = "S.E." in run[start].text
    rows: list[Row] = []
    steps = 0
    for line, below in zip(run[start + 1 :], [*run[start + 2 :], None], strict=False):
        if rows and _FOOTNOTE.match(line.text):
            break
        labels, numbers = _split(line)
        label = " ".join(labels)
        if not numbers or not label:
            if rows and below and len(_split(below)[1]) > 3:
                raise InputError(f"line {line.number}: {line.text[:100]!r} breaks the table. Give each row one line.")
            if rows:
                break
            continue  # the rest of the header
        may_have_step = len(labels) > 1 or not label[0].isdigit() or "(Constant)" in label
        if may_have_step and (step := _STEP.match(label)) and step.end() < len(label):
            label, rows, steps = label[step.end() :], [], steps + 1
        if is_logistic and len(numbers) == 3:
            continue  # a test of all a factor's levels together
        if len(numbers) < (6 if is_logistic else 1) or (estimate := _MARKED.fullmatch(numbers[0])) is None:
            raise InputError(f"line {line.number}: cannot tell the estimate in {line.text[:100]!r}. Paste it whole.")
        if label not in ("(Scale)", "(Negative binomial)"):
            unmarked = numbers[0] if isinstance(numbers[0], StoredNumber) else estimate[1] or "."
            rows.append(Row(line.number, label, unmarked))
    if steps > 1:
        notes.info("The table has %d steps or models. The last is read, since SPSS predicts with that.", steps)
    return rows


def _codings(run: Sequence[Line]) -> dict[str, Coding]:
    """Each categorical variable's coding. A row has its level, its frequency, and then the codes."""
    titles = (at for at, line in enumerate(run) if re.search("Categorical Variables?'? Codings", line.text))
    below = (_split(line) for line in run[next(titles, len(run)) + 1 :])
    rows = list(takewhile(_has_codes, dropwhile(lambda row: not _has_codes(row), below)))
    is_run_together = all(len(line.filled) == 1 for line in run)
    codings, at = {}, 0
    while at < len(rows):
        labels, numbers = rows[at]
        name, *level = labels[0].split(None, 1) if len(labels) == 1 and is_run_together else labels or [""]
        if not (coding := _coding([(level, numbers), *rows[at + 1 : at + len(numbers)]])):
            raise page.unknown_coding(name)
        codings[name] = coding
        at += len(coding.levels)
    return codings


def _coding(rows: Sequence[tuple[list[str], list[str]]]) -> Coding | None:
    """The variable that starts here. A level may be a number too, so the widest design that fits is its own."""
    for width in range(len(rows) - 1, 0, -1):
        design = [(" ".join([*words, *cells[: -width - 1]]), cells[-width:]) for words, cells in rows[: width + 1]]
        if coding := page.coding_of(design):
            return coding
    return None


def _has_codes(row: tuple[list[str], list[str]]) -> bool:
    return len(row[1]) > 1 and all(map(page.is_number, row[1]))


def _picked_codings(rows: Sequence[Row], designs: Mapping[str, Coding], sample: Sample) -> dict[str, Coding]:
    """The coding of each variable that the rows number, as in `ses(2)`."""
    counts: dict[str, int] = {}
    for name, number in (found for row in rows for found in re.findall(r"([\w.$#@]+)\((\d+)\)", row.label)):
        counts[name] = max(counts.get(name, 0), int(number))
    by_name = {title.split()[0].casefold(): title for title in designs}
    spare = [title for title in designs if title.split()[0].casefold() not in map(str.casefold, counts)]
    picked = {}
    for name, count in counts.items():
        # That table gives a variable's label where it has one, so its number of levels must tell it from the rest.
        fitting = [title for title in spare if len(designs[title].marked) == count]
        title = by_name.get(name.casefold()) or (fitting[0] if len(fitting) == 1 else None)
        if title is None:
            raise InputError(
                f"{name}(1) numbers a level, and only the table Categorical Variables Codings says which. Paste that "
                "too, with variables shown by name and not by label."
            )
        picked[name] = _with_codes(name, designs[title], sample)
    return picked


def _with_codes(name: str, coding: Coding, sample: Sample) -> Coding:
    """SPSS prints value labels, in the order of their codes, but a column may hold the codes."""
    labels = [_code(label, name, sample) for label in coding.levels]
    if any(page.is_value_label(sample, name, label) for label in labels):
        known = sample.levels(name)
        codes = list(map(level_text, known.values)) if known and len(known.values) == len(labels) else None
        if not (codes and known and known.is_stated):
            ask(
                f"{name!r} is printed with the value labels {listing(labels)}, but the sample holds codes.",
                {"for the code of each label, in that order": {"levels": {name: codes or [Blank("CODES")]}}},
            )
        labels = codes or [str(position) for position in range(len(labels))]
    renamed = dict(zip(coding.levels, labels, strict=True))
    return Coding(coding.contrasts, labels, [renamed[label] for label in coding.marked])


def _code(label: str, name: str, sample: Sample) -> str:
    """A numeric level as a spec writes it: SPSS prints `1,00`, or `1 low` when it shows values with their labels."""
    first = label.partition(" ")[0]
    if sample.kind(name) == "text" or not page.is_number(first) or (first != label and not sample.kind(name)):
        return label
    return number_text(page.value_of(name, first))


def _estimate(row: Row, codings: Mapping[str, Coding], sample: Sample) -> Estimate:
    with located(f"line {row.line}"):
        is_constant = row.label.strip("()") in ("Constant", "Intercept")
        parts = [] if is_constant else list(_parts(row.label, codings, sample))
        return page.estimate_of(row.label, row.estimate, parts, is_exact=row.estimate == "0")


def _parts(label: str, codings: Mapping[str, Coding], sample: Sample) -> Iterator[Part]:
    for piece in [label] if sample.column(label) else re.split(r" by | \* (?![^\[]*\])", label):
        if numbered := re.fullmatch(r"([\w.$#@]+)\((\d+)\)", piece):
            marked = codings[numbered[1]].marked
            if not 1 <= int(numbered[2]) <= len(marked):
                raise InputError(f"the codings table has no column for {piece!r}. Paste the tables of one run.")
            yield numbered[1], marked[int(numbered[2]) - 1]
        elif named := re.fullmatch(r"\[(.+?) ?= ?(.*?) *\]", piece):
            yield named[1], _code(named[2], named[1], sample)
        elif " " in piece and sample.table is not None and not sample.column(piece) and sample.column(piece.split()[0]):
            yield Column(piece.split()[0])  # a name followed by its label
        else:
            yield Column(piece)


def _link(text: str) -> str | None:
    if found := re.search(r"(?m)^Link Function (.+)", text):
        return page.link_named(found[1])
    if re.search(r"S\.E\. Wald", text):
        return "logit"
    return "identity" if re.search(r"Unstandardized|Std\. Error t Sig", text) else None


def _offsets(text: str) -> tuple[str, ...] | None:
    """Only a generalised linear model can have one, which its footnote `Model:` shows."""
    if found := re.search(r"(?m)offset = ([\w.]+)|^Offset Variable (\S+)$", text):
        name = found[1] or found[2]
        return (name if page.is_number(name) else name_text(name),)
    return None if "Hypothesis Test" in text and not re.search(r"(?m)^Model:|^Model Information", text) else ()


def _classes(text: str) -> tuple[Level, ...]:
    if found := re.search(r"The procedure models (.+) as the response, treating (.+) as the reference", text):
        notes.info("As in SPSS, the prediction is the probability of %s.", found[1])
        labels = [found[2], found[1]]
    else:
        found = re.search(r"(?m)^Original Value Internal Value\n(.+) (?:0|[.,]0+)\n(.+) 1(?:[.,]0+)?$", text)
        labels = list(found.groups()) if found else []
    plain = [re.sub(r"^(\d*)[.,]0+$", lambda whole: whole[1] or "0", label) for label in labels]
    return tuple(typed_levels(plain))
