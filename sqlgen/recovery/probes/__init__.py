"""Rows to send through a black box."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from sqlgen.files import StrPath
from sqlgen.recovery.probes.descriptions import PROBE_ID
from sqlgen.recovery.probes.space import Space
from sqlgen.synthetic.samples import random_generator
from sqlgen.tabular.frames import Frame


def probe(
    like: Frame | StrPath | None = None,
    *,
    inputs: Mapping[str, Any] | None = None,
    rows: int | None = None,
    correlated: bool = False,
    exclude: Collection[str] = (),
    seed: int = 0,
) -> pa.Table:
    """Rows to score with a black box and hand to `recover`, numbered in a first column `probe_id`.

    The columns are those of the sample `like`, less `exclude`, and of `inputs`, which maps a name to a list of
    levels or to a (low, high) tuple. They vary independently unless `correlated` asks for the sample's copula.
    """
    space = Space.of(like, inputs, exclude, correlated)
    count = space.usual_rows if rows is None else rows
    space.require_room(count, "rows")
    rng = random_generator(seed)
    return numbered(space.completed(space.draw(count, rng), rng))


def numbered(table: pa.Table) -> pa.Table:
    return table.add_column(0, PROBE_ID, pa.array(np.arange(1, len(table) + 1)))
