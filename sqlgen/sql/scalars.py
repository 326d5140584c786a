"""One output as a bare expression. It can join nothing, and names a value only through the dialect's `let`."""

from collections.abc import Callable, Mapping

from sqlgen.errors import InputError, did_you_mean, listing, option
from sqlgen.model import Outputs, Spec, as_calculation
from sqlgen.sql.dialect import Dialect
from sqlgen.sql.outputs.probes import output_nodes
from sqlgen.sql.query import require_distinct
from sqlgen.sql.tree import nodes
from sqlgen.sql.tree.layout import select_lines
from sqlgen.sql.tree.nodes import Named, Node, Reference, Source, items
from sqlgen.sql.tree.plan import Plan
from sqlgen.sql.tree.printer import Printer, Style
from sqlgen.sql.tree.scope import Scope

_MOST_LEAVES = 2_000_000  # some 20 MB
RETURN = len("RETURN ;")  # the room that a function needs around its body

#: Gives the SQL for a source column's name.
Spelling = Callable[[str], str]


def scalar_sql(spec: Spec, dialect: Dialect, outputs: Outputs, select: str | None) -> str:
    """An expression that is safe beside any operator."""
    scope = Scope(dialect, can_share=bool(dialect.steps.let or dialect.steps.let_ctes))
    return bare_expression(scope, output_node(scope, spec, outputs, select))


def bare_expression(scope: Scope, node: Node) -> str:
    plan = Plan(scope, {"": node}, "let" if scope.can_share else "none")
    return expression_text(plan, scope.dialect.column, Style(comments=False))


def output_node(scope: Scope, spec: Spec, outputs: Outputs, select: str | None) -> Node:
    require_distinct(scope.dialect, spec.column_types, "Give one input another `column:`.")
    scope.reserve(spec.column_types)
    return output_nodes(scope, as_calculation(spec), outputs, {})[selected(spec, outputs, select)]


def selected(spec: Spec, outputs: Outputs, select: str | None) -> str:
    names, wanted = outputs.names(spec), select or outputs.main_name(spec)
    if wanted not in names and outputs.prefix + wanted not in names:
        raise InputError(
            f"{option('select', wanted)} is not an output.{did_you_mean(wanted, names)} Use {listing(names)}."
        )
    return wanted if wanted in names else outputs.prefix + wanted


def scalar_printer(style: Style, column: Spelling, uses: Mapping[Named, Node]) -> Printer:
    """`uses` says how each named value is read."""

    def resolve(reference: Reference) -> Node:
        assert not isinstance(reference, nodes.Field)
        return column(reference.column) if isinstance(reference, Source) else uses.get(reference, reference.value)

    return Printer(style, resolve)


def expression_text(plan: Plan, column: Spelling, style: Style) -> str:
    """Each stage of the plan is one `let` around those that follow."""
    dialect, facts = plan.scope.dialect, plan.scope.dialect.steps
    remedy = f"Use {option('form', 'select')}, or compute the inner parts as columns."
    too_deep = InputError(f"the SQL would nest too deeply for {dialect.title} in this form. {remedy}")
    names, (*stages, last) = plan.names(), plan.stages
    if plan.size > _MOST_LEAVES:
        raise InputError(f"the SQL would be enormous, because this form repeats each value at every use. {remedy}")
    if 0 < facts.let_depth < len(stages):
        raise too_deep
    uses: dict[Named, Node] = {}
    body = last.values[0].value
    for stage in reversed(stages):
        is_lone = facts.let_one and not stage.values[1:]
        for at, value in enumerate(stage.values, 1):
            use = dialect.node(facts.let_use, stage=stage.name, name=names[value], position=str(at))
            uses[value] = names[value] if is_lone or facts.let_ctes else use
        if is_lone:
            (value,) = stage.values
            body = dialect.node(facts.let_one, name=names[value], value=value.value, body=body)
        elif facts.let:
            columns = items(dialect.node(facts.let_column, value=v.value, name=names[v]) for v in stage.values)
            body = dialect.node(facts.let, stage=stage.name, columns=columns, body=body)
    printer = scalar_printer(style, column, uses)
    try:
        if stages and facts.let_ctes:
            return _with_ctes(printer, plan, names)
        return "\n".join(printer.lines(printer.operand(body, nodes.ATOM), 0, room=RETURN))
    except RecursionError:
        raise too_deep from None


def _with_ctes(printer: Printer, plan: Plan, names: dict[Named, str]) -> str:
    """LIMIT keeps a value from being inlined at each use."""
    *stages, last = plan.stages
    lines, earlier = ["("], ""
    for stage in stages:
        columns = [*[("*", "")] * bool(earlier), *((value.value, names[value]) for value in stage.values)]
        lines += [f"  {'' if earlier else 'WITH '}{stage.name} AS (", *select_lines(printer, columns, 2)]
        lines += [f"    {earlier}LIMIT 1", "  )" + "," * (stage is not stages[-1])]
        earlier = f"FROM {stage.name} "
    return "\n".join([*lines, *select_lines(printer, [(last.values[0].value, "")], 1), f"  {earlier}".rstrip(), ")"])
