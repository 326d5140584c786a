"""One output as a function of the inputs."""

from collections.abc import Container, Iterator, Mapping
from itertools import combinations

from sqlgen.errors import InputError, option
from sqlgen.model import Outputs, Spec
from sqlgen.sql.dialect import Dialect
from sqlgen.sql.scalars import RETURN, Spelling, expression_text, output_node, scalar_printer, selected
from sqlgen.sql.tree.nodes import Node, call
from sqlgen.sql.tree.plan import Plan
from sqlgen.sql.tree.printer import Style
from sqlgen.sql.tree.scope import Scope

_MOST_OVERLOADED = 4  # inputs that may be `real`; each doubles the number of functions
_LONGEST_SIGNATURE = 70
#: A function that the planner inlines is quicker than one with variables, until repeats make it this much longer.
_MOST_REPEATED = 2.5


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
    scope = Scope(dialect, can_share=bool(dialect.steps.let), is_typed=dialect.steps.typed_parameters)
    node = output_node(scope, spec, outputs, select)
    pattern, body = _body(scope, node, parameters)
    if 0 < (limit := dialect.limits.function_bytes) < (size := len(body.encode())):
        raise InputError(f"the function's body is {size:,} bytes, and {dialect.title} allows {limit:,}. Use {as_view}.")
    returned = dialect.types[outputs.columns(spec)[selected(spec, outputs, select)].type]

    def created(pattern: str, body: str, reals: Container[str] = ()) -> str:
        types = {column: {"type": dialect.columns.real} if column in reals else {} for column in columns}
        declared = [dialect.fill(facts.parameter, **parameters[column] | types[column]) for column in columns]
        is_short = len(name + ", ".join(declared)) < _LONGEST_SIGNATURE
        return dialect.fill(
            pattern,
            or_replace=dialect.fill(facts.or_replace, name=name) if replace else "",
            name=name,
            parameters=", ".join(declared) if is_short else ",".join(f"\n  {each}" for each in declared) + "\n",
            type=returned,
            body=body,
        )

    function, printer = created(pattern, body), scalar_printer(Style(), dialect.column, {})
    stepped = list(scope.as_shown) if scope.is_typed and dialect.columns.real else []
    if len(stepped) > _MOST_OVERLOADED * bool(facts.real_argument):
        note = f"Cast a {dialect.columns.real} column to text and back before passing it as {', '.join(stepped)}"
        return "\n".join([*printer.comment(f"{note}, or its 0.6 counts as 0.60000002.", 0), function])
    for reals in _subsets(stepped):
        passed = (dialect.node(facts.real_argument if c in reals else "{x}", x=dialect.column(c)) for c in columns)
        overload = created(facts.function, "\n".join(printer.lines(call(name, passed), 0, room=RETURN)), reals)
        function += f";\n-- So that a four-byte 0.6 counts as 0.6, and not as 0.60000002.\n{overload}"
    return function


def _subsets(names: list[str]) -> Iterator[tuple[str, ...]]:
    for count in range(1, len(names) + 1):
        yield from combinations(names, count)


def _body(scope: Scope, node: Node, parameters: Mapping[str, Mapping[str, str]]) -> tuple[str, str]:
    """The pattern of the statement, and what goes in it."""
    dialect, facts = scope.dialect, scope.dialect.statements

    def column(name: str) -> str:
        return dialect.fill("${position}" if name == facts.shadowed else facts.parameter_use, **parameters[name])

    plan = Plan(scope, {"": node}, "free" if facts.variable else "let" if scope.can_share else "none")
    lets = sum(len(stage.values) for stage in plan.stages[:-1])
    if facts.variable or 0 < facts.function_lets < lets:
        repeating = Plan(scope, {"": node}, "none")
        if facts.variable and repeating.size > _MOST_REPEATED * plan.size:
            return facts.sharing_function, _with_variables(plan, column)
        return facts.function, expression_text(repeating, column, Style())
    pattern = facts.sharing_function if lets and facts.sharing_function else facts.function
    return pattern, expression_text(plan, column, Style())


def _with_variables(plan: Plan, column: Spelling) -> str:
    dialect, names, (*stages, last) = plan.scope.dialect, plan.names(), plan.stages
    variables = {value: names[value] for stage in stages for value in stage.values}
    printer, lines = scalar_printer(Style(), column, variables), ["DECLARE"]
    for value, name in variables.items():
        # Text would otherwise take the arguments' collation, which may ignore case.
        kind = dialect.fill(dialect.columns.exact if value.kind == "text" else "{x}", x=dialect.types[value.kind])
        lead = dialect.fill(dialect.statements.variable, name=name, type=kind)
        lines += [*printer.remark(value.value, 1), f"  {lead}", *printer.lines(value.value, 2, tail=";")]
    result = last.values[0].value
    return "\n".join(
        [*lines, "BEGIN", *printer.remark(result, 1), *printer.lines(result, 1, "RETURN ", tail=";"), "END"]
    )
