"""Terms and linear predictors in SQL."""

from collections.abc import Container, Mapping, Sequence

from sqlgen.model import Basis, Cell, Column, Expr, Factor, Keyed, Predictor, Term, short_label
from sqlgen.sql.terms.arithmetic import expression, scaled_factor
from sqlgen.sql.terms.curves import curve
from sqlgen.sql.terms.lookups import complete, sparse
from sqlgen.sql.terms.readings import Reader
from sqlgen.sql.tree.nodes import Node, Noted, product, references, total


def linear_predictor(
    reader: Reader, predictor: Predictor, offset: Expr | None = None, checks: Sequence[Node] = ()
) -> Node:
    """One term a line. `checks` add nothing, unless it is NULL."""
    dialect = reader.dialect
    main_effects = {each.factors[0] for each in predictor.terms if len(each.factors) == 1}
    lines = [term(reader, each, checked=main_effects) for each in predictor.terms]
    # An interaction's lookup may give a number for an unknown level, which only a main effect turns into NULL.
    crossed = dict.fromkeys(axis for each in predictor.terms if len(keyed := _keyed(each)) > 1 for axis in keyed)
    lines += [
        Noted(complete(reader, a, {}), f"NULL if {short_label(a)} is unknown") for a in crossed if a not in main_effects
    ]
    if offset is not None and (added := expression(reader, offset)) != dialect.zero:
        lines.append(Noted(added, "offset"))
    if predictor.intercept is not None or not lines:
        lines.insert(0, (dialect.number if lines else dialect.double)(predictor.intercept or 0.0))
    if dialect.steps.longest_sum and len(parts := _parts(lines, dialect.steps.longest_sum)) > 1:
        # Its guard mentions a part twice, which keeps the engine from putting it back.
        lines = [reader.scope.finite(reader.scope.step("part_sum", total(part), "parts", "shared")) for part in parts]
    return total([*lines, *checks])


def term(reader: Reader, term: Term, checked: Container[Factor]) -> Node:
    """`checked` holds the factors whose unknown levels make the sum NULL through another term."""
    largest = max(map(abs, term.coefficients.values()))
    factors = [factor for factor in term.factors if isinstance(factor, Expr)]
    bare = [reader.uncast(f.name, in_product=True) if isinstance(f, Column) else None for f in factors]
    scalars = [column or scaled_factor(reader, factor, largest) for column, factor in zip(bare, factors, strict=True)]
    if not term.axes:
        return product([(reader.dialect.double if bare[0] else reader.dialect.number)(term.coefficients[()]), *scalars])
    keyed = _keyed(term)
    is_complete = len(keyed) == 1 and (len(term.factors) == 1 or keyed[0] not in checked)
    return product([_over_bases(reader, term.axes, term.coefficients, is_complete), *scalars])


def basis_function(reader: Reader, basis: Basis, function: int) -> Node:
    weights = [float(position == function) for position in range(basis.size)]
    return reader.scope.share(f"{short_label(basis)}_{function + 1}", curve(reader, basis, weights))


def _over_bases(reader: Reader, axes: Sequence[Keyed | Basis], values: Mapping[Cell, float], is_complete: bool) -> Node:
    """A lone basis fuses with its coefficients. Beside other axes, it is summed cell by cell, or else by function."""
    keyed = [axis for axis in axes if isinstance(axis, Keyed)]
    if len(keyed) == len(axes):
        if is_complete:
            return complete(reader, keyed[0], {key: float(value) for (key,), value in values.items()})
        return sparse(reader, keyed, {cell: float(value) for cell, value in values.items()})
    at, basis = next((at, axis) for at, axis in enumerate(axes) if isinstance(axis, Basis))
    if len(axes) == 1:
        return curve(reader, basis, [values.get((function,), 0.0) for function in range(basis.size)])
    slices: dict[int, dict[Cell, float]] = {}
    curves: dict[Cell, dict[Cell, float]] = {}
    for cell, value in values.items():
        rest = cell[:at] + cell[at + 1 :]
        slices.setdefault(int(cell[at]), {})[rest] = curves.setdefault(rest, {})[cell[at],] = value
    others = [*axes[:at], *axes[at + 1 :]]
    if len(curves) < len(slices):  # each function of a natural spline is as long as a whole curve
        cells = (_over_bases(reader, others, {rest: 1.0}, is_complete) for rest in curves)
        fused = (_over_bases(reader, [basis], own, is_complete) for own in curves.values())
        return total(list(map(product, zip(cells, fused, strict=True))))
    return total(
        [
            product([_over_bases(reader, others, part, is_complete), basis_function(reader, basis, function)])
            for function, part in slices.items()
        ]
    )


def _parts(lines: Sequence[Node], most: int) -> list[list[Node]]:
    parts: list[list[Node]] = []
    room = 0
    for line in lines:
        mentioned, size = references(line)
        size += 2 * len(mentioned)
        parts, room = ([*parts, []], most) if size > room else (parts, room)
        parts[-1].append(line)
        room -= size
    return parts


def _keyed(term: Term) -> list[Keyed]:
    return [axis for axis in term.axes if isinstance(axis, Keyed)]
