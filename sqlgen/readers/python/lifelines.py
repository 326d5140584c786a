"""lifelines' Cox models: the relative risk, or with `times` the risk of an event by each."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sqlgen.errors import InputError, option
from sqlgen.model import Categorical, Input, Link, Mean, Model, Outputs, Spec, type_of_levels
from sqlgen.readers.core.contract import Imported
from sqlgen.readers.core.features import Feature, combine
from sqlgen.readers.core.options import ImportOptions
from sqlgen.readers.core.readings import assemble
from sqlgen.readers.core.source import Source
from sqlgen.readers.formulas.calculations import calculation_of
from sqlgen.readers.formulas.survival import note_times, time_text
from sqlgen.readers.python.formulaic_design import FormulaicDesign
from sqlgen.readers.python.levels import plain_levels
from sqlgen.readers.sklearn.columns import Slot, Table, note_ranges, number
from sqlgen.readers.sklearn.trial import table_oracle


def read(source: Source, options: ImportOptions) -> Imported:
    fit, times = source.value, list(dict.fromkeys(options.times))
    _require_cox(fit, times)
    strata = np.atleast_1d(fit.strata).tolist() if times and fit.strata is not None else []
    table, relative = _relative_risk(fit, list(map(str, strata)), options)
    note_times(times, fit.baseline_cumulative_hazard_.index[-1])
    spec = _risks(fit, relative, times, strata, table) if times else relative

    def predict(frame: pd.DataFrame) -> Mapping[str, ArrayLike]:
        if not times:
            return {"prediction": fit.predict_partial_hazard(frame)}
        hazards = (fit.predict_cumulative_hazard(frame, [time])[frame.index].to_numpy()[0] for time in times)
        return dict(zip(Outputs().names(spec), (-np.expm1(-hazard) for hazard in hazards), strict=True))

    return Imported(spec, table_oracle("lifelines", spec, table, predict))


def _require_cox(fit: Any, times: Sequence[float]) -> None:
    kind = type(fit).__name__
    if kind not in ("CoxPHFitter", "CoxTimeVaryingFitter"):
        raise InputError(f"lifelines' {kind} is not supported. Fit a CoxPHFitter, or R's survreg.")
    if not hasattr(fit, "params_"):
        raise InputError(f"this {kind} is not fitted. Call its fit() first.")
    if getattr(fit, "baseline_estimation_method", "breslow") != "breslow":
        raise InputError(f"a {fit.baseline_estimation_method} baseline is not supported. Refit with the default.")
    if times and (kind != "CoxPHFitter" or not all(0 < time < math.inf for time in times)):
        raise InputError(f"{option('times')} takes numbers above 0, and a CoxPHFitter.")


def _relative_risk(fit: Any, strata: Sequence[str], options: ImportOptions) -> tuple[Table, Model]:
    design = fit.regressors.mappings["beta_"]
    names = list(map(str, design if isinstance(design, list) else sorted(design.required_variables)))
    table = Table(list(dict.fromkeys([*names, *strata])), True, options)
    slots: Sequence[Slot] = table.slots()[: len(names)]
    means, deviations = (moment.reindex(names) for moment in (fit._norm_mean, fit._norm_std))
    note_ranges(slots, means - 2 * deviations, means + 2 * deviations)
    if not isinstance(design, list):
        slots = FormulaicDesign(design, pd.DataFrame()).features(table)
    predictor = [(-float(fit.params_ @ fit._norm_mean.to_numpy()), Feature.of(1.0))]
    predictor += zip(fit.params_.tolist(), map(number, slots), strict=True)
    return table, assemble("model", [predictor], table, Mean(Link("log")))


def _risks(fit: Any, relative: Model, times: Sequence[float], strata: Sequence[str], table: Table) -> Spec:
    curves = fit.baseline_cumulative_hazard_
    indicators = _indicators(list(curves.columns), strata, table) if strata else []
    models, formulas = {"relative_risk": relative}, {}
    for time in times:
        hazards = [float(np.interp(time, curves.index, curve)) for _, curve in curves.items()]  # as lifelines does
        name = f"baseline_hazard_{time_text(time)}"
        if strata:
            models[name] = assemble(name, [list(zip(hazards, indicators, strict=True))], table, Mean(Link("identity")))
        formulas[f"risk_{time_text(time)}"] = f"1 - exp(-{'$' + name if strata else hazards[0]} * $relative_risk)"
    return calculation_of("model", models, formulas)


def _indicators(keys: Sequence[Any], strata: Sequence[str], table: Table) -> list[Feature]:
    """1 for the rows of each stratum."""
    columns = [
        plain_levels(own) for own in zip(*(key if isinstance(key, tuple) else (key,) for key in keys), strict=True)
    ]
    if math.prod(len(set(levels)) for levels in columns) > len(keys):
        raise InputError("some combinations of the strata have no rows. Make one column of them, and refit with that.")
    sources = (
        Input(name, type_of_levels(own), levels=tuple(dict.fromkeys(own)))
        for name, own in zip(strata, columns, strict=True)
    )
    axes = [Categorical(table.add(source)) for source in sources]
    cells = zip(*columns, strict=True)
    return [
        combine("*", [Feature.coded(axis, {level: 1.0}) for axis, level in zip(axes, cell, strict=True)])
        for cell in cells
    ]
