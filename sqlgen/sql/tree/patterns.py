"""A dialect file's patterns as trees, so that they are parenthesised and wrapped like everything else."""

import re
from collections.abc import Iterator, Mapping

from sqlgen.sql.tree import nodes
from sqlgen.sql.tree.nodes import Bracketed, Case, Node, Noted, Operation

SLOT = re.compile(r"\{(\w+)\}")
_OPERATORS = {
    nodes.CLAUSE: "SELECT,FROM,WHERE,ORDER BY,OFFSET",
    nodes.ALIAS: "AS,USING,:,->",
    nodes.OR: "OR",
    nodes.AND: "AND",
    nodes.COMPARISON: "=,<>,<,<=,>,>=,<=>,IS,IS NOT,IN,NOT IN,LIKE,NOT LIKE,REGEXP,NOT REGEXP,BETWEEN",
    nodes.OTHER: "||,&,->>,COLLATE",
    nodes.SUM: "+,-",
    nodes.PRODUCT: "*,/,%",
    nodes.CAST: "::",
}
_STRENGTHS = {operator: strength for strength, listed in _OPERATORS.items() for operator in listed.split(",")}
_TOKEN = re.compile(
    r"""\s*(N?'[^']*'|"[^"]*"|IS NOT\b|NOT (?:IN|LIKE|REGEXP)\b|ORDER BY|[\d.]+e-\d+|MAP<.*?>|(?:[\w.$]|\{\w+\})+"""
    r"|<=>|->>|->|::|\|\||<>|<=|>=|\S)"
)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_ENDS = {",", "WHEN", "THEN", "ELSE", "END", *_CLOSERS.values()}


def parsed(pattern: str) -> Node:
    """A comment, if there is one, comes last."""
    text, _, comment = pattern.partition("-- ")
    node, _ = _expression(_TOKEN.finditer(text))
    return Noted(node, comment.strip()) if comment else node


def filled(node: Node, values: Mapping[str, Node]) -> Node:
    if isinstance(node, str):
        if "{" not in node:
            return node
        return values[node[1:-1]] if SLOT.fullmatch(node) else SLOT.sub(lambda slot: str(values[slot[1]]), node)
    if isinstance(node, Operation):
        return Operation(node.strength, tuple((sign, filled(part, values)) for sign, part in node.parts), node.tall)
    if isinstance(node, Bracketed):
        inner, tall = tuple(filled(item, values) for item in node.items), False
        if len(inner) == 1 and isinstance(listed := inner[0], Bracketed) and not listed.brackets:
            inner, tall = listed.items, listed.tall
        return Bracketed(filled(node.head, values), node.brackets, inner, tall)
    if isinstance(node, Case):
        subject, otherwise = (part and filled(part, values) for part in (node.subject, node.otherwise))
        return Case(subject, tuple((filled(a, values), filled(b, values)) for a, b in node.branches), otherwise)
    assert isinstance(node, Noted)
    return Noted(filled(node.node, values), node.comment)


def _expression(tokens: Iterator[re.Match[str]]) -> tuple[Node, str]:
    """What comes before the next comma, closing bracket or word of a CASE, and that token."""
    run: list[Node] = []
    for found in tokens:
        token = found[1]
        if token in _ENDS:
            return _operation(run), token
        if token == "CASE":
            run.append(_case(tokens))
        elif token in _CLOSERS:
            follows = run and found[0] == token and (run[-1] not in _STRENGTHS or run[-1] in ("OFFSET", "COLLATE"))
            run.append(_bracketed(run.pop() if follows else "", token, tokens))
        else:
            run.append(token)
    return _operation(run), ""


def _bracketed(head: Node, opener: str, tokens: Iterator[re.Match[str]]) -> Node:
    inner, end = [], ","
    while end == ",":
        item, end = _expression(tokens)
        inner.append(item)
    return Bracketed(head, opener + end, tuple(filter(None, inner)))


def _case(tokens: Iterator[re.Match[str]]) -> Node:
    subject, word = _expression(tokens)
    branches = []
    while word == "WHEN":
        (test, _), (result, word) = _expression(tokens), _expression(tokens)
        branches.append((test, result))
    return Case(subject or None, tuple(branches), _expression(tokens)[0] if word == "ELSE" else None)


def _operation(run: list[Node]) -> Node:
    """Split at the loosest operator, and each side again."""
    if len(run) < 2:
        return run[0] if run else ""
    strengths = [_STRENGTHS.get(item, nodes.ATOM) if isinstance(item, str) else nodes.ATOM for item in run]
    for at, item in enumerate(run):
        if item == "-" and (not at or strengths[at - 1] < nodes.ATOM):
            strengths[at] = nodes.SIGN
    if (loosest := min(strengths)) == nodes.ATOM:
        return Operation(nodes.WORDS, tuple(("", item) for item in run))
    cuts = [at for at, strength in enumerate(strengths) if strength == loosest]
    first = [("", _operation(run[: cuts[0]]))] if cuts[0] else []
    rest = [(str(run[at]), _operation(run[at + 1 : end])) for at, end in zip(cuts, [*cuts[1:], None], strict=True)]
    return Operation(loosest, (*first, *rest))
