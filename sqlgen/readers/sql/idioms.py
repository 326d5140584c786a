"""The phrases of sqlgen's own SQL that are about a column's storage or about speed, and not about the score.

They are known by the dialect's own patterns, so they cannot drift from what sqlgen writes.
"""

import re
from functools import cache
from typing import NamedTuple

import sqlglot
from sqlglot import exp

from sqlgen.sql.dialect import Dialect
from sqlgen.sql.terms.bands import LAST_STEP

_HOLE = "hole_"
_LISTS = ("levels", "runs", "edges")

Parts = dict[str, exp.Expr]


class Idiom(NamedTuple):
    meaning: str
    parts: Parts


def idiom_of(node: exp.Expr, dialect: Dialect) -> Idiom | None:
    for meaning, pattern in _patterns(dialect).get(type(node), ()):
        parts: Parts = {}
        if _matches(pattern, node, parts):
            return Idiom(meaning, parts)
    return None


@cache
def _patterns(dialect: Dialect) -> dict[type, list[tuple[str, exp.Expr]]]:
    meanings = ("as_shown", "screen", "is_text", "unpadded", "text", "is_true", "is_false", "days")
    texts = [(meaning, getattr(dialect.columns, meaning)) for meaning in meanings]
    if slots := dialect.lookups.repeated:
        texts += [("slots", slots), ("slots", dialect.lookups.repeated_often), ("search", LAST_STEP)]
    patterns: dict[type, list[tuple[str, exp.Expr]]] = {}
    for meaning, text in texts:
        # With no literal in it, a pattern for these three is an ordinary cast or test, and is read as one.
        if "'" in text or (text and meaning not in ("text", "is_true", "is_false")):
            tree = _bare(sqlglot.parse_one(re.sub(r"\{(\w+)\}", rf"{_HOLE}\1", text), read=dialect.sqlglot))
            # Anyone may write x = '1', and mean just that.
            if not (isinstance(tree, exp.EQ) and isinstance(tree.this, exp.Column)):
                patterns.setdefault(type(tree), []).append((meaning, tree))
    return patterns


def _bare(node: exp.Expr) -> exp.Expr:
    return _bare(node.this) if isinstance(node, exp.Paren) else node


def _hole(pattern: object) -> str:
    name = pattern.name if isinstance(pattern, exp.Column | exp.Identifier) else ""
    return name.removeprefix(_HOLE) if name.startswith(_HOLE) else ""


def _matches(pattern: object, node: object, parts: Parts) -> bool:
    if isinstance(pattern, list) and isinstance(node, list):
        if pattern and node and (name := _hole(pattern[0])) in _LISTS:
            parts[name] = node[0].parent
            return True
        return len(pattern) == len(node) and all(_matches(*pair, parts) for pair in zip(pattern, node, strict=True))
    if not (isinstance(pattern, exp.Expr) and isinstance(node, exp.Expr)):
        return (pattern or None) == (node or None)
    pattern, node = _bare(pattern), _bare(node)
    if name := _hole(pattern):
        return parts.setdefault(name, node) is node or parts[name] == node
    keys = pattern.args.keys() | node.args.keys()
    return type(pattern) is type(node) and all(_matches(pattern.args.get(k), node.args.get(k), parts) for k in keys)
