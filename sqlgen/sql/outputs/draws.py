"""Posterior draws in SQL.

The draws are a table with a row each, whose coefficients are one text: it parses quickly, keeps every bit through
a CSV seed, and meets no limit on columns. A source row's design values are computed once, and then meet every draw.
Summaries are taken over an array inside the row, so there is no GROUP BY to merge duplicate rows.
"""

from dataclasses import dataclass, field
from fractions import Fraction

from sqlgen.errors import InputError
from sqlgen.model import INTERCEPT, Basis, Cell, Expr, Keyed, Link, Mean, Model, Outputs, Term, short_label
from sqlgen.sql.data_tables import DataTable
from sqlgen.sql.dialect import dialect_names, load_dialect
from sqlgen.sql.outputs.responses import Parts, finite_predictor, inverse_link, mean_parts
from sqlgen.sql.templates import render
from sqlgen.sql.terms.arithmetic import expression, scaled_factor
from sqlgen.sql.terms.lookups import sparse
from sqlgen.sql.terms.predictors import basis_function
from sqlgen.sql.terms.readings import Reader
from sqlgen.sql.tree.nodes import Field, Join, Node, case, items, product, total, where_known
from sqlgen.sql.tree.scope import Scope

TABLE = "draws"


@dataclass
class _Design:
    """What multiplies each coefficient. A slot is a place in a draw's coefficients, from 1; slot 0 holds 0."""

    fixed: dict[int, Node] = field(default_factory=dict)  # the value for each slot that every row uses
    keyed: list[tuple[Node, list[Node]]] = field(default_factory=list)  # the slot that a row's levels pick, and factors


def draw_parts(reader: Reader, model: Model, response: Mean, outputs: Outputs) -> Parts:
    scope, numbers, model = reader.scope, outputs.draw_numbers(model), outputs.thinned(model)
    names = [name for name in model.predictor.parameter_names if name in model.draws]
    design = _design(reader, model, {name: slot for slot, name in enumerate(names, 1)})
    table = DataTable(TABLE)
    table.add("draw", "integer", numbers)
    draws = zip(*map(model.draws.__getitem__, names), strict=True)
    table.add("coefficients", "text", (" ".join(map(repr, map(float, draw))) for draw in draws))
    parsed, draw = _parsed(scope, table, design), scope.unique_name("one_draw")
    eta = finite_predictor(reader, model, model.predictor, "_of_means" * outputs.per_draw)
    summed = _linear_predictor(reader, model, design, draw)
    if outputs.per_draw:
        # Both must be read in one stage, since each stage that mentions the draws is multiplied by them.
        join = Join(draw, items([eta, summed]), relation=f"{parsed} AS {draw}")
        number = scope.step("draw", Field(join, "draw_number"), "drawn")
        drawn = scope.step(
            "term_sum",
            case([(scope.apply("{x} > 0", x=Field(join, "draw_number")), where_known(eta, summed))]),
            "drawn",
            "once",
        )
        eta = scope.step("linear_predictor", scope.finite(drawn), "finite")
        return {"draw": number, **mean_parts(scope, response, eta, inverse_link(scope, response.link, eta))}
    predictions = _predictions(scope, response.link, parsed, draw, summed)
    mean, lower, upper = _summary(scope, response.link, predictions, len(table), outputs.coverage, eta)
    return mean_parts(scope, response, eta, mean) | {"prediction_lower": lower, "prediction_upper": upper}


def _parsed(scope: Scope, table: DataTable, design: _Design) -> str:
    """The name of a CTE with a row for each draw."""
    dialect = scope.dialect
    if not dialect.draws.predictions:
        able = [other.title for other in map(load_dialect, dialect_names()) if other.draws.predictions]
        raise InputError(
            f"sqlgen cannot score posterior draws in {dialect.title}, only in {', '.join(able)}. Use one of those or "
            "`sqlgen score`. To score the mean coefficients, which do not give the posterior mean, remove `draws` "
            "from the spec."
        )
    if scope.relation is None:
        raise InputError("a model with draws needs a query to hold them. Use the form select, view or table.")
    if 0 < (limit := dialect.limits.columns) < len(design.fixed):
        raise InputError(
            f"the draws have {len(design.fixed):,} numeric terms, and a {dialect.title} query takes {limit:,}. "
            "Use `sqlgen score`."
        )
    name = scope.unique_name(f"{scope.owner}_parsed_draws")
    values = {
        "name": name,
        "table": scope.relation(table),
        "slots": list(design.fixed),
        "has_keyed": bool(design.keyed),
    }
    scope.ctes.append(render(f"draws/{dialect.name}.sql.jinja", **values).strip())
    return name


def _design(reader: Reader, model: Model, slots: dict[str, int]) -> _Design:
    design = _Design()
    if INTERCEPT in slots:
        design.fixed[slots[INTERCEPT]] = reader.dialect.one
    for term in model.predictor.terms:
        drawn = {cell: name for cell in term.coefficients if (name := term.parameter_name(cell)) in slots}
        if drawn:
            largest = max(max(map(abs, model.draws[name])) for name in drawn.values())
            _add_term(reader, design, term, {cell: slots[name] for cell, name in drawn.items()}, largest)
    return design


