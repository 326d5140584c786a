"""The report as data, and as a page."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from itertools import groupby
from pathlib import PurePath

from sqlgen import __version__
from sqlgen.checking import Report
from sqlgen.errors import listing
from sqlgen.model import Calculation, Choice, Cumulative, Model, Outputs, Softmax, Spec, as_calculation
from sqlgen.model.coefficients import outcomes
from sqlgen.model.notation import text_of
from sqlgen.model.scales import scale_of
from sqlgen.model.uses import factors_by_input
from sqlgen.model.values import case_rows, read_inputs, summary
from sqlgen.review.auditing import Audit
from sqlgen.review.diffing import Diff
from sqlgen.review.reporting.charts import Charts
from sqlgen.review.reporting.inputs import InputSections, experience_columns
from sqlgen.review.reporting.profiles import Interaction, Profile
from sqlgen.review.reporting.worked_example import WorkedExample
from sqlgen.spec.description import policies, product_text, response_lines, title
from sqlgen.spec.meanings import output_meanings
from sqlgen.sql.templates import render
from sqlgen.tabular import progress
from sqlgen.views import Block, Chart, Code, Heading, Table, as_html, counted, figure, filled_table

#: Past this many, inputs have only their tables, since each chart takes a twentieth of a second.
_MOST_CHARTS = 60
_MOST_TERMS = 60
_LONGEST_PRINTED_SQL = 400  # lines


@dataclass(frozen=True, repr=False)
class ModelReport:
    """What the page shows. `html()` gives the page itself, which a notebook displays."""

    spec: Spec
    profiles: Mapping[str, Sequence[Profile | Interaction]]  # by model
    example: WorkedExample
    check: Report
    sql: str
    audit: Audit | None
    diff: Diff | None

    def __repr__(self) -> str:
        verdict = "passes" if self.check.passed else "FAILS"
        return f"<Report of {self.spec.name!r}, whose SQL {verdict} the check>"

    def html(self) -> str:
        charts, calculation = Charts(), as_calculation(self.spec)
        groups = {found.column: found.groups for found in self.audit.inputs.values()} if self.audit is not None else {}
        inputs = InputSections(charts, groups)
        blocks = [
            *_overview(calculation),
            *self._models(calculation, inputs),
            *_policies(calculation),
            *_example(self.example, calculation),
            *(_experience(self.audit, charts) if self.audit is not None else ()),
            *([Heading(f"Changes from {self.diff.old}"), *self.diff.blocks()] if self.diff else ()),
            Heading("The check"),
            "The SQL below was run on generated rows that reach every level and edge, and compared with an independent "
            "calculation.",
            Code(re.sub(r"\n  row .*", "", str(self.check)) if self.check.passed else str(self.check)),
        ]
        starts = [at for at, block in enumerate(blocks) if isinstance(block, Heading)]
        sections = [blocks[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True)]
        return render(
            "report.html.jinja",
            name=self.spec.name,
            version=__version__,
            passed=self.check.passed,
            dialect=self.check.dialect,
            sections=[(section[0], as_html(section)) for section in sections],
            sql=self.sql,
            is_sql_long=self.sql.count("\n") > _LONGEST_PRINTED_SQL,
            appendix=inputs.appendix,
        )

    def _repr_html_(self) -> str:
        """In a frame, so that the page's styles leave the notebook's alone."""
        return f'<iframe sandbox srcdoc="{escape(self.html())}" width="100%" height="700"></iframe>'

    def _models(self, calculation: Calculation, inputs: InputSections) -> Iterator[Block]:
        done, total = 0, sum(map(len, self.profiles.values()))
        with progress("Drawing") as show_progress:
            for name, profiles in self.profiles.items():
                model = calculation.models[name]
                yield Heading("What each input does" if calculation.lone else f"The model {name}")
                yield from () if calculation.lone else _described(model)
                for each in profiles:
                    yield from inputs.blocks(model, each, is_charted=done < _MOST_CHARTS)
                    done += 1
                    show_progress(done / min(total, _MOST_CHARTS))


def _overview(calculation: Calculation) -> Iterator[Block]:
    yield Heading("The model" if calculation.lone else "The calculation")
    if calculation.lone:
        yield from _described(calculation.lone)
    else:
        yield from calculation.description.splitlines()
        yield f"It reads {counted(len(calculation.inputs), 'column')}, and works out these values in turn."
        yield Table(["value", "is"], [[name, summary(value)] for name, value in calculation.needed.items()])
        for name, value in calculation.needed.items():
            if isinstance(value, Choice):
                yield Table([summary(value).removeprefix("chosen by "), name], case_rows(value))
    yield Table(["output", "meaning"], list(output_meanings(calculation, Outputs()).items()))


def _described(model: Model) -> Iterator[Block]:
    yield from model.description.splitlines()
    terms = sum(len(predictor.terms) for predictor in model.predictors)
    count = sum(len(predictor.parameters) for predictor in model.predictors)
    size = f"{counted(len(model.inputs), 'input')}, {counted(terms, 'term')} and {counted(count, 'coefficient')}"
    yield f"A generalised linear model ({title(model)}) with {size}. {_in_words(model)}"
    yield Code("\n".join([*response_lines(model), *_sums(model)]))


def _in_words(model: Model) -> str:
    response, scale = model.response, scale_of(model)
    if isinstance(response, Softmax):
        return "Each class has its own sum of terms, and the class with the largest is the likeliest."
    if isinstance(response, Cumulative):
        return f"A larger sum of terms makes the later of the classes {listing(response.classes)} more likely."
    start = figure(scale.shown(model.predictor.intercept or 0.0), 6)
    if scale.name == "relativity":
        return f"The prediction starts from a base rate of {start}, and each input multiplies it by a relativity."
    if scale.is_ratio:
        return f"The odds start from {start}, and each input multiplies them by an odds ratio."
    then = "" if response.link.name == "identity" else " The link turns that sum into the prediction."
    return f"The sum starts from {start}, and each input adds to it.{then}"


def _sums(model: Model) -> Iterator[str]:
    for outcome, predictor in zip(outcomes(model), model.predictors, strict=True):
        parts = [] if predictor.intercept is None else [figure(predictor.intercept, 8)]
        for term in predictor.terms[:_MOST_TERMS]:
            product = "" if term.axes else f"{figure(term.coefficients[()], 8)} × {product_text(term)}"
            parts.append(product or f"effect of {term.label}")
        parts += [f"{len(predictor.terms) - _MOST_TERMS:,} more terms"] * (len(predictor.terms) > _MOST_TERMS)
        parts += [] if model.offset is None else [text_of(model.offset)]
        first, *others = parts or ["0"]
        yield f"linear_predictor{outcome and f'[{outcome}]'} = {first}"
        yield from (f"    - {part[1:]}" if part.startswith("-") else f"    + {part}" for part in others)


def _policies(calculation: Calculation) -> Iterator[Block]:
    rows: dict[tuple[str, ...], list[str]] = {}
    for name, value in calculation.needed.items():
        reading = factors_by_input(value.factors)
        for source in (source for source in read_inputs(value) if source.column not in calculation.results):
            row = (source.column, source.type, *policies(source, reading[source.name]).values())
            rows.setdefault(row, []).append(name)
    yield Heading("NULLs and new levels")
    yield "Only these rules give a score to a NULL or to a level that the model does not list."
    titles = ("column", "type", "if NULL", "if a new level", "valid range")
    columns = {title: [row[place] for row in rows] for place, title in enumerate(titles)}
    yield filled_table(columns | {"in": [] if calculation.lone else [", ".join(names) for names in rows.values()]})


def _example(example: WorkedExample, calculation: Calculation) -> Iterator[Block]:
    yield Heading("A worked example")
    yield "; ".join(f"{name} = {value}" for name, value in example.inputs.items())
    models = calculation.models
    for model, group in groupby(example.steps, lambda step: step.value if step.value in models else ""):
        steps = list(group)
        yield filled_table(
            {
                "step" if calculation.lone or not model else model: [step.name for step in steps],
                "from": [step.reading for step in steps],
                "adds": [figure(step.amount, 8) for step in steps],
                "gives": [step.result for step in steps],
            }
        )


def _experience(audit: Audit, charts: Charts) -> Iterator[Block]:
    overall = audit.overall
    yield Heading("Actual against expected" if overall.actual is not None else "The data")
    outcome = f"{audit.unscored:,} could not be scored" if audit.unscored else "all were scored"
    weighted = f", weighted by {audit.weight}" if audit.weight else ""
    yield f"{counted(audit.rows, 'row')} from {PurePath(audit.source).name}{weighted}; {outcome}."
    if audit.causes:
        yield Table(["cause", "rows"], [[cause, f"{count:,}"] for cause, count in audit.causes.items()])
    groups = [*audit.scores, overall]
    yield filled_table(
        {
            audit.output: [g.label for g in groups],
            "exposure": [figure(g.weight) for g in groups],
            **experience_columns(groups),
        }
    )
    if tenths := [group for group in audit.scores if group.actual is not None and group.expected is not None]:
        yield Heading("Calibration", 3)
        yield Chart(charts.calibration(tenths), "Each tenth of the scores. A calibrated model lies on the dashed line.")
        yield Heading("Lift", 3)
        yield Chart(charts.lift(tenths, overall), "The steeper the bars, the better the score separates the outcomes.")
