"""One output as a bare expression, or as a function of the inputs."""

from collections.abc import Callable, Container
from itertools import combinations

from sqlgen.errors import InputError, did_you_mean, listing, option
from sqlgen.model import Mean, Outputs, Spec, as_calculation
from sqlgen.sql import nodes
from sqlgen.sql.dialect import Dialect
from sqlgen.sql.layout import select_lines
from sqlgen.sql.nodes import Named, Node, Reference, Source, call, items
from sqlgen.sql.plan import Plan
from sqlgen.sql.printer import Printer, Style
from sqlgen.sql.probes import output_nodes
from sqlgen.sql.query import require_distinct
from sqlgen.sql.scope import Scope

_MOST_LEAVES = 2_000_000  # some 20 MB
_MOST_OVERLOADED = 4  # inputs that may be `real`; each doubles the number of functions
_RETURN = len("RETURN ;")


def scalar_sql(spec: Spec, dialect: Dialect, column: Callable[[str], str], outputs: Outputs, select: str | None) -> str:
    """An expression that is safe beside any operator. `column` gives the SQL for a source column's name."""
    scope = Scope(dialect, can_share=bool(dialect.steps.let or dialect.steps.let_ctes))
    return expression_text(scope, _output(scope, spec, outputs, select), column, Style(comments=False))[0]


def function_sql(spec: Spec, dialect: Dialect, name: str, outputs: Outputs, select: str | None, replace: bool) -> str:
    facts, columns, as_view = dialect.statements, spec.column_types, option("form", "view")
    if not facts.function:
        raise InputError(f"{dialect.title} has no SQL functions. Use {as_view} or {option('form', 'expression')}.")
    if 0 < (limit := dialect.limits.function_arguments) < len(columns):
        raise InputError(
            f"the model has {len(columns)} inputs, and a {dialect.title} function takes {limit}. Use {as_view}."
        )
    parameters = {
        column: {"name": dialect.column(column), "type": dialect.types[kind], "position": str(position)}
        for position, (column, kind) in enumerate(columns.items(), 1)
    }
    model = as_calculation(spec).lone
    is_simple = model and isinstance(model.response, Mean) and not outputs.reasons  # little in it is used twice
    can_share = bool(dialect.steps.let) and (dialect.steps.let_in_functions or not is_simple)
    scope = Scope(dialect, can_share=can_share, is_typed=dialect.steps.typed_parameters)
    node = _output(scope, spec, outputs, select)
    body, has_let = expression_text(
        scope, node, lambda c: dialect.fill(facts.parameter_use, **parameters[c]), Style(), in_function=True
    )
    if 0 < (limit := dialect.limits.function_bytes) < (size := len(body.encode())):
        raise InputError(f"the function's body is {size:,} bytes, and {dialect.title} allows {limit:,}. Use {as_view}.")
    kind = outputs.columns(spec)[_selected(spec, outputs, select)].type

    def created(body: str, reals: Container[str] = ()) -> str:
        types = {column: {"type": dialect.columns.real} if column in reals else {} for column in columns}
        declared = [dialect.fill(facts.parameter, **parameters[column] | types[column]) for column in columns]
        is_short = len(name + ", ".join(declared)) < 70
        return dialect.fill(
            facts.function,
            or_replace=dialect.fill(facts.or_replace, name=name) if replace else "",
            name=name,
            parameters=", ".join(declared) if is_short else ",".join(f"\n  {each}" for each in declared) + "\n",
            type=dialect.types[kind],
            volatility="\nNOT DETERMINISTIC  -- as Trino takes any lambda to be" * has_let,
            body=body,
        )

    if not (scope.is_typed and dialect.columns.real and scope.as_shown):
        return created(body)
    printer, stepped = Printer(Style(), lambda _: ""), list(scope.as_shown)
    if not dialect.steps.real_argument or len(stepped) > _MOST_OVERLOADED:
        note = f"Cast a {dialect.columns.real} column to text and back before passing it as {', '.join(stepped)}"
        return "\n".join([*printer.comment(f"{note}, or its 0.6 counts as 0.60000002.", 0), created(body)])
    statements = [created(body)]
    for reals in (chosen for count in range(len(stepped)) for chosen in combinations(stepped, count + 1)):
        passed = (
            dialect.node(dialect.steps.real_argument if c in reals else "{x}", x=dialect.column(c)) for c in columns
        )
        overload = created("\n".join(printer.lines(call(name, passed), 0, room=_RETURN)), reals)
        statements.append(f"-- So that a four-byte 0.6 counts as 0.6, and not as 0.60000002.\n{overload}")
    return ";\n".join(statements)


def expression_text(
    scope: Scope, node: Node, column: Callable[[str], str], style: Style, *, in_function: bool = False
) -> tuple[str, bool]:
    """The text, and whether it names any value. Each stage of the plan is one `let` around those that follow."""
    plan, facts = Plan(scope, {"": node}, "let" if scope.can_share else "none"), scope.dialect.steps
    if in_function and facts.let_alone and sum(len(stage.values) for stage in plan.stages[:-1]) > 1:
        plan = Plan(scope, {"": node}, "none")
    remedy = f"Use {option('form', 'select')}, or compute the inner parts as columns."
    if plan.size > _MOST_LEAVES:
        raise InputError(f"the SQL would be enormous, because this form repeats each value at every use. {remedy}")
    names, (*stages, last) = plan.names(), plan.stages
    uses: dict[Named, Node] = {}
    lets: dict[str, list[Named]] = {}
    for stage in stages:
        is_bare = facts.let_alone and len(stage.values) == 1
        lets[names[stage.values[0]] if is_bare else stage.name] = stage.values
        for at, value in enumerate(stage.values, 1):
            use = scope.dialect.node(facts.let_use, stage=stage.name, name=names[value], position=str(at))
            uses[value] = names[value] if is_bare or facts.let_ctes else use
    if 0 < facts.let_depth < len(lets):
        raise InputError(f"the SQL would nest too deeply for {scope.dialect.title} in this form. {remedy}")

    def resolve(reference: Reference) -> Node:
        assert not isinstance(reference, nodes.Field)
        return column(reference.column) if isinstance(reference, Source) else uses.get(reference, reference.value)

    printer, body = Printer(style, resolve), last.values[0].value
    try:
        if stages and facts.let_ctes:
            return _with_ctes(printer, plan, names), True
        for name, values in reversed(lets.items()):
            columns = items(scope.dialect.node(facts.let_column, value=v.value, name=names[v]) for v in values)
            if facts.let_alone and values[1:]:
                columns = scope.dialect.node("({columns})", columns=columns)
            body = scope.dialect.node(facts.let, stage=name, columns=columns, body=body)
        return "\n".join(printer.lines(printer.operand(body, nodes.ATOM), 0, room=_RETURN)), bool(stages)
    except RecursionError:
        raise InputError(f"the SQL would nest too deeply in this form. {remedy}") from None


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


def _output(scope: Scope, spec: Spec, outputs: Outputs, select: str | None) -> Node:
    require_distinct(scope.dialect, spec.column_types, "Give one input another `column:`.")
    scope.reserve(spec.column_types)
    return output_nodes(scope, as_calculation(spec), outputs, {})[_selected(spec, outputs, select)]


def _selected(spec: Spec, outputs: Outputs, select: str | None) -> str:
    names, wanted = outputs.names(spec), select or outputs.main_name(spec)
    if wanted not in names and outputs.prefix + wanted not in names:
        raise InputError(
            f"{option('select', wanted)} is not an output.{did_you_mean(wanted, names)} Use {listing(names)}."
        )
    return wanted if wanted in names else outputs.prefix + wanted
