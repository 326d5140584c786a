"""Each kind of model that is read, and MiningModel, which chains, selects or averages others."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple
from xml.etree.ElementTree import Element

from sqlgen.errors import InputError, located
from sqlgen.readers.core.symbolic import operations as ops
from sqlgen.readers.core.symbolic.nodes import NULL, ONE, ZERO, Node, Switch, pieces
from sqlgen.readers.pmml.document import children, choice, number, refuse, required_choice
from sqlgen.readers.pmml.equations import Outcome
from sqlgen.readers.pmml.general import read_general
from sqlgen.readers.pmml.regression import read_regression
from sqlgen.readers.pmml.results import Result, define_outputs, rescaled, result_of
from sqlgen.readers.pmml.scope import PREDICATES, Scope
from sqlgen.readers.pmml.scorecard import read_scorecard

_METHODS = ("modelChain", "selectFirst", "sum", "weightedSum", "average", "weightedAverage")


class _Segment(NamedTuple):
    applies: Node
    weight: float
    result: Result


def read_model(model: Element, scope: Scope, outcome: Outcome) -> Result:
    match model.tag:
        case "RegressionModel":
            result = read_regression(model, scope, outcome)
        case "GeneralRegressionModel":
            result = result_of(read_general(model, scope, outcome), scope, outcome)
        case "Scorecard":
            result = read_scorecard(model, scope)
        case "MiningModel":
            result = _guarded(_read_segments(model, scope), scope.guards)
        case other:
            refuse(
                f"<{other}>",
                "sqlgen reads regressions, scorecards, and a MiningModel of those. For trees and networks, "
                "use orbital (Python) or tidypredict (R).",
            )
    return rescaled(result, outcome.rules)


def _read_segments(model: Element, scope: Scope) -> Result:
    segmentation = model.find("Segmentation")
    if segmentation is None or segmentation.find("Segment") is None:
        raise InputError("the <MiningModel> has no segments. Export the model again.")
    segments = [_segment(each, number_, scope) for number_, each in enumerate(segmentation.iterfind("Segment"), 1)]
    method = required_choice(segmentation, "multipleModelMethod", _METHODS)
    choice(segmentation, "missingPredictionTreatment", ("continue", "returnMissing"))
    if model.find("Targets/Target/TargetValue[@defaultValue]") is not None:
        refuse("a MiningModel's defaultValue", "Remove it, and a row that no segment scores will get NULL.")
    if method in ("modelChain", "selectFirst"):
        ordered = segments[::-1] if method == "modelChain" else segments
        ordered = ordered[: next((at for at, each in enumerate(ordered, 1) if each.applies is ONE), None)]
        if len(ordered) == 1 and ordered[0].applies is ONE:
            return ordered[0].result
        return _combined(
            ordered, lambda nodes: ops.first_of(zip((s.applies for s in ordered), nodes, strict=True), NULL)
        )
    weights = [
        ops.choose(s.applies, ops.constant(s.weight if "weighted" in method else 1), ZERO, ZERO) for s in segments
    ]

    def summed(nodes: list[Node]) -> Node:
        parts = zip(segments, weights, nodes, strict=True)
        total = ops.apply("+", *(ops.choose(s.applies, ops.apply("*", w, node), ZERO, ZERO) for s, w, node in parts))
        total = ops.choose(ops.any_of([s.applies for s in segments]), total, NULL, NULL)
        return ops.apply("/", total, ops.apply("+", *weights)) if method.endswith("verage") else total

    return _combined(segments, summed)


def _segment(segment: Element, position: int, outer: Scope) -> _Segment:
    name = segment.get("id", str(position))
    with located(f"segment {name}"):
        models = [child for child in children(segment) if child.tag not in PREDICATES]
        if len(models) != 1:
            refuse(f"a <Segment> with {len(models)} models or weights", "Give it one model.")
        (model,), applies = models, outer.test_in(segment)
        scope = Scope(outer.document, model, outer)
        outcome = Outcome(model, scope)
        result = read_model(model, scope, outcome)
        for field, value in define_outputs(result, model, scope, outcome).items():
            earlier = outer.values.get(field, NULL)
            outer.values[field] = ops.choose(applies, value, earlier, earlier)
    label = model.get("modelName") or (f"segment_{name}" if name.isdecimal() else name)
    outer.document.names.setdefault(result.number, label)
    return _Segment(applies, number(segment, "weight", 1.0), result)


def _combined(segments: Sequence[_Segment], combine: Callable[[list[Node]], Node]) -> Result:
    results = [segment.result for segment in segments]
    if len({frozenset(result.chances) for result in results}) > 1:
        refuse("a MiningModel whose segments predict different things", "Export each by itself.")
    extras = dict.fromkeys(name for result in results for name in result.extras)
    return Result(
        NULL if results[0].chances else combine([result.value for result in results]),
        {label: combine([result.chances[label] for result in results]) for label in results[0].chances},
        extras={name: combine([result.extras.get(name, NULL) for result in results]) for name in extras},
    )


def _guarded(result: Result, guards: list[Node]) -> Result:
    """A field that is invalid for the whole model leaves no score, whichever segment reads it."""
    if not guards:
        return result
    if result.plain:
        return replace(Result.of(result.plain.guarded(guards)), extras=result.extras)

    def guarded(node: Node) -> Node:
        for guard in guards:
            node = node if _is_implied(guard, node) else ops.switch(guard, (), (node, NULL))
        return node

    return replace(result, value=guarded(result.value), chances={c: guarded(p) for c, p in result.chances.items()})


def _is_implied(guard: Node, node: Node) -> bool:
    if not isinstance(guard, Switch):
        return False
    invalid = (piece for piece, branch in zip(pieces(guard.points), guard.branches, strict=True) if branch is not ZERO)
    return all(ops.is_null_when(node, guard.subject, piece) for piece in invalid)
