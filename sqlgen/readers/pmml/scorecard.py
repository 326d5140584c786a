"""Scorecard: points for each characteristic, and the reason codes of those that lose most."""

from dataclasses import replace
from xml.etree.ElementTree import Element

from sqlgen.errors import InputError, located
from sqlgen.model import Link, Mean
from sqlgen.readers.core.symbolic import operations as ops
from sqlgen.readers.core.symbolic.nodes import NULL, ZERO, Apply, Node
from sqlgen.readers.core.symbolic.spellings import as_number
from sqlgen.readers.pmml.document import attribute, children, choice, number
from sqlgen.readers.pmml.equations import Plain
from sqlgen.readers.pmml.results import Result
from sqlgen.readers.pmml.scope import Scope

#: Each reason code's points, by the characteristics that can give it.
Lost = dict[str, list[Node]]


def read_scorecard(model: Element, scope: Scope) -> Result:
    outputs = model.findall("Output/OutputField[@feature='reasonCode']")
    has_reasons = model.get("useReasonCodes", "true") in ("true", "1")
    points: list[Node] = []
    lost: Lost = {}
    for characteristic in model.iterfind("Characteristics/Characteristic"):
        with located(f"characteristic {characteristic.get('name', len(points) + 1)!r}"):
            attributes = characteristic.findall("Attribute")
            chosen = ops.first_true(map(scope.test_in, attributes), NULL)  # with none, the row has no score
            scores = [_partial_score(each, scope) for each in attributes]
            points.append(ops.picked(chosen, scores))
            if has_reasons:
                _label(chosen, characteristic, scope)
            if has_reasons and outputs:
                _add_lost_points(lost, chosen, scores, characteristic, model)
    score = ops.apply("+", number(model, "initialScore", 0.0), *points, *scope.guards)
    reasons = _ranked(lost, score, max((int(number(each, "rank", 1)) for each in outputs), default=0), scope)
    extras = {
        attribute(each, "name"): reasons[rank] for each in outputs if (rank := number(each, "rank", 1)) in reasons
    }
    return replace(Result.of(Plain([score], Mean(Link("identity")))), extras=extras)


def _partial_score(element: Element, scope: Scope) -> Node:
    if (formula := element.find("ComplexPartialScore")) is not None and len(children(formula)) == 1:
        return as_number(scope.evaluate(children(formula)[0]))
    return ops.constant(number(element, "partialScore"))


def _codes(characteristic: Element) -> list[str | None]:
    return [each.get("reasonCode", characteristic.get("reasonCode")) for each in characteristic.iterfind("Attribute")]


def _label(chosen: Node, characteristic: Element, scope: Scope) -> None:
    """An input with one reason code takes it as its label, by which sqlgen's own reasons name it."""
    codes = set(_codes(characteristic))
    if len(chosen.columns) == len(codes) == 1 and (code := codes.pop()):
        (column,), columns = chosen.columns, scope.document.columns
        columns[column] = replace(columns[column], label=columns[column].label or code)


def _add_lost_points(lost: Lost, chosen: Node, scores: list[Node], characteristic: Element, model: Element) -> None:
    baseline = number(characteristic if "baselineScore" in characteristic.attrib else model, "baselineScore")
    is_below = choice(model, "reasonCodeAlgorithm", ("pointsBelow", "pointsAbove")) == "pointsBelow"
    codes = _codes(characteristic)
    if None in codes:
        raise InputError('an attribute has no reasonCode. Give it one, or set useReasonCodes="false".')
    gaps = [ops.apply("-", baseline, score) if is_below else ops.apply("-", score, baseline) for score in scores]
    for code in dict.fromkeys(map(str, codes)):
        own = [gap if each == code else ZERO for each, gap in zip(codes, gaps, strict=True)]
        lost.setdefault(code, []).append(ops.picked(chosen, own))


def _ranked(lost: Lost, score: Node, count: int, scope: Scope) -> dict[float, Node]:
    """The codes that lose most points, by rank. A tie goes to the first in the file, and a code must lose some."""
    names, totals = scope.document.names, [ops.apply("+", *each) for each in lost.values()]
    names.update({node: f"lost_{code}" for code, node in zip(lost, totals, strict=True)})
    labels = {float(at): ops.constant(code) for at, code in enumerate(lost, 1)}
    reasons = {}
    for rank in range(1, min(count, len(totals)) + 1):
        most = ops.extreme("max", totals, skips_null=False)
        numbered = [
            ops.apply("+", at, ops.apply("*", len(totals), _test("<", node, most))) for at, node in enumerate(totals, 1)
        ]
        position = ops.apply("*", _test(">", most, ZERO), ops.extreme("min", numbered, skips_null=False))
        position = ops.switch(score, (), (position, NULL))
        names.update({most: f"most_lost_{rank}", position: f"position_{rank}"})
        reasons[float(rank)] = ops.recode(position, labels, NULL, NULL)
        totals = [ops.apply("*", node, _test("!=", position, ops.constant(at))) for at, node in enumerate(totals, 1)]
    return reasons


def _test(comparison: str, left: Node, right: Node) -> Node:
    """As arithmetic on 1 and 0, which reads better here than a choice."""
    return Apply.of(comparison, (left, right))
