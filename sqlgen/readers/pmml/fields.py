"""The inputs: each DataField, with a MiningField's rules for missing, invalid and outlying values."""

import math
from collections.abc import Iterable
from typing import NamedTuple
from xml.etree.ElementTree import Element

from sqlgen.model import Input, Level, level_of
from sqlgen.readers.core.symbolic import operations as ops
from sqlgen.readers.core.symbolic.nodes import NULL, ONE, ZERO, Field, Node
from sqlgen.readers.core.symbolic.spellings import number_of
from sqlgen.readers.pmml.document import attribute, choice, number, required_choice, type_of


class Interval(NamedTuple):
    low: float
    high: float
    holds_low: bool = True
    holds_high: bool = True

    @classmethod
    def of(cls, element: Element) -> "Interval":
        closure = required_choice(element, "closure", ("closedClosed", "closedOpen", "openClosed", "openOpen"))
        ends = number(element, "leftMargin", -math.inf), number(element, "rightMargin", math.inf)
        return cls(*ends, closure.startswith("closed"), closure.endswith("Closed"))

    def test(self, x: Node) -> Node:
        above = ops.apply(">=" if self.holds_low else ">", x, self.low)
        return ops.all_of([above, ops.apply("<=" if self.holds_high else "<", x, self.high)])

    def clip(self, x: Node) -> Node:
        floored = ops.apply("max", x, self.low) if math.isfinite(self.low) else x
        return ops.apply("min", floored, self.high) if math.isfinite(self.high) else floored

    def treat(self, x: Node, element: Element) -> Node:
        """`x`, under the element's rule for values outside this."""
        rule = choice(element, "outliers", ("asIs", "asMissingValues", "asExtremeValues"))
        if rule == "asMissingValues":
            return ops.choose(self.test(x), x, NULL, NULL)
        return x if rule == "asIs" else self.clip(x)


def listed_values(described: Element, wanted: str) -> list[Level]:
    elements = described.iterfind("Value")
    texts = (
        attribute(e, "value") for e in elements if choice(e, "property", ("valid", "invalid", "missing")) == wanted
    )
    return list({level: None for text in texts if (level := level_of(text, type_of(described))) is not None})


def column_of(described: Element) -> Input:
    kind, spans = type_of(described), list(map(Interval.of, described.iterfind("Interval")))
    if kind == "integer" and described.get("optype") == "continuous":  # whose mean, put in for NULL, is seldom whole
        kind = "number"
    ends = [end for span in spans for end in span[:2]]
    is_bounded = kind in ("number", "integer") and ends and all(map(math.isfinite, ends))
    levels = tuple(listed_values(described, "valid")) if kind == "text" else ()
    return Input(
        attribute(described, "name"), kind, levels=levels, range=(min(ends), max(ends)) if is_bounded else None
    )


class Treated(NamedTuple):
    value: Node
    #: Each is NULL in the rows that the field makes invalid, and 0 in all others.
    guards: list[Node]


def treated(x: Node, described: Element, rules: Element, *, may_state_range: bool) -> Treated:
    """With `may_state_range`, a plain range of valid values becomes the input's own `valid`."""
    valid, invalid, markers = (listed_values(described, wanted) for wanted in ("valid", "invalid", "missing"))
    spans = list(map(Interval.of, described.iterfind("Interval")))
    if_invalid = choice(rules, "invalidValueTreatment", ("returnInvalid", "asIs", "asMissing", "asValue"))
    instead, replacement = (_setting(rules, f"{case}ValueReplacement", described) for case in ("invalid", "missing"))
    refuses = if_invalid == "returnInvalid" and instead is NULL
    match x, spans:
        case Field(column), [Interval(low, high, True, True)] if refuses and may_state_range:
            if not (valid or invalid or markers) and type_of(described) != "text" and math.isfinite(min(-low, high)):
                x, spans = ops.field(column, valid=(low, high)), []
    allowed = ops.any_of([*(span.test(x) for span in spans), _among(x, [*valid, *markers])]) if spans or valid else ONE
    is_valid = ops.all_of([allowed, ops.negation(_among(x, invalid))])
    value = Interval(number(rules, "lowValue", -math.inf), number(rules, "highValue", math.inf)).treat(x, rules)
    if not refuses and (if_invalid != "asIs" or instead is not NULL):
        value = ops.choose(is_valid, value, instead, NULL)
    value = ops.choose(_among(x, markers), NULL, value, NULL)
    guards = [ops.choose(is_valid, ZERO, NULL, ZERO)] if refuses else []
    if rules.get("missingValueTreatment") == "returnInvalid":
        guards.append(ops.choose(ops.is_null(value), NULL, ZERO, NULL))
    return Treated(ops.filled(value, replacement), [guard for guard in guards if guard is not ZERO])


def _setting(rules: Element, name: str, described: Element) -> Node:
    text = rules.get(name)
    return ops.constant(text if text is None or type_of(described) == "text" else number_of(text))


def _among(x: Node, values: Iterable[Level]) -> Node:
    listed = {ops.point_of(value): ONE for value in values}
    return ops.recode(x, listed, ZERO, NULL) if listed else ZERO
