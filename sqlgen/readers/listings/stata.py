"""Stata's table of estimates, from a log or copied from the Results window."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from sqlgen.errors import InputError, located, option
from sqlgen.model import Column, Family, name_text
from sqlgen.readers.coefficients import Estimate, Estimates
from sqlgen.readers.coefficients.scale import logged
from sqlgen.readers.core.levels import typed_levels
from sqlgen.readers.core.options import ImportOptions
from sqlgen.readers.core.sample import Sample
from sqlgen.readers.core.source import Source
from sqlgen.readers.listings import page
from sqlgen.readers.listings.page import Part

_RATIOS = r"Odds [Rr]atio|IRR|RRR|exp\(b\)|Risk [Rr]atio|Haz\. [Rr]atio"
SIGNATURE = re.compile(rf"(?m)^ ?(\S+)(?: ?\| ?| )(Coef\.|Coefficient|{_RATIOS}) (?:(?i:Std\. Err\.) [zt] P>|Legend)")
#: Each command, the title that it prints, and its link.
_COMMANDS = {
    "ologit": ("Ordered logistic regression", "logit"),
    "oprobit": ("Ordered probit regression", "probit"),
    "mlogit": ("Multinomial logistic regression", None),
    "logit|logistic": ("Logistic regression|Logit estimates", "logit"),
    "probit": ("Probit regression", "probit"),
    "cloglog": ("Complementary log.log regression", "cloglog"),
    "poisson|nbreg": ("Poisson regression|Negative binomial regression", "log"),
    "reg|regr|regress|qreg|rreg": (r"Linear regression(?!, abs)|Source \W*SS df MS|Median regression", "identity"),
}
_OTHER_MODELS = re.compile(
    r"(?m)^(?:(?:Fixed|Random|Mixed).effects|Conditional|Zero.(?:inflated|truncated)|Cox|Tobit|Interval|Truncated|Heckman"
    r"|Haz|Weibull|Exponential|Gompertz|Log-?normal|Log-?logistic|Skewed|HDFE|Linear regression, absorbing)"
    r"\b[^=\n]*?(?= Number|$)"
)
_FAMILIES = {"Bernoulli": "binomial", "Neg. Binomial": "negative-binomial", "Inverse Gaussian": "inverse-gaussian"}


class Row(NamedTuple):
    line: int
    label: str
    words: list[str]
    is_indented: bool  # as a level is, under its variable's name

    @property
    def is_offset(self) -> bool:
        return self.words[1:2] in (["(exposure)"], ["(offset)"])


@dataclass
class Table:
    above: str
    outcome: str
    heading: str
    sections: list[list[Row]] = field(default_factory=lambda: [[]])  # between its rules

    @property
    def rows(self) -> list[Row]:
        return [row for section in self.sections for row in section]


def read(source: Source, sample: Sample, options: ImportOptions) -> Estimates:
    lines = source.lines or ["\t".join(row).rstrip() for grid in source.sheets.values() for row in grid.rows]
    # lincom prints such a table too, with the one row (1).
    tables = [table for table in _tables(lines) if any(row.words and row.label != "(1)" for row in table.rows)]
    table = page.chosen(tables, [f"of {table.outcome!r}" for table in tables], options)
    _refuse_other_models(f"{table.above}\n{table.heading}")
    command, link = _command(table.above)
    offsets = [_offset(row, sample) for row in table.rows if row.is_offset]
    cuts = [page.value_of(row.label, "".join(row.words[:1])) for row in table.rows if row.label[:4] == "/cut"]
    equations = [section for section in table.sections if section and section[0].label[:1] != "/"]
    estimates = Estimates(
        source.name,
        [],
        link=link,
        usual_link={"odds ratio": "logit", "irr": "log"}.get(table.heading.lower()),
        family=_family(table),
        offsets=tuple(dict.fromkeys(offsets)),
        is_printed=True,
        are_ratios=False,
        has_intercept=False if cuts or re.search(r"(?m)^\. .*,.*\bnocons", table.above) else None,
        description=f"Predicts {table.outcome}.",
    )
    if command == "mlogit" or table.heading == "RRR":
        others = [section for section in equations if "outcome)" not in section[0].words]  # not the base outcome
        rows = [row._replace(outcome=first.label) for first, *rest in others for row in _estimates(rest, table, sample)]
        bases = re.findall(r"\(\w+==(.+) is the base outcome\)", "\n".join(lines))
        classes = dict.fromkeys([*(section[0].label for section in equations), *bases[:1]])
        return replace(estimates, rows=rows, classes=tuple(typed_levels(list(classes))))
    for section in equations[1:]:
        if section[0].label != "alpha":
            raise InputError(
                f"line {section[0].line}: {section[0].label!r} starts a second equation, and a spec has one."
            )
    if cuts:
        known = sample.levels(table.outcome)
        sampled = known.values if known and known.kind != "text" and not options.classes else ()
        ordered = page.ordered_classes(sampled, len(cuts), options, "lowest first")
        estimates = replace(estimates, cutpoints=tuple(cuts), classes=ordered)
    return replace(estimates, rows=list(_estimates(equations[0], table, sample)))


def _tables(lines: Sequence[str]) -> list[Table]:
    tables: list[Table] = []
    above: list[str] = []
    table, has_bars = None, False
    for number, line in enumerate(lines, 1):
        text = " ".join(line.split())
        label, bar, values = line.partition("|" if has_bars else "\t")  # the Results window copies a table with tabs
        if header := SIGNATURE.match(text):
            tables.append(table := Table("\n".join(above), header[1], header[2]))
            above, has_bars = [], "|" in text[: header.start(2)]
        elif table and re.fullmatch(r"-+\+-+", text):
            table.sections.append([])
        elif table and (bar or not (has_bars or text.startswith(". "))):
            table.sections[-1].append(Row(number, " ".join(label.split()), values.split(), label.endswith("  ")))
        elif text:
            table = None
            above = [text] if text.startswith(". ") else [*above[-200:], text]
    return tables


def _refuse_other_models(above: str) -> None:
    if title := _OTHER_MODELS.search(above):
        raise InputError(f"sqlgen cannot read this kind of model from Stata's output: {title[0]}.")
    if found := re.search(r"note: (.*predicts (?:success|failure) perfectly)", above):
        raise InputError(f"Stata notes that {found[1]}, and gives such rows no prediction. Fit the model without it.")


def _command(above: str) -> tuple[str | None, str | None]:
    """The command and its link, where the output shows them."""
    if found := re.search(r"Link function ?: .*\[(.+)\]", above):
        return "glm", page.link_named(found[1])
    for commands, (title, link) in _COMMANDS.items():
        if re.search(rf"(?m)^(?:Survey: )?(?:{title})|^\. (?:\w+ ?: ?)?(?:{commands}) ", above):
            return commands, link
    return None, None


def _family(table: Table) -> Family | None:
    alphas = [row.words[0] for row in table.sections[-1][:2] if row.label == "alpha" and row.words]
    if alphas and "Negative binomial" in table.above:
        alpha = page.value_of("alpha", alphas[0])
        return Family("negative-binomial", theta=1 / alpha if alpha else None)
    if found := re.search(r"Variance function ?: .*\[(.+)\]", table.above):
        return Family(_FAMILIES.get(found[1], found[1]))
    return Family("poisson") if "Poisson regression" in table.above else None


def _offset(row: Row, sample: Sample) -> str:
    exposure = re.fullmatch(r"ln\((.+)\)", row.label)
    name = name_text(_unabbreviated(exposure[1] if exposure else row.label, sample))
    return f"log({name})" if exposure else name


def _estimates(rows: Sequence[Row], table: Table, sample: Sample) -> Iterator[Estimate]:
    """A name with no numbers heads the levels below it, and one that is too long goes on in the next line."""
    is_ratio = bool(re.fullmatch(_RATIOS, table.heading))
    shows_indents = any(row.is_indented and row.words for row in rows)
    heading = started = ""
    for row in rows:
        label, started = started + row.label, ""
        if not row.words:
            heading, started = (heading, label) if label.endswith(("#", "c.")) else (label, "")
            continue
        if row.is_offset:
            continue
        is_term = re.match(r"_cons|\d*\w{,2}\.[A-Za-z_]", label) or sample.column(label)
        is_level = row.is_indented if shows_indents else not is_term
        heading = heading if is_level else ""
        name = f"{heading} {label}".strip()
        with located(f"line {row.line}"):
            parts = _levelled(heading, label, sample) if heading else parts_of(label, sample)
            if "(empty)" in row.words and len(parts) == 1:
                raise InputError(f"{name!r} is empty, and Stata gives its rows no prediction. Fit without that level.")
            if any(word in ("(base)", "(omitted)", "(empty)", "(dropped)") for word in row.words):
                # An exact 0 marks a factor's reference level, which a level that was omitted is not.
                is_exact = "(base)" in row.words or not heading
                yield page.estimate_of(name, "0e-30", parts, is_exact=is_exact)
            else:
                estimate = page.estimate_of(name, row.words[0], parts)
                yield logged(estimate) if is_ratio else estimate


def _levelled(heading: str, label: str, sample: Sample) -> list[Part]:
    """`grade#sex#c.age` with `2#female`, or with `2 1` before Stata 13."""
    pieces = [piece.strip() for piece in heading.split("#")]
    count = sum(not re.match(r"co?\.", piece) for piece in pieces)
    labels = [label] if count == 1 else label.split("#" if "#" in label else None)
    if len(labels) != count:
        raise InputError(f"{label!r} does not give a level for each factor of {heading!r}. Paste it as printed.")
    remaining = iter(labels)
    return [
        _part(piece, sample) if re.match(r"co?\.", piece) else _level(piece, next(remaining).strip(), sample)
        for piece in pieces
    ]


def parts_of(name: str, sample: Sample) -> list[Part]:
    """A name in Stata's notation, such as `2.grade#c.age`."""
    return [] if name.removeprefix("o.") == "_cons" else [_part(piece.strip(), sample) for piece in name.split("#")]


