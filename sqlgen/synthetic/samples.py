"""What makers of rows share: a sample of a model's inputs, a seed, and adding the outputs to the rows."""

import logging
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from sqlgen.errors import InputError, option
from sqlgen.files import StrPath
from sqlgen.model import Spec
from sqlgen.reference import Rows, is_scored
from sqlgen.tabular import known_levels, read_batches
from sqlgen.tabular.frames import Frame

notes = logging.getLogger("sqlgen")


def read_sample(model: Spec, path: StrPath, decimal: str | None = None, sheet: str | None = None) -> pa.Table:
    batches = read_batches(path, model.column_types, levels=known_levels(model), decimal=decimal, sheet=sheet)
    return pa.concat_tables(batch.typed for batch in batches)


def input_sample(model: Spec, like: Frame | StrPath) -> pa.Table:
    """The model's columns, in its types, on the rows of a frame or file that it can score."""
    rows = Rows(model.inputs, read_sample(model, like) if isinstance(like, str | os.PathLike) else like)
    scored = is_scored(model, rows)
    sample = pa.table({source.column: rows.column(name) for name, source in model.inputs.items()}).filter(scored)
    if not len(sample):
        raise InputError(f"{option('like')}: no row of this sample gets a score. `sqlgen audit` tells why.")
    if empty := [name for name in sample.column_names if sample[name].null_count == len(sample)]:
        raise InputError(f"{option('like')}: column {empty[0]!r} has no values. Give a sample that has some.")
    if not scored.all():
        notes.info(f"Left out {rows.count - len(sample):,} of the sample's {rows.count:,} rows, which score NULL.")
    return sample


def with_columns(rows: pa.Table, columns: Mapping[str, Any]) -> pa.Table:
    taken = {name.casefold() for name in rows.column_names}
    for name, values in columns.items():
        if len(values) != len(rows):
            raise InputError(f"{option('per_draw', True)} gives several rows for each. Make the rows, then score them.")
        if name.casefold() in taken:
            raise InputError(
                f"two columns would be called {name!r}. "
                f"Rename the outputs with {option('prefix')}, or synth's outcome with {option('outcome')}."
            )
        taken.add(name.casefold())
    added = {name: pa.array(values, from_pandas=True) for name, values in columns.items()}
    return pa.table(dict(zip(rows.column_names, rows.columns, strict=True)) | added)


def random_generator(seed: int) -> np.random.Generator:
    if seed < 0:
        raise InputError(f"{option('seed', seed)}: give a whole number, 0 or more.")
    return np.random.default_rng(seed)
