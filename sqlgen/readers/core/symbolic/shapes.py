"""Which nodes of a graph are models, and which deserve a name of their own in a calculation."""

import math
from collections import Counter
from collections.abc import Collection, Mapping
from functools import cache, reduce
from itertools import groupby
from typing import NamedTuple

from sqlgen.model import Link
from sqlgen.readers.core.symbolic.links import link_of
from sqlgen.readers.core.symbolic.nodes import (
    Apply,
    Constant,
    Node,
    Switch,
    choices,
    descendants,
    is_absent,
    is_test,
    leaves,
)
from sqlgen.readers.core.symbolic.operations import apply, constant, map_leaves, tabulated

#: Past these, a formula is no longer easy to read: operations in one that is repeated, nesting, and ifelse() tests.
_MOST_REPEATED, _DEEPEST, _MOST_TESTS = 30, 20, 3


class Linear(NamedTuple):
    link: Link
    eta: Node
    is_tariff: bool = False


class Shapes:
    """`names` are the source's own, and `outputs` are the nodes that the spec must give."""

    def __init__(self, outputs: Collection[Node], names: Mapping[Node, str]) -> None:
        self.outputs, self.names = set(outputs), dict(names)
        nodes = descendants(*outputs)
        self._users = Counter(child for node in nodes for child in node.children)
        self._mentions = Counter(child for node in nodes for child in _mentioned(node))
        self.linear = cache(self.linear)  # type: ignore[method-assign]
        self._written = cache(self._written)  # type: ignore[method-assign]
        self._evidence = cache(self._evidence)  # type: ignore[method-assign]

    def is_factor(self, node: Node, is_scaled: bool) -> bool:
        """Whether a sum that reads the node does so by name. A named subtotal that is only added merges into it."""
        if node in self.outputs or not node.children or node.is_table:
            return node in self.outputs
        if self._mentions[node] > 1 and self.is_value(node, in_model=True):
            return True
        if node not in self.names and self._users[node] < 2:
            return False
        is_subtotal = not is_scaled and self._users[node] < 2 and isinstance(node, Apply) and node.function == "+"
        return not is_subtotal and self.linear(node) is not None

    def is_value(self, node: Node, *, in_model: bool) -> bool:
        """Whether an expression reads the node by name. A model's term spells out a short one, as in log(income)."""
        if not node.children:
            return False
        if node in self.outputs or self.is_choice(node, in_model=in_model):
            return True
        is_named, is_model = node in self.names, self.linear(node) is not None
        if (is_named and is_model) or ((is_named or is_model) and not in_model):
            return True
        size, depth, reads_value = self._written(node)
        if size > _MOST_REPEATED:
            return is_named or is_model or self._mentions[node] > 1 or depth > _DEEPEST
        return (is_named or is_model) and reads_value

    def is_choice(self, node: Node, *, in_model: bool = False) -> bool:
        if not isinstance(node, Switch) or not node.points or is_test(node.subject):
            return False
        tests = _test_count(node)
        if tests > _MOST_TESTS or (node.is_table and (node in self.names or (tests > 1 and not in_model))):
            return True
        return any(self.linear(branch) for branch in set(node.branches) if not branch.is_table)

    def linear(self, node: Node) -> Linear | None:
        """The node as a model, if that is how a person would put it."""
        if node.is_table:
            is_grid = len(tests := choices(node)) > 1 and not any(is_test(each.subject) for each in tests)
            return Linear(Link("identity"), node) if is_grid and len(leaves(node)) > _MOST_TESTS + 1 else None
        if not isinstance(node, Apply):
            return None
        if (tariff := self._tariff(node)) is not None:
            return tariff
        link, eta = link_of(node)
        if eta is not node and self.is_factor(eta, is_scaled=False) and (eta in self.outputs or self._users[eta] > 1):
            return None
        addends, weighted = self._evidence(eta)
        # Inside a formula, 2 * x + 1 is only arithmetic.
        needed = (
            1 if node in self.outputs or link.gives_probability or (link.name == "log" and node in self.names) else 2
        )
        is_weighted = weighted or (link.gives_probability and addends > 1)
        return Linear(link, eta) if is_weighted and addends >= needed else None

    def _evidence(self, node: Node) -> tuple[int, int]:
        """How many things that vary the node adds up, and how many of those are tables or have a coefficient."""

        def of(child: Node, is_scaled: bool) -> tuple[int, int]:
            return (1, 0) if self.is_factor(child, is_scaled) else self._evidence(child)

        match node:
            case Apply("+" | "negative", arguments):
                counts = [of(each, False) for each in arguments]
                return sum(addends for addends, _ in counts), sum(weighted for _, weighted in counts)
            case Apply("*", (Constant(), value) | (value, Constant())) | Apply("/", (value, Constant())):
                addends, weighted = of(value, True)
                return addends, weighted or (addends == 1 and not self._reads_model(value))
            case Apply("*" | "/", arguments):
                return 1, not any(map(self._reads_model, arguments)) and any(of(each, True)[1] for each in arguments)
        return bool(node.columns), bool(node.columns) and node.is_table

    def _reads_model(self, node: Node) -> bool:
        return not node.is_table and (node in self.outputs or self.linear(node) is not None or self._written(node)[2])

    def _written(self, node: Node) -> tuple[int, int, bool]:
        """The size and depth of the node's formula, and whether that reads another value."""
        parts = [
            (1, 1, True) if self.is_value(child, in_model=True) else self._written(child) for child in _mentioned(node)
        ]
        sizes, depths, reads = zip((0, 0, False), *parts, strict=True)
        return 1 + sum(sizes), max(depths) + (_MOST_TESTS if isinstance(node, Switch) else 1), any(reads)

    def _tariff(self, node: Node) -> Linear | None:
        rates, rest = self._rates(node)
        if rest or len(rates) < 2:
            return None
        logs = [rate.arguments[0] if isinstance(rate, Apply) else map_leaves(rate, _logarithm) for rate in rates]
        return Linear(Link("log"), apply("+", *logs), all(rate.is_table for rate in rates))

    def with_tariff(self, node: Node) -> Node:
        """A product, with its rating factors gathered into one node that is a model."""
        rates, rest = self._rates(node)
        if not rest or sum(isinstance(rate, Switch) for rate in rates) < 2:
            return node
        return reduce(_times, rest, reduce(_times, rates))

    def _rates(self, node: Node) -> tuple[list[Node], list[Node]]:
        """A product's factors: those that are positive numbers, tables of them or exp(); and the others."""
        rates: list[Node] = []
        rest: list[Node] = []
        waiting: list[Node] = [node] if isinstance(node, Apply) and node.function == "*" else []
        while waiting:
            each = waiting.pop()
            is_open = each is node or not (self.is_factor(each, True) or (self._users[each] > 1 and not each.is_table))
            if is_open and isinstance(each, Apply) and each.function == "*":
                waiting += reversed(each.arguments)
            elif is_open and isinstance(each, Apply) and each.function == "exp":
                rates.append(each)
            elif each not in self.outputs and _is_positive(table := tabulated(each)):
                rates.append(table)
            else:
                rest.append(each)
        return rates, rest


def _logarithm(leaf: Node) -> Node:
    """By `math`, as a spec takes it, so that the relativity is saved as it was typed."""
    return constant(math.log(leaf.value)) if isinstance(leaf, Constant) and isinstance(leaf.value, float) else leaf


def _times(left: Node, right: Node) -> Node:
    return apply("*", left, right)


def _is_positive(node: Node) -> bool:
    results = (leaf for leaf in leaves(node) if not is_absent(leaf))
    return all(isinstance(leaf, Constant) and isinstance(leaf.value, float) and leaf.value > 0 for leaf in results)


def _test_count(node: Switch) -> int:
    """How many tests it takes as nested ifelse()."""
    return len(set(node.branches[:-1])) - 1 if node.on_text else len(list(groupby(node.branches[:-1]))) - 1


def _mentioned(node: Node) -> list[Node]:
    if isinstance(node, Switch):
        return [*[node.subject] * (1 + _test_count(node)), *dict.fromkeys(node.branches)]
    return list(node.arguments) if isinstance(node, Apply) else []
