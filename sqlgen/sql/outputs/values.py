"""A calculation in SQL: each value in turn, then the outputs by name. A lone model is a calculation of one value."""

from collections.abc import Sequence

from sqlgen.model import (
    Calculation,
    Choice,
    Const,
    Expr,
    Formula,
    Level,
    Link,
    Mean,
    Model,
    Outputs,
    Scored,
    Softmax,
    Value,
    short_label,
    text_of,
)
from sqlgen.model.dependents import stepped_values, uses_of
from sqlgen.sql.outputs.confidence import interval_parts
from sqlgen.sql.outputs.draws import draw_parts
from sqlgen.sql.outputs.explanations import explanation_parts
from sqlgen.sql.outputs.responses import Parts, is_moderate, response_parts
from sqlgen.sql.terms.arithmetic import HUGE, TINY, bounded, expression
from sqlgen.sql.terms.lookups import chosen, complete, keys_of
from sqlgen.sql.terms.readings import Reader
from sqlgen.sql.tree.nodes import Named, Node, Noted, call, case, compare, total, where_known
from sqlgen.sql.tree.scope import Scope

_MOST_CASES = 24


class Written:
    """Every needed value's parts, and the reader of its inputs."""

    def __init__(self, scope: Scope, calculation: Calculation, outputs: Outputs) -> None:
        self.scope, self.calculation = scope, calculation
        self.readers: dict[str, Reader] = {}
        self.parts: dict[str, Parts] = {}
        results: dict[str, dict[str, str]] = {}
        for result, output in calculation.results.items():
            results.setdefault(output.value, {})[result] = output.part
        stepped = stepped_values(calculation)
        for name, value in calculation.needed.items():
            scope.owner = "" if calculation.lone else name
            reader = self.readers[name] = Reader(scope, value.inputs, value.at if isinstance(value, Scored) else None)
            if isinstance(value, Scored):
                self.parts[name] = _model(reader, value.model, outputs.for_value(calculation, name))
            else:
                self.parts[name] = {"prediction": _computed(reader, name, value, as_shown=name in stepped)}
            scope.results |= {result: self.parts[name][part] for result, part in results.get(name, {}).items()}
        scope.owner = ""
        described = outputs.described(calculation) if outputs.reasons else None
        if described and (counts := self._counting()[described]) is not None:
            parts = self.parts[described]
            parts |= {name: where_known(counts, parts[name]) for name in outputs.reason_names}

    def _counting(self) -> dict[str, Node | None]:
        """By value: NULL in the rows for which a choice took another case, or None if it counts in every row."""
        counting: dict[str, Node | None] = {}
        for name, uses in reversed(uses_of(self.calculation).items()):
            ways = [self._through(later, keys, counting[later]) for later, keys in uses]
            known = [way for way in ways if way is not None]
            is_always = name in self.calculation.outputs or not ways or len(known) < len(ways)
            counting[name] = None if is_always else case([(compare(way, "IS NOT", "NULL"), "1") for way in known])
        return counting

    def _through(self, later: str, keys: Sequence[Level] | None, counts: Node | None) -> Node | None:
        choice = self.calculation.values[later]
        if keys is None or not isinstance(choice, Choice):
            return counts
        return chosen(self.readers[later], choice.by, dict.fromkeys(keys, counts or "1"))

    def main(self, name: str) -> Node:
        """The part that is NULL where the value is."""
        return self.parts[name].get("prediction") or self.parts[name]["predicted_class"]


def _model(reader: Reader, model: Model, outputs: Outputs) -> Parts:
    response = model.response
    if model.draws and isinstance(response, Mean):
        parts = draw_parts(reader, model, response, outputs)
    else:
        parts = response_parts(reader, model)
    link = None if isinstance(response, Softmax) else response.link
    if link != Link("identity") and not (is_moderate(model) and str(link) in ("log", "logit")):
        size = HUGE if link and not link.gives_probability else TINY
        reader.scope.extremes |= {
            value: size for part, value in parts.items() if part.startswith(("prediction", "prob"))
        }
    if reader.scope.owner and isinstance(main := parts.get("prediction") or parts["predicted_class"], Named):
        main.value = Noted(main.value, f"{reader.scope.owner}: {link or 'softmax'} link")
    if outputs.interval and model.covariance and isinstance(response, Mean):
        parts |= interval_parts(reader, model, model.covariance, response.link, outputs, parts["linear_predictor"])
    if outputs.explains:
        parts |= explanation_parts(reader, outputs.thinned(model), outputs, parts["linear_predictor"])
    return parts


def _computed(reader: Reader, name: str, value: Formula | Choice, *, as_shown: bool) -> Node:
    scope = reader.scope
    if isinstance(value, Formula):
        results, meaning = [_checked(reader, value.expression, value, as_shown)], text_of(value.expression)
        result = results[0]
    else:
        results, meaning = (
            [_checked(reader, case, value, as_shown) for case in value.branches],
            f"by {short_label(value.by)}",
        )
        result = _choice(reader, value, results)
    kind = value.type if isinstance(value, Choice) else "number"
    named = scope.step("prediction", Noted(result, f"{name}: {meaning}"), "computed", kind=kind)
    scope.extremes[named] = max((scope.extremes.get(each, 0) for each in results), default=0)
    return named


def _checked(reader: Reader, formula: Expr, value: Value, as_shown: bool) -> Node:
    result = bounded(reader.scope, expression(reader, formula, as_shown=as_shown))
    if not (checks := reader.checks([formula], value.factors)):
        return result
    checked = total([result, *checks])
    reader.scope.extremes[checked] = reader.scope.extremes.get(result, 0)
    return checked


def _choice(reader: Reader, choice: Choice, results: Sequence[Node]) -> Node:
    constants = {key: case.value for key, case in choice.cases.items() if isinstance(case, Const)}
    if choice.labels:
        labels = [float(label) if choice.type == "number" else label for label in choice.labels]
        result = chosen(reader, choice.by, dict(zip(choice.cases, reader.dialect.literals_of(labels), strict=True)))
    elif len(constants) == len(keys_of(reader, choice.by)):
        result = complete(reader, choice.by, constants)
    elif len(constants) == len(choice.cases) > _MOST_CASES:  # one lookup, in which a spare number stands for NULL
        spare = -1 - 2 * max(map(abs, constants.values()))
        result = call("NULLIF", [complete(reader, choice.by, constants, spare), reader.dialect.number(spare)])
    else:
        by_key = {key: result for keys, result in zip(choice.branches.values(), results, strict=True) for key in keys}
        result = chosen(reader, choice.by, by_key)
    checks = reader.checks([choice.by], choice.factors)
    return where_known(total(checks), result) if checks else result
