"""Scoring a frame, or a file in constant memory, with the reference scorer."""

import logging
import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pyarrow as pa

from sqlgen.errors import InputError, option
from sqlgen.files import StrPath, open_output, refuse_overwriting
from sqlgen.model import OutputOptions, Outputs, Spec
from sqlgen.reference import Evaluation, Rows, StandIns, evaluate, null_reasons, scores_of
from sqlgen.reference.rows import ARROW_TYPES
from sqlgen.tabular import Batch, find_columns, known_levels, prefetched, progress, read_batches, write_csv
from sqlgen.tabular.frames import Frame
from sqlgen.views import counted, printable

notes = logging.getLogger("sqlgen")


@dataclass
class RowCounts:
    """What became of the rows."""

    rows: int = 0
    null_rows: int = 0
    null_causes: Counter[str] = field(default_factory=Counter)
    stand_ins: StandIns = field(default_factory=StandIns, repr=False, compare=False)

    def add(self, evaluation: Evaluation) -> None:
        unscored = evaluation.lacks_output
        self.rows += evaluation.count * evaluation.outputs.rows_each(evaluation.calculation)
        self.null_rows += int(unscored.sum())
        self.stand_ins.add(evaluation)
        if unscored.any():
            self.null_causes.update(filter(None, null_reasons(evaluation, with_levels=False).tolist()))


def score(model: Spec, frame: Frame, **outputs: Unpack[OutputOptions]) -> Any:
    """Score a pandas, polars or Arrow table, or a mapping of arrays, without SQL.

    The result is of the same kind, with a column for each output; a pandas frame keeps its index.
    With `per_draw`, each row's draws follow one another.
    """
    if isinstance(frame, str | os.PathLike):
        raise InputError(f"{frame}: score() takes a frame. Use score_file() for a file.")
    chosen, stand_ins = Outputs(**outputs), StandIns()
    evaluation = evaluate(model, Rows(model.inputs, frame), chosen)
    stand_ins.add(evaluation)
    stand_ins.require_matches()
    for note in (*chosen.notes(model), *stand_ins):
        notes.info(note)
    return _like(frame, evaluation)


def _like(frame: Frame, evaluation: Evaluation) -> Any:
    if isinstance(frame, Mapping):
        return scores_of(evaluation)
    if isinstance(frame, pa.RecordBatch):
        return pa.record_batch(_arrow_columns(evaluation))
    import narwhals as nw

    given = nw.from_native(frame, eager_only=True)
    index = nw.maybe_get_index(given)
    if index is None:
        return nw.from_arrow(pa.table(_arrow_columns(evaluation)), backend=given.implementation).to_native()
    scores = nw.from_dict(scores_of(evaluation), backend=given.implementation).to_native()
    return scores.set_axis(index.repeat(evaluation.outputs.rows_each(evaluation.calculation)))


def _arrow_columns(evaluation: Evaluation) -> dict[str, pa.Array]:
    """Each has its output's type, even where every value is NULL."""
    outputs = evaluation.outputs.columns(evaluation.calculation)
    return {
        name: pa.array(values, ARROW_TYPES[outputs[name].type], from_pandas=True)
        for name, values in scores_of(evaluation).items()
    }


def score_file(
    model: Spec,
    data: StrPath,
    output: StrPath | None = None,
    *,
    keep: Sequence[str] | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    **outputs: Unpack[OutputOptions],
) -> RowCounts:
    """Write the columns of a CSV, Parquet or Excel file (or those in `keep`) and the model's outputs as CSV.

    `data` may be `-` for standard input. Without `output`, the result goes to standard output.
    `decimal` is "." or ",", for a file that does not show which it uses.
    """
    if output and Path(output).suffix.lower() in (".parquet", ".xlsx", ".gz"):
        raise InputError(f"{output}: scores are written as plain CSV. Give a name that ends in .csv.")
    refuse_overwriting(output, [data])
    counts, chosen = RowCounts(), Outputs(**outputs)
    on_screen = output in (None, "-") and sys.stdout.isatty()  # a bar would overwrite the rows

    def scored(batches: Iterable[Batch]) -> Iterator[pa.Table]:
        held: list[pa.Table] = []  # the latest waits, so that a small file that must stop prints nothing first
        for batch in batches:
            for table in _scored(model, chosen, batch, keep, counts):
                yield from held
                held = [table]
            show_progress(batch.done)
        counts.stand_ins.require_matches()
        yield from held

    batches = read_batches(data, model.column_types, levels=known_levels(model), decimal=decimal, sheet=sheet)
    with (
        closing(batches),
        open_output(output) as stream,
        progress("Scoring", hidden=on_screen) as show_progress,
        closing(prefetched(scored(batches))) as tables,
    ):
        write_csv(tables, stream)
    for note in (*chosen.notes(model), *counts.stand_ins):
        notes.info(note)
    _note(counts)
    return counts


def _scored(
    model: Spec, outputs: Outputs, batch: Batch, keep: Sequence[str] | None, counts: RowCounts
) -> Iterator[pa.Table]:
    source, each = _source_columns(batch, outputs.names(model), keep), outputs.rows_each(model)
    size = outputs.part_size(model, len(batch.raw))
    for start in range(0, max(1, len(batch.raw)), size):
        length = min(size, len(batch.raw) - start)  # Arrow does not clamp the slice of a table with no columns
        table = source.slice(start, length)
        evaluation = evaluate(model, Rows(model.inputs, batch.typed.slice(start, length)), outputs)
        counts.add(evaluation)
        if outputs.per_draw:
            table = table.take(np.arange(len(table)).repeat(each))
        for name, column in _arrow_columns(evaluation).items():
            table = table.append_column(name, column)
        yield table


def _source_columns(batch: Batch, outputs: Sequence[str], keep: Sequence[str] | None) -> pa.Table:
    table = batch.raw
    if keep is not None:
        table = table.select(list(find_columns(keep, table.column_names, f"{option('keep')}, {batch.source}").values()))
    taken = {name.strip().casefold(): name for name in table.column_names}
    for name in outputs:
        if name.casefold() in taken:
            raise InputError(
                f"{batch.source} already has a column {taken[name.casefold()]!r}. "
                f"Rename the outputs with {option('prefix')}, or leave that column out with {option('keep')}."
            )
    return table


def _note(counts: RowCounts) -> None:
    if not counts.null_rows:
        notes.info(f"Scored {counted(counts.rows, 'row')}; none is NULL.")
        return
    causes = "; ".join(f"{cause} ({count:,})" for cause, count in counts.null_causes.most_common(3))
    notes.warning(
        f"{counts.null_rows:,} of {counts.rows:,} rows scored NULL. {printable(causes)}. "
        f"{option('why_null', True)} gives each row's cause."
    )
