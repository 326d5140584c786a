"""Offsets that a fit does not name, or does not record at all."""

import logging
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import partial, reduce

from sqlgen.errors import located, option
from sqlgen.model import Expr, Input, Link, Mean, Model, call, input_names, name_text, parse_expression
from sqlgen.readers.core.contract import Blank, Imported, allow_for, ask
from sqlgen.readers.core.options import ImportOptions
from sqlgen.readers.core.sample import Sample
from sqlgen.readers.core.trial import run_trial

_EXPOSURE = re.compile(r"(?i)expos|offset|^expo$|(?:person|policy|car|risk)[\W_]?(?:years?|time)|at[\W_]?risk")


def total(offsets: Iterable[Expr | None]) -> Expr | None:
    present = [offset for offset in offsets if offset is not None]
    return reduce(partial(call, "+"), present) if present else None


def with_offset(model: Model, stated: str) -> Model:
    with located(option("offset")):
        offset = parse_expression(stated, model.inputs)
    inputs = {used: Input(used) for used in input_names(offset)} | dict(model.inputs)
    return replace(model, offset=total([model.offset, offset]), inputs=inputs)


def with_unrecorded_offset(imported: Imported, options: ImportOptions) -> Imported:
    """For a fit that may have had an offset, and keeps no trace of it. Its predict() has none unless given one."""
    model = imported.result
    assert isinstance(model, Model) and imported.oracle
    if options.offset is not None:
        run_trial(model, imported.oracle)
        return Imported(with_offset(model, options.offset))
    if not options.no_offset:
        _question(model, Sample(options))
    return imported


def _question(model: Model, sample: Sample) -> None:
    read = {sample.column(column) for column in model.column_types}
    spare = [name for name in sample.columns if name not in read and sample.kind(name) in ("number", "integer")]
    tries = [{"offset": form.format(name_text(name))} for name in spare for form in ("log({})", "{}")]
    if exposure := next(filter(_EXPOSURE.search, spare), None):
        ask(
            f"The fit does not record whether it had an offset, and the sample has a column {exposure!r}.",
            {
                "to give it, such as 'log(exposure)'": {"offset": Blank("EXPR")},
                "to score without one": {"offset": "none"},
            },
            tries,
        )
        return
    allow_for("The offset.", tries)
    if model.response == Mean(Link("log")) and model.family.name in ("poisson", "negative-binomial", "tweedie"):
        logging.getLogger("sqlgen").warning(
            "The fit does not record an offset, so the score is that of predict() with none: the rate for one unit of "
            "exposure. Give %s to add one, or %s.",
            option("offset", "log(exposure)"),
            option("offset", "none"),
        )
