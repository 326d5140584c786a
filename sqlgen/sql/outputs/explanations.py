"""Contributions and reasons in SQL."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from sqlgen.errors import InputError, option
from sqlgen.model import Factor, Keyed, Level, Model, Outputs, Term
from sqlgen.sql.outputs.responses import Parts
from sqlgen.sql.terms.lookups import complete, keys_of
from sqlgen.sql.terms.predictors import term
from sqlgen.sql.terms.readings import Reader
from sqlgen.sql.tree.nodes import Named, Node, Noted, call, case, compare, total, where_known
from sqlgen.sql.tree.scope import Scope

if TYPE_CHECKING:
    from sqlgen.reference.baseline import Origin

#: Comparing every pair of terms takes SQL of the square of this size.
MAX_PAIRED_TERMS = 150


def explanation_parts(reader: Reader, model: Model, outputs: Outputs, scored: Node) -> Parts:
    """`scored` is NULL in the rows that have no score."""
    # Imported here so that plain scoring SQL never loads Arrow and numpy.
    from sqlgen.reference.baseline import baseline_of

    scope, dialect, factors = reader.scope, reader.dialect, set(model.factors)
    parts: Parts = {}
    if outputs.contributions or not outputs.adverse:
        baseline = baseline_of(model, outputs.baseline)
        amounts = [_sum(reader, [origin.term], -origin.value, factors) for origin in baseline.origins]
    if outputs.contributions:
        names = outputs.contribution_names(model)
        amounts = [
            scope.step(name, where_known(scored, a), "explained") for name, a in zip(names, amounts, strict=True)
        ]
        parts = {
            "baseline": where_known(scored, dialect.double(baseline.total)),
            **dict(zip(names, amounts, strict=True)),
        }
    if not outputs.reasons:
        return parts
    strengths = _pushes(reader, model, outputs) if outputs.adverse else _sizes(reader, baseline.origins, amounts)
    stage = "weighed" if outputs.contributions else "summed"
    named = [Named(f"{label}_strength", s, "tidy", stage=stage, owner=scope.owner) for label, s in strengths.items()]
    rank = _by_descent if scope.can_share and not dialect.steps.inlines else _by_rank
    reasons = rank(scope, named, list(map(dialect.text, strengths)), min(outputs.reasons, len(named)), scored)
    reasons += [case([("1 = 0", dialect.text(""))])] * (outputs.reasons - len(reasons))  # NULL, as text
    return parts | dict(zip(outputs.reason_names, reasons, strict=True))


def _sum(reader: Reader, terms: Sequence[Term], constant: float | None, factors: set[Factor]) -> Node:
    lines = [term(reader, each, checked=factors) for each in terms]
    return total([*lines, *([reader.dialect.number(constant)] if constant else [])] or [reader.dialect.zero])


def _sizes(reader: Reader, origins: Sequence["Origin"], amounts: Sequence[Node]) -> dict[str, Node]:
    """How much each term matters, either way. No two are equal."""
    tables = [_table(reader, origin.term) for origin in origins]
    if all(tables):
        sizes = [
            {key: o.weight * abs(v - o.value) + o.bonus for key, v in t.items()}
            for o, t in zip(origins, tables, strict=True)
        ]
        return _ranks(reader, {origin.label: origin.term for origin in origins}, sizes, floor=-1)
    number, pattern = reader.dialect.number, "{weight} * ABS({amount}) + {bonus}"
    return {
        origin.label: reader.scope.apply(
            pattern, weight=number(origin.weight), amount=amount, bonus=number(origin.bonus or 1e-300)
        )
        for origin, amount in zip(origins, amounts, strict=True)
    }


def _pushes(reader: Reader, model: Model, outputs: Outputs) -> dict[str, Node]:
    """How far each input pushes the adverse way. No two that are above 0 are equal."""
    from sqlgen.reference.adverse import pushes

    each = pushes(model, outputs, reader.fixed)
    if all(push.intercept is None for push in each.values()):
        terms = {label: push.terms[0] for label, push in each.items()}
        return _ranks(reader, terms, [_table(reader, one) for one in terms.values()], floor=0)
    factors = {factor for push in each.values() for one in push.terms for factor in one.factors}
    return {label: _sum(reader, push.terms, push.intercept, factors) for label, push in each.items()}


def _table(reader: Reader, one: Term) -> dict[Level, float]:
    """The term's value for each key, if it is just one level or band."""
    if len(one.factors) > 1 or not isinstance(axis := one.factors[0], Keyed):
        return {}
    return {key: one.coefficients.get((key,), 0.0) for key in keys_of(reader, axis)}


def _ranks(
    reader: Reader, terms: Mapping[str, Term], tables: Sequence[Mapping[Level, float]], floor: float
) -> dict[str, Node]:
    """Levels and bands have few values, so their order is known now. Those not above `floor` rank 0."""
    order = sorted({(value, -at) for at, table in enumerate(tables) for value in table.values() if value > floor})
    ranks = {entry: rank for rank, entry in enumerate(order, 1)}
    note = "For the reasons: a level or band with a higher number matters more, and 0 is no reason."
    return {
        label: Noted(complete(reader, axis, {key: ranks.get((value, -at), 0) for key, value in table.items()}), note)
        for at, ((label, one), table) in enumerate(zip(terms.items(), tables, strict=True))
        if isinstance(axis := one.factors[0], Keyed)
    }


def _by_descent(scope: Scope, strengths: Sequence[Node], labels: Sequence[str], count: int, scored: Node) -> list[Node]:
    """Each reason is the strongest below the last. This is quick, but grows exponentially if steps are inlined."""
    reasons, candidates = [], strengths
    for rank in range(1, count + 1):
        top = call("NULLIF", [scope.greatest([*candidates, "0"]), "0"])
        top = scope.step(f"strongest_{rank}", where_known(scored, top) if rank == 1 else top, "ranked")
        reasons.append(scope.label_at(top, strengths, labels))
        candidates = [case([(compare(strength, "<", top), strength)], "0") for strength in strengths]
    return reasons


def _by_rank(scope: Scope, strengths: Sequence[Node], labels: Sequence[str], count: int, scored: Node) -> list[Node]:
    """A term's rank is the number of terms that beat it."""
    if len(strengths) > MAX_PAIRED_TERMS:
        raise InputError(
            f"{option('reasons')}: the model has {len(strengths):,} terms, and this form of {scope.dialect.title} SQL "
            f"can rank {MAX_PAIRED_TERMS}. Use {option('contributions')}, and rank those."
        )
    ranks = []
    for strength in strengths:
        wins = [case([(compare(other, ">", strength), "1")], "0") for other in strengths if other is not strength]
        ranks.append(
            scope.step("rank", case([(compare(strength, ">", "0"), total(["1", *wins]))], "0"), "ranked", "shared")
        )
    branches = list(zip(ranks, labels, strict=True))
    return [where_known(scored, scope.first_match(str(rank), branches)) for rank in range(1, count + 1)]
