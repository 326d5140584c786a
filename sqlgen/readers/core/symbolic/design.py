"""Summands as the design columns from which a model's terms are assembled."""

from collections.abc import Hashable, Sequence
from decimal import Decimal
from typing import Any

from sqlgen.model import Expr, Keyed, Level
from sqlgen.readers.core.assembly import Coded
from sqlgen.readers.core.symbolic.axes import lists_levels
from sqlgen.readers.core.symbolic.expressions import Expressions
from sqlgen.readers.core.symbolic.nodes import Node, Switch, covering, is_absent, pieces
from sqlgen.readers.core.symbolic.terms import Summand, Weights

#: A coefficient, and the parts that it multiplies.
Weighted = tuple[float, list[Expr | Coded]]
_ByKey = dict[Level, Decimal]


def design_columns(summands: Sequence[Summand], read: Expressions) -> list[Weighted]:
    axes: list[dict[Keyed, _ByKey]] = [{} for _ in summands]
    plain: list[list[Expr]] = [[] for _ in summands]
    any_key: dict[Keyed, Level] = {}
    for (subject, term), tables in _by_axis(summands, read).items():
        points, results, spread = _merged([table for _, table in tables])
        if not points:  # these only give a NULL no score
            for at, table in tables:
                plain[at].append(read.spelled_out(table.switch))
            continue
        axis, keys = read.axis(subject, points, results, as_levels=term is None)
        any_key[axis] = next(iter(keys.values()))
        for (at, _), by_position in zip(tables, spread, strict=True):
            own = {keys[position]: weight for position, weight in by_position.items() if position in keys}
            if (other := axes[at].get(axis)) is not None:
                own = {key: weight * other[key] for key, weight in own.items() if key in other}
            axes[at][axis] = own
    # is_missing() comes last, since it can share any other reading of its column.
    factors = [(at, factor) for at, summand in enumerate(summands) for factor in summand.factors]
    for at, factor in sorted(factors, key=lambda pair: isinstance(pair[1], Switch)):
        plain[at].append(read.of(factor))
    return [_column(summand.weight, axes[at], plain[at], any_key) for at, summand in enumerate(summands)]


def _column(weight: Decimal, axes: dict[Keyed, _ByKey], plain: list[Expr], any_key: dict[Keyed, Level]) -> Weighted:
    if not weight or not all(any(by_key.values()) for by_key in axes.values()):
        # It adds nothing, but may still leave a row without a score.
        return 0.0, [*(Coded(axis, {any_key[axis]: 1.0}) for axis in axes), *plain]
    coded = []
    for axis, by_key in axes.items():
        coded.append(Coded(axis, {key: float(each * weight) for key, each in by_key.items()}))
        weight = Decimal(1)
    return float(weight), [*coded, *plain]


def _by_axis(summands: Sequence[Summand], read: Expressions) -> dict[tuple[Node, Hashable], list[tuple[int, Weights]]]:
    """A column has one set of levels in a model, but each term has its own bands, and is then part of the key."""
    numeric = {factor for summand in summands for factor in summand.factors}
    numeric |= {t.switch.subject for summand in summands for t in summand.tables if not lists_levels(t.switch)}
    groups: dict[tuple[Node, Hashable], list[tuple[int, Weights]]] = {}
    for at, summand in enumerate(summands):
        term = frozenset([*summand.factors, *(table.switch.subject for table in summand.tables)])
        for table in summand.tables:
            node = table.switch
            is_listed = lists_levels(node) and (node.subject not in numeric or is_absent(node.branches[0]))
            as_levels = is_listed or read.is_boolean(node.subject)
            groups.setdefault((node.subject, None if as_levels else term), []).append((at, table))
    return groups


def _merged(tables: Sequence[Weights]) -> tuple[list[Any], list[Hashable], list[dict[int, Decimal]]]:
    """Tables of one subject on all their points: those points, what each piece gives, and each table's weights."""
    switches = dict.fromkeys(table.switch for table in tables)
    points = sorted({point for switch in switches for point in switch.points})
    own_pieces = {switch: list(pieces(switch.points)) for switch in switches}
    weights = [
        {at: weight for own, weight in by_position.items() for at in covering(points, own_pieces[switch][own])}
        for switch, by_position in tables
    ]
    results: list[Any] = [[] for _ in range(2 * len(points) + 2)]
    for number, each in enumerate(weights):
        for at, weight in each.items():
            results[at].append((number, weight))
    results = list(map(tuple, results))
    for switch in switches:
        for piece, branch in zip(own_pieces[switch], switch.branches, strict=True):
            if is_absent(branch):
                taken = covering(points, piece)
                results[taken.start : taken.stop] = [None] * len(taken)
    return points, results, weights
