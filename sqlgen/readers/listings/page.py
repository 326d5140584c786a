"""What the listings share: output as lines of cells, printed numbers, and names that were cut short."""

import math
import re
from collections.abc import Collection, Sequence
from itertools import accumulate
from typing import NamedTuple, TypeVar

from sqlgen.errors import InputError, listing, option
from sqlgen.model import Expr, Level
from sqlgen.numerals import PRINTED
from sqlgen.readers.coefficients.estimates import Estimate, half_step, printed_number
from sqlgen.readers.core.contract import ask
from sqlgen.readers.core.options import ImportOptions
from sqlgen.readers.core.sample import Sample
from sqlgen.readers.core.source import Source
from sqlgen.tabular.sheets import StoredNumber

Part = Expr | tuple[str, str]
Fit = TypeVar("Fit")

is_number = re.compile(PRINTED).fullmatch
_DELIMITED = re.compile(r"""\b(?:Estimate|_TYPE_|Sig\.)"?[,;]""", re.IGNORECASE)
#: A heading that SAS's results viewer breaks in two, as a copy of its table then does.
BROKEN_HEADING = re.compile(
    r"(?m)(?:^|(?<=\t))(Standard|Wald|Parameter|Total|Ordered|Design|(?:Wald )?\d+% Confidence)\n"
    r"(?=(?:Error|Chi-Square|Estimate|Frequency|Value|Variables|Limits)(?:\t|$))"
)
_LINKS = {
    **dict.fromkeys(["complementary log-log", "cll"], "cloglog"),
    **dict.fromkeys(["negative log-log", "log-log"], "loglog"),
    "normit": "probit",
    "reciprocal": "inverse",
}
_RULE = re.compile(r"[\s|+:=_─━│┃┌┐└┘├┤┬┴┼╭╮╰╯-]*")


class Line(NamedTuple):
    number: int
    cells: list[str]  # trimmed
    is_delimited: bool  # so that an empty cell keeps its place; otherwise two spaces part the cells

    @property
    def text(self) -> str:
        return " ".join(self.words)

    @property
    def words(self) -> list[str]:
        return " ".join(self.cells).split()

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


class Coding(NamedTuple):
    contrasts: str  # "treatment" or "sum"
    levels: list[str]
    marked: list[str]  # the level of each design variable


def lines_of(source: Source) -> list[Line]:
    """The lines that hold anything, whether the output was printed, copied from a viewer, or exported."""
    if not source.lines or source.suffix in (".csv", ".tsv") or _DELIMITED.search(source.text):
        rows = (pair for grid in source.sheets.values() for pair in zip(grid.lines, grid.rows, strict=True))
        return [Line(at, [c if isinstance(c, StoredNumber) else c.strip() for c in row], True) for at, row in rows]
    texts = BROKEN_HEADING.sub("\\1\r", "\n".join(source.lines)).split("\n")
    numbers = accumulate((1 + text.count("\r") for text in texts), initial=1)
    lines = zip(numbers, texts, strict=False)
    return [_line(at, text.replace("\r", " ")) for at, text in lines if not _RULE.fullmatch(text)]


def _line(number: int, text: str) -> Line:
    if "\t" in text:
        return Line(number, [cell.strip() for cell in text.split("\t")], True)
    if re.match(r"\s*[|│]", text):
        cells = re.split("[|│]", re.sub(r"\\?\|([tZ])\\?\|", r"¦\1¦", text))  # the bars in "Pr > |t|" part nothing
        return Line(number, [cell.strip().replace("¦", "|") for cell in cells[1:]], True)
    return Line(number, re.split(r"\s{2,}", text.strip()), False)


def value_of(name: str, printed: str) -> float:
    value = printed_number(printed)
    if value is None or not math.isfinite(value):
        raise InputError(f"the estimate of {name!r} is {printed!r}, which is not a number. Correct it.")
    return value


def estimate_of(name: str, printed: str, parts: Sequence[Part], *, is_exact: bool = False) -> Estimate:
    """`is_exact` is for the 0 of a reference level, which is not a rounded number."""
    value = value_of(name, printed)
    rounding = 0.0 if is_exact or isinstance(printed, StoredNumber) else half_step(printed)
    return Estimate(name, value, rounding=rounding, parts=tuple(parts))


def chosen(fits: Sequence[Fit], descriptions: Sequence[str], options: ImportOptions) -> Fit:
    """One of the models in the output, by its number."""
    numbers = [str(number) for number in range(1, len(fits) + 1)]
    if not fits:
        raise InputError("its table of estimates has no rows. Paste the whole output.")
    if options.column is not None and options.column not in numbers:
        raise InputError(f"{option('column', options.column)}: the models in it are numbered 1 to {len(fits)}.")
    if options.column is None and len(fits) > 1:
        answers = {f"for model {n}, {about}": {"column": n} for n, about in zip(numbers, descriptions, strict=True)}
        ask(f"The output holds {len(fits)} models.", answers)
    return fits[int(options.column or 1) - 1]


def in_full(short: str, pattern: str, candidates: Collection[str], remedy: str) -> str:
    """The one candidate that a shortened name or level, which `pattern` matches, can stand for."""
    fitting = [candidate for candidate in candidates if re.fullmatch(pattern, candidate, re.IGNORECASE)]
    if len(fitting) != 1:
        found = f"could be {listing(fitting)}" if fitting else "was cut short, and no sample shows it in full"
        raise InputError(f"{short!r} {found}. {remedy}")
    return fitting[0]


def labels_of(sample: Sample, name: str) -> list[str]:
    """The text levels that the sample or the user gives an input."""
    known = sample.levels(name)
    return [value for value in known.values if isinstance(value, str)] if known else []


def is_value_label(sample: Sample, name: str, label: str) -> bool:
    """Whether a level is printed as a word, though the column holds numeric codes."""
    return sample.kind(name) in ("integer", "number") and not is_number(label)


def link_named(printed: str) -> str:
    """SAS puts the kind of outcome before the link, as in `binary logit` and `CumProbit`."""
    name = re.sub(r"^(?:binary|cumulative|generalized|cum|[cg](?=logit|probit)) ?", "", printed.lower())
    return _LINKS.get(name.replace("–", "-"), name)


def ordered_classes(shown: Sequence[Level], cuts: int, options: ImportOptions, how: str) -> tuple[Level, ...]:
    """An ordinal model's classes, from the output or else from the user."""
    for classes in (shown, options.classes or ()):
        if len(classes) == cuts + 1:
            return tuple(classes)
    raise InputError(f"the output does not name the {cuts + 1} classes. List them with {option('classes')}, {how}.")


def coding_of(design: Sequence[tuple[str, Sequence[str]]]) -> Coding | None:
    """From each level's printed design variables: every variable marks one level, and a reference has 0s or -1s."""
    if not all(label and all(map(is_number, row)) for label, row in design):
        return None
    rows = {label: [value_of(label, cell) for cell in row] for label, row in design}
    marked = {row.index(1): label for label, row in rows.items() if 1 in row and row.count(0) == len(row) - 1}
    if sorted(marked) != list(range(len(design[0][1]))):
        return None
    unmarked = rows.keys() - marked.values()
    if (rest := [set(rows[label]) for label in unmarked]) not in ([], [{0}], [{-1}]):
        return None
    return Coding("sum" if rest == [{-1}] else "treatment", list(rows), [marked[at] for at in sorted(marked)])


def unknown_coding(name: str) -> InputError:
    return InputError(
        f"{name!r} has a coding other than indicator, reference or effect (deviation) coding, which sqlgen cannot "
        "read from a listing. Fit the model again with one of those: its predictions will be the same."
    )