def _add_term(reader: Reader, design: _Design, term: Term, slots: dict[Cell, int], largest: float) -> None:
    scope, hint = reader.scope, "_".join(map(short_label, term.factors))
    scalars = [scaled_factor(reader, factor, largest) for factor in term.factors if isinstance(factor, Expr)]
    keyed = {at: axis for at, axis in enumerate(term.axes) if isinstance(axis, Keyed)}
    bases = {at: axis for at, axis in enumerate(term.axes) if isinstance(axis, Basis)}
    by_functions: dict[tuple[int, ...], dict[Cell, float]] = {}
    for cell, slot in slots.items():
        by_functions.setdefault(tuple(int(cell[at]) for at in bases), {})[tuple(cell[at] for at in keyed)] = float(slot)
    for functions, cells in by_functions.items():
        factors = [*(basis_function(reader, *each) for each in zip(bases.values(), functions, strict=True)), *scalars]
        value = [scope.step(f"{hint}_design", product(factors), "design", "once")] if factors else []
        if keyed:
            slot_of = scope.apply(
                "CAST({x} AS {type})",
                x=sparse(reader, list(keyed.values()), cells),
                type=scope.dialect.types["integer"],
            )
            design.keyed.append((scope.step(f"{hint}_slot", slot_of, "design", "once"), value))
        else:
            design.fixed[int(cells[()])] = value[0]


def _linear_predictor(reader: Reader, model: Model, design: _Design, draw: str) -> Node:
    scope, facts = reader.scope, reader.dialect.draws
    if facts.vector and design.fixed:
        vector = scope.apply(
            facts.vector, values=items(scope.apply(facts.vector_item, x=x) for x in design.fixed.values())
        )
        lines = [
            scope.apply(facts.dot_product, draw=draw, values=scope.step("design_values", vector, "listed", "once"))
        ]
    else:
        lines = [product([f"{draw}.b{slot}", value]) for slot, value in design.fixed.items()]
    lines += [product([scope.apply(facts.at_slot, draw=draw, slot=slot), *factors]) for slot, factors in design.keyed]
    if model.offset is not None:
        lines.append(scope.step("offset_value", expression(reader, model.offset), "design", "once"))
    return total(lines)


def _predictions(scope: Scope, link: Link, parsed: str, draw: str, summed: Node) -> Node:
    """An array of the row's predictions. Nothing that reads one draw may be shared, as that would leave the loop."""
    dialect, value = scope.dialect, scope.unique_name("drawn_sum")
    finite = dialect.node(dialect.columns.finite, x=value)
    prediction = (
        dialect.node(dialect.links[link.name], x=finite)
        if link.power is None
        else where_known(finite, inverse_link(scope, link, value))
    )
    draws: Node = parsed
    if dialect.draws.gathered:
        alias = scope.unique_name(f"{scope.owner}_posterior")
        scope.ctes.append(f"{alias} AS (\n  {dialect.fill(dialect.draws.gathered, table=parsed)}\n)")
        draws = Field(Join(alias, "", relation=alias), "draws")
    array = dialect.node(
        dialect.draws.predictions, draws=draws, draw=draw, eta=summed, value=value, prediction=prediction
    )
    return scope.step("predictions", array, "drawn", "once")


def _summary(scope: Scope, link: Link, predictions: Node, count: int, level: float, eta: Node) -> list[Node]:
    """The mean and the bounds; NULL unless every draw gave a prediction."""
    number, facts = scope.dialect.number, scope.dialect.draws
    tail = (1 - Fraction(repr(level))) / 2
    # Dividing by a power of two is exact, and keeps the sum from overflowing.
    scale = 1.0 if link.gives_probability else 2.0 ** count.bit_length()
    summed = scope.apply(facts.scaled_sum if scale > 1 else facts.sum, predictions=predictions, scale=number(scale))
    values = [scope.apply("{x} / {count}", x=summed, count=number(count / scale))]
    if facts.quantiles:
        shares = items(scope.dialect.double(float(share)) for share in (tail, 1 - tail))
        bounds = scope.step(
            "bounds", scope.apply(facts.quantiles, predictions=predictions, shares=shares), "bounded", "once"
        )
        values += [scope.apply(facts.ranked, predictions=bounds, position=position) for position in "12"]
    else:
        depth, share = divmod((count - 1) * tail, 1)  # counting from either end, and from 0
        for positions in ([depth + 1, depth + 2], [count - depth, count - depth - 1]):
            outer, inner = (scope.apply(facts.ranked, predictions=predictions, position=str(at)) for at in positions)
            between = scope.dialect.node("{a} + {share} * ({b} - {a})", a=outer, b=inner, share=number(float(share)))
            values.append(between if share else outer)
    found = scope.apply(facts.count, predictions=predictions)
    is_complete = scope.apply("{eta} IS NOT NULL AND {found} = {count}", eta=eta, found=found, count=str(count))
    return [case([(is_complete, value)]) for value in values]
