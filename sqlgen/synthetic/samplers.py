"""Where the inputs of synthetic rows come from: the spec's own levels and ranges, or a sample."""

import logging
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sqlgen.errors import option
from sqlgen.files import StrPath
from sqlgen.model import Input, Spec
from sqlgen.reference.spans import Span, spans_of
from sqlgen.synthetic.samples import input_sample
from sqlgen.tabular.frames import Frame

notes = logging.getLogger("sqlgen")

Sampler = Callable[[int, np.random.Generator], pa.Table]

#: Of the rows, for each special code or missing bin; and for all of an input's together.
_EXTRA_SHARE, _MOST_EXTRAS = 0.02, 0.2
_MOST_NAMED = 5


def sampler_for(spec: Spec, like: Frame | StrPath | None) -> Sampler:
    spans = spans_of(spec)
    if like is None or not spans:
        _report_invented(spans)
        return partial(_from_spans, spans)
    from sqlgen.synthetic.copula import Copula  # it needs scipy

    sample = input_sample(spec, like)
    days = pa.schema([(f.name, pa.int32() if f.type == pa.date32() else f.type) for f in sample.schema])
    categorical = frozenset(source.column for source in spec.inputs.values() if source.levels)
    copula = Copula.fit(sample.cast(days), categorical, {name: span.specials for name, span in spans.items()})
    return lambda count, rng: copula.draw(count, rng).cast(sample.schema)


def _from_spans(spans: Mapping[str, Span], count: int, rng: np.random.Generator) -> pa.Table:
    columns = {}
    for name, span in spans.items():
        columns[name] = span.quantiles(rng.random(count))
        if span.extras:
            extras = span.column(np.array(span.extras, dtype=float)).take(rng.integers(len(span.extras), size=count))
            share = min(_EXTRA_SHARE * len(span.extras), _MOST_EXTRAS)
            columns[name] = pc.if_else(rng.random(count) < share, extras, columns[name])
    return pa.table(columns) if columns else pa.table({"row": pa.nulls(count)}).select([])


def _report_invented(spans: Mapping[str, Span]) -> None:
    def listed(names: list[str]) -> str:
        texts = [f"{name} {_range_text(name, spans[name])}" for name in names[:_MOST_NAMED]]
        more = len(names) - len(texts)
        return ", ".join(texts) + (f" and {more:,} more" if more else "")

    remedy = f"Give each a `range` under `inputs`, or a sample with {option('like')}."
    if banded := [name for name, span in spans.items() if not span.is_declared and span.breaks]:
        notes.info(f"These ranges are guessed from band edges, knots and thresholds: {listed(banded)}. {remedy}")
    if invented := [name for name, span in spans.items() if not span.is_declared and not span.breaks]:
        notes.warning(f"These ranges are invented, and may be nothing like real values: {listed(invented)}. {remedy}")


def _range_text(name: str, span: Span) -> str:
    low, high = (round(end) if span.is_whole else float(f"{end:.3g}") for end in (span.low, span.high))
    return Input(name, span.type).span_text((low, high))
