"""Realistic rows, with predictions and simulated outcomes."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from typing import Unpack

import numpy as np
import pyarrow as pa

from sqlgen.errors import InputError, listing, option
from sqlgen.files import StrPath
from sqlgen.model import Calculation, Family, Mean, OutputOptions, Outputs, Spec, as_calculation
from sqlgen.model.calculation import model_named
from sqlgen.reference import Evaluation, Rows, evaluate, scores_of
from sqlgen.reference.predictions import probability_names
from sqlgen.reference.rows import Mask
from sqlgen.synthetic.distributions import completed, draw_classes, draw_outcomes, is_possible_mean
from sqlgen.synthetic.samplers import sampler_for
from sqlgen.synthetic.samples import random_generator, with_columns
from sqlgen.tabular.frames import Frame

notes = logging.getLogger("sqlgen")

_BATCH_CELLS = 2**19
_FEWEST_DRAWN = 1_000
_LEAST_USABLE_SHARE = 0.005


def synth(
    model: Spec,
    rows: int = 1000,
    *,
    like: Frame | StrPath | None = None,
    seed: int = 0,
    outcome: str = "y",
    **outputs: Unpack[OutputOptions],
) -> pa.Table:
    """Made-up rows of the inputs, with the outputs and an outcome drawn from the model's family.

    The inputs follow the spec's levels and ranges, or the distributions and correlations of the sample `like`.
    The same `seed` gives the same rows. `outcome` names the simulated column. A calculation with several models
    has an outcome only if `model_name` says whose. `sqlgen.synthetic.synth_batches` yields the same rows in constant
    memory.
    """
    return pa.concat_tables(synth_batches(model, rows, like=like, seed=seed, outcome=outcome, **outputs))


def synth_batches(
    model: Spec,
    rows: int = 1000,
    *,
    like: Frame | StrPath | None = None,
    seed: int = 0,
    outcome: str = "y",
    **outputs: Unpack[OutputOptions],
) -> Iterator[pa.Table]:
    """The rows of `synth`, a batch at a time."""
    if rows < 1:
        raise InputError(f"{option('rows', rows)}: ask for 1 or more.")
    calculation, rng, chosen = as_calculation(model), random_generator(seed), Outputs(**outputs)
    simulated = _simulated_model(calculation, chosen.model_name)
    family = completed(calculation.models[simulated].family) if simulated is not None else None
    if not (chosen.explains or chosen.interval or chosen.level or chosen.thin):
        chosen = replace(chosen, model_name=None)  # it only named the outcome's model
    sampler = sampler_for(model, like)
    width = len(model.inputs) + len(calculation.values) + len(chosen.names(model))
    drawn = usable = 0
    while usable < rows:
        count = max(min(rows - usable, _BATCH_CELLS // width), _FEWEST_DRAWN)
        inputs = sampler(count, rng)
        evaluation = evaluate(model, Rows(model.inputs, inputs), chosen)
        batch = with_columns(inputs, scores_of(evaluation))
        scored = ~evaluation.lacks_output
        if simulated is not None and family:
            scored, outcomes = _outcomes(evaluation, simulated, family, scored, rng)
            batch = with_columns(batch.filter(scored), {outcome: outcomes})
        else:
            batch = batch.filter(scored)
        if len(batch):
            yield batch[: rows - usable]
        drawn, usable = drawn + count, usable + len(batch)
        if usable < drawn * _LEAST_USABLE_SHARE and drawn >= 10 * _FEWEST_DRAWN:
            wanted = f"a prediction that a {family.name} outcome can have as its mean" if family else "a score"
            raise InputError(
                f"of {drawn:,} rows drawn, {usable} have {wanted}. Give each numeric input a `range` on which the "
                f"model is defined, or a sample with {option('like')}."
            )
    if usable < drawn:
        notes.info(f"Drew {1 - usable / drawn:.2%} of the rows again: their prediction was NULL or an impossible mean.")


def _simulated_model(calculation: Calculation, wanted: str | None) -> str | None:
    names = [name for name in calculation.models if name in calculation.needed]
    if wanted is not None:
        if model_named(calculation, wanted) not in names:
            raise InputError(f"no output depends on {wanted!r}. List it under `outputs` to simulate its outcome.")
        return wanted
    if len(names) > 1:
        example = option("model_name", names[0])
        notes.info(f"No outcome is simulated. For that of one of {listing(names)}, add {example}.")
    return names[0] if len(names) == 1 else None


def _outcomes(
    evaluation: Evaluation, name: str, family: Family, scored: Mask, rng: np.random.Generator
) -> tuple[Mask, pa.Array]:
    """Those of the scored rows for which the model has an outcome, and one drawn for each."""
    response, parts = evaluation.calculation.models[name].response, evaluation.parts[name]
    if not isinstance(response, Mean):
        chances = np.array([parts[part] for part in probability_names(response)])
        usable = scored & np.isfinite(chances[0])
        return usable, pa.array(response.classes).take(draw_classes(chances[:, usable], rng))
    usable = scored & is_possible_mean(family, parts["prediction"])
    drawn = draw_outcomes(family, parts["prediction"][usable], rng)
    is_label = response.classes and family.name in ("binomial", "multinomial")
    return usable, pa.array(response.classes).take(drawn) if is_label else pa.array(drawn)
