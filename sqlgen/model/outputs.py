"""Which columns scoring returns. The scorer, the SQL and the check all take their names from here."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Literal, TypedDict, get_args

from sqlgen.errors import InputError, did_you_mean, listing, option
from sqlgen.model.calculation import Calculation, Output, Spec, as_calculation, model_named
from sqlgen.model.directions import opposed_output
from sqlgen.model.glm import Model
from sqlgen.model.levels import ColumnType, Level, level_text, type_of_levels
from sqlgen.model.parts import contribution_names, parts_of
from sqlgen.model.responses import Mean, Softmax

Interval = Literal["confidence", "prediction"]
Adverse = Literal["up", "down"]

DEFAULT_LEVEL = 0.95
#: The one output that belongs to no single value.
NULL_REASON = Output("", "null_reason", "text")
_MOST_DRAWN_ROWS = 2**17
_MOST_ADVERSE_REASONS = 100
_LONGEST_NAME = 63  # in Postgres, the strictest dialect


class OutputOptions(TypedDict, total=False):
    """The keywords that choose and name the outputs, in every function that scores.

    - `prefix` goes before each output's name.
    - `interval`, "confidence" or "prediction", adds bounds. `level` is their coverage, or that of a posterior interval.
    - `per_draw` gives a row for each posterior draw, and `thin` uses only every nth.
    - `contributions` adds what each term adds, and `reasons` names that many of the largest.
    - `adverse`, "up" or "down", makes the reasons the inputs that push the prediction that way.
    - `baseline`, a mapping or a Series, is the row from which those are measured.
    - `why_null` adds `null_reason`.
    - `model_name` is the model of a calculation that intervals, contributions and reasons describe.
    """

    prefix: str
    level: float | None
    interval: Interval | None
    per_draw: bool
    thin: int | None
    contributions: bool
    reasons: int | None
    adverse: Adverse | None
    baseline: Mapping[str, Level] | None
    why_null: bool
    model_name: str | None


@dataclass(frozen=True)
class Outputs:
    """The options that choose and name the outputs. Public functions take its fields as keywords."""

    prefix: str = ""
    level: float | None = None  # of an interval, from draws or from the covariance
    interval: Interval | None = None
    per_draw: bool = False  # a row for each source row and draw, in place of the summary
    thin: int | None = None  # use the first draw and every `thin`th after it
    contributions: bool = False
    reasons: int | None = None
    adverse: Adverse | None = None  # reasons are then the inputs that push the prediction this way
    baseline: Mapping[str, Level] | None = None  # by input: the row that contributions and reasons start from
    why_null: bool = False
    model_name: str | None = None  # in a calculation, the model that intervals, contributions and reasons describe

    def __post_init__(self) -> None:
        if not re.fullmatch(r"([A-Za-z_][A-Za-z0-9_]*)?", self.prefix):
            raise InputError(f"{option('prefix', self.prefix)}: use letters, digits and underscores, as in churn_.")
        if self.level is not None and not (isinstance(self.level, Real) and 0 < self.level < 1):
            raise InputError(f"{option('level', self.level)} must be between 0 and 1, as in 0.9 for a 90% interval.")
        for keyword, choices in (("interval", get_args(Interval)), ("adverse", get_args(Adverse))):
            if (choice := getattr(self, keyword)) not in (None, *choices):
                raise InputError(f"{option(keyword, choice)} must be {' or '.join(choices)}.")
        for keyword, count in (("thin", self.thin), ("reasons", self.reasons)):
            if count is not None and not (isinstance(count, Integral) and count >= 1):
                raise InputError(f"{option(keyword, count)} must be a whole number, 1 or more.")
        self._check_pairs()

    def _check_pairs(self) -> None:
        explanations = f"{option('contributions')} and {option('reasons')}"
        if self.baseline is not None and (not hasattr(self.baseline, "items") or hasattr(self.baseline, "columns")):
            raise InputError(f"{option('baseline')} takes a mapping or a Series of input names to values.")
        if self.baseline is not None and len(self.baseline) and not self.explains:
            raise InputError(f"{option('baseline')} is where {explanations} start from. Add one of them.")
        if self.adverse and not self.reasons:
            raise InputError(f"{option('adverse')} chooses among the reasons. Add {option('reasons', 4)}.")
        if self.per_draw and (self.explains or self.level or self.why_null):
            raise InputError(
                f"{option('per_draw')} gives no summary, so {option('level')}, {option('why_null')}, {explanations} "
                "do not apply. Use one or other."
            )

    @property
    def explains(self) -> bool:
        return bool(self.contributions or self.reasons)

    @property
    def coverage(self) -> float:
        return float(self.level or DEFAULT_LEVEL)

    def columns(self, spec: Spec) -> dict[str, Output]:
        """The output columns by name, in order. Options that `spec` cannot serve are refused."""
        calculation = as_calculation(spec)
        columns = [(name, calculation.results[name]) for name in calculation.outputs]
        if described := self.described(calculation):
            model = calculation.models[described]
            usual = {} if calculation.lone else _usual_parts(model)
            parts = [Output(described, part, kind) for part, kind in self.parts(model).items() if part not in usual]
            columns += [(part.part if calculation.lone else _extra_name(part), part) for part in parts]
        if self.why_null:
            columns.append((NULL_REASON.part, NULL_REASON))
        taken = {name.casefold() for name, _ in columns[len(calculation.outputs) :]}
        if clashes := [name for name in calculation.outputs if name.casefold() in taken]:
            raise InputError(f"values.{clashes[0]}: the options add an output of that name too. Rename the value.")
        return {self.prefix + name: output for name, output in columns}

    def names(self, spec: Spec) -> list[str]:
        return list(self.columns(spec))

    def main_name(self, spec: Spec) -> str:
        """The output that is meant when none is named: the prediction, or else the class, or else the last."""
        calculation = as_calculation(spec)
        names = calculation.outputs or self.parts(calculation.models[calculation.name])
        usual = (name for name in ("prediction", "predicted_class") if name in names)
        return self.prefix + (next(usual, None) or list(names)[-1])

    def described(self, calculation: Calculation) -> str | None:
        """The value to which the options about one model apply, if there are any."""
        if calculation.lone:
            return model_named(calculation, self.model_name)
        if self.per_draw:
            raise InputError(f"{option('per_draw')} is for a lone model, and this is a calculation. Score its spec.")
        flag = option("model_name")
        if not (self.explains or self.interval or self.level or self.thin):
            if self.model_name:
                raise InputError(
                    f"{flag} names the model that intervals, contributions or reasons describe. Ask for one of those; "
                    "to return a model's own prediction, list it under `outputs`."
                )
            return None
        name = model_named(calculation, self.model_name)
        if name not in calculation.needed:
            raise InputError(f"{flag}: no output depends on {name!r}.{did_you_mean(name, calculation.needed)}")
        if self.adverse and not self.model_name and (opposed := opposed_output(calculation, name)):
            raise InputError(
                f"{option('adverse', self.adverse)} could mean {name} or {opposed}, which may fall as it rises. "
                f"Add {option('model_name', name)}, and give the way that is adverse for {name}."
            )
        return name

    def for_value(self, calculation: Calculation, name: str) -> "Outputs":
        """The options with which one of a calculation's models is scored."""
        return self if name == self.described(calculation) else Outputs()

    def parts(self, model: Model) -> dict[str, ColumnType]:
        """What one model gives under these options, in order."""
        self._check_draws(model)
        self._check_interval(model)
        self._check_explanations(model)
        numbers = ["standard_error"] if self.interval else []
        if self.interval or (model.draws and not self.per_draw):
            numbers += ["prediction_lower", "prediction_upper"]
        if self.contributions:
            numbers += ["baseline", *self.contribution_names(model)]
        parts: dict[str, ColumnType] = {"draw": "integer"} if self.per_draw else {}
        parts |= _usual_parts(model) | dict.fromkeys(numbers, "number")
        return parts | dict.fromkeys(self.reason_names, "text")

    def contribution_names(self, model: Model) -> list[str]:
        return contribution_names(model, _LONGEST_NAME - len(self.prefix))

    @property
    def reason_names(self) -> list[str]:
        return [f"reason_{rank}" for rank in range(1, (self.reasons or 0) + 1)]

    def draw_numbers(self, model: Model) -> range:
        """The draws that are used, counting from 1."""
        return range(1, len(next(iter(model.draws.values()), ())) + 1, self.thin or 1)

    def rows_each(self, spec: Spec) -> int:
        """How many rows one source row becomes."""
        model = as_calculation(spec).lone if self.per_draw else None
        return len(self.draw_numbers(model)) if model else 1

    def part_size(self, spec: Spec, count: int) -> int:
        """How many of `count` source rows to score at once, so that a row for each draw stays in flat memory."""
        return max(1, _MOST_DRAWN_ROWS // self.rows_each(spec) if self.per_draw else count)

    def thinned(self, model: Model) -> Model:
        """The model with only the draws that are used, and their means as its coefficients."""
        if not self.thin:
            return model
        draws = {name: values[:: self.thin] for name, values in model.draws.items()}
        count = len(self.draw_numbers(model))
        means = (math.fsum(draws.get(name, ())) / count for name in model.predictor.parameter_names)
        return replace(model, draws=draws, predictors=(model.predictor.with_parameters(means),))

    def notes(self, spec: Spec) -> list[str]:
        """What a reader of the outputs must know, and cannot tell from their names."""
        calculation = as_calculation(spec)
        if not (described := self.described(calculation)):
            return []
        model, percent = calculation.models[described], f"{100 * self.coverage:.10g}%"
        notes = [] if calculation.lone else [f"The added outputs describe the model {described}."]
        if model.draws:
            used = f"{len(self.draw_numbers(model)):,} draws" + (f" (1 in {self.thin})" if self.thin else "")
            summary = f"The prediction is the posterior mean over {used}, with a central {percent} interval."
            notes.append(f"Each row is scored once for each of {used}." if self.per_draw else summary)
        if self.interval:
            notes.append(
                f"The bounds are a {percent} {self.interval} interval. "
                "The standard error is that of the linear predictor."
            )
        stated = "" if self.baseline is None else ", ".join(f"{name}={value}" for name, value in self.baseline.items())
        if self.adverse:
            origin = f"the baseline {stated}, or else " if stated else ""
            notes.append(
                f"Reasons are the inputs that push the prediction furthest {self.adverse}, each measured from "
                f"{origin}its most favourable value."
            )
        if self.contributions or (self.reasons and not self.adverse):
            zero = "from 0: numbers at 0, and the level whose coefficient is 0"
            example = option("baseline", {"INPUT": "VALUE"})
            notes.append(
                f"Terms are measured from the baseline {stated}; any that read other inputs, {zero}."
                if stated
                else f"Terms are measured {zero}. To measure from a typical row, give {example}."
            )
        if self.explains and model.draws:
            notes.append("Contributions and reasons use the posterior mean of each coefficient.")
        return notes

    def _check_draws(self, model: Model) -> None:
        if not model.draws and (self.per_draw or self.thin):
            asked = option("per_draw" if self.per_draw else "thin")
            raise InputError(
                f"{asked} needs posterior draws, and the model has none. Import them with {option('draws', True)}."
            )
        if self.thin and len(self.draw_numbers(model)) < 2:
            raise InputError(f"{option('thin', self.thin)} leaves only the first draw. Use a smaller step.")
        if self.level and not (model.draws or self.interval):
            raise InputError(
                f"{option('level')} is the level of an interval. "
                f"Add {option('interval', 'confidence')}, or leave it out."
            )

    def _check_interval(self, model: Model) -> None:
        if not self.interval:
            return
        if model.draws:
            raise InputError(
                f"{option('interval')}: a model with draws already gives its posterior interval. Leave it out."
            )
        if not model.covariance or not isinstance(model.response, Mean):
            raise InputError(
                f"{option('interval')} needs the covariance of the coefficients, and the spec has none. "
                "Import the fitted model itself, from R or statsmodels."
            )
        family, link = model.family, model.response.link
        if self.interval == "prediction" and (family.name, link.name) != ("gaussian", "identity"):
            raise InputError(
                f"{option('interval', 'prediction')} is for linear models, and this one is {family.name} "
                f"with the {link} link. Use {option('interval', 'confidence')}."
            )
        if self.interval == "prediction" and family.dispersion is None:
            raise InputError(
                f"{option('interval', 'prediction')} needs the residual variance. Give it as `dispersion` in the spec."
            )

    def _check_explanations(self, model: Model) -> None:
        if not self.explains:
            return
        if isinstance(model.response, Softmax):
            raise InputError(
                f"{option('contributions')} and {option('reasons')} split one linear predictor, "
                "and a softmax has one for each class. Leave them out."
            )
        asked = option("reasons", self.reasons)
        if self.adverse and (self.reasons or 0) > _MOST_ADVERSE_REASONS:
            raise InputError(f"{asked} is more than the limit of {_MOST_ADVERSE_REASONS}. Use fewer.")
        if not self.adverse and (self.reasons or 0) > len(parts := parts_of(model)):
            raise InputError(f"{asked}: the model has only {len(parts)}: {listing(parts)}. Use fewer.")


def _usual_parts(model: Model) -> dict[str, ColumnType]:
    response = model.response
    label = {"predicted_class": type_of_levels(response.classes)}
    if not isinstance(response, Mean):
        return {**{f"probability_{level_text(name)}": "number" for name in response.classes}, **label}
    return {"linear_predictor": "number", "prediction": "number", **({} if response.threshold is None else label)}


def _extra_name(output: Output) -> str:
    """In a calculation, an interval takes the name of its model."""
    if output.part in ("standard_error", "prediction_lower", "prediction_upper"):
        return f"{output.value}_{output.part.removeprefix('prediction_')}"
    return output.part