def _part(piece: str, sample: Sample) -> Part:
    if level := re.fullmatch(r"i?(\d+)(?:bn|b|o)*\.([\w~]+)", piece):
        return _level(level[2], level[1], sample)
    if (dummy := re.fullmatch(r"_I(\w+)_(\d+)", piece)) and not sample.column(piece):  # made by the xi prefix
        name = sample.column(dummy[1]) or _unabbreviated(dummy[1] + "~", sample)
        return _level(name, dummy[2], sample)
    if not (plain := re.fullmatch(r"(?:c|o|co|oc)?(?:(?<=[co])\.)?([\w~]+)", piece if "." in piece else f"c.{piece}")):
        raise InputError(
            f"{piece!r} is not a variable or a level. For a lag or a difference, make it a variable first."
        )
    return Column(_unabbreviated(plain[1], sample))


def _level(variable: str, label: str, sample: Sample) -> Part:
    name = _unabbreviated(variable, sample)
    if sample.kind(name) != "text":
        label = re.sub(r"^(\d+)\. .*", r"\1", label)  # numlabel puts the code before its label
    if page.is_value_label(sample, name, label):
        raise InputError(
            f"{label!r} is a value label of {name!r}, but the sample holds its codes. Print the table again with "
            "Stata's option nofvlabel, or give a sample that holds the labels."
        )
    if label.endswith("..") and label not in (labels := page.labels_of(sample, name)):
        label = page.in_full(label, re.escape(label[:-2]) + ".*", labels, "Print it with Stata's option fvwrap(5).")
    return name, label


def _unabbreviated(name: str, sample: Sample) -> str:
    if "~" not in name:
        return name
    remedy = f"Give a sample of the data with {option('data')}, or print the table after `set linesize 200`."
    return page.in_full(name, re.escape(name).replace(r"\~", ".+"), sample.columns, remedy)
