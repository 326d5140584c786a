"""The query as its proof runs it: on the trial's rows, and with NULL for each column that was not read."""

from sqlglot import ErrorLevel, exp, parse_one

from sqlgen.readers.core.features import balanced
from sqlgen.readers.sql.functions.arithmetic import chain_of_sum
from sqlgen.readers.sql.functions.calls import TRUNCATED
from sqlgen.readers.sql.habits import Habits
from sqlgen.readers.sql.relations import Query, name_of, star_of

TABLE, ROW = "sqlgen_trial", "sqlgen_row"
#: An engine's time grows much faster than a flat sum's length, and some refuse a few hundred terms.
_LONGEST_SUM = 40


def trial_query(reader: Query, *, is_native: bool) -> str:
    """This takes the tree apart. Each row of the result has its number in the column ROW."""
    query = reader.query
    _prune(query, reader)
    if not is_native:
        _keep_meaning(query, reader)
    _group_sums(query)
    return query.sql(reader.dialect.sqlglot, copy=False, comments=False, unsupported_level=ErrorLevel.IGNORE)


def _prune(query: exp.Select, reader: Query) -> None:
    trace = reader.trace

    def exists(column: exp.Expr) -> bool:
        return id(column) in trace.needed or (isinstance(column, exp.Column) and reader.columns.is_read(column.this))

    for cte in list(query.find_all(exp.CTE)):
        if id(cte) not in trace.needed and cte.parent:
            (cte if len(cte.parent.expressions) > 1 else cte.parent).pop()
    for select in trace.visited.values():
        items = select.expressions
        select.set("expressions", [item if id(item) in trace.needed else _blank(item) for item in items])
        for star in filter(None, map(star_of, select.expressions)):
            star.set("replace", [each for each in star.args.get("replace") or () if id(each) in trace.needed] or None)
            star.set("except_", list(filter(exists, star.args.get("except_") or ())) or None)
    for select in trace.selects.values():
        select.set("limit", None)
        if trace.joins_back and id(select) in trace.distinct:
            continue
        for clause in ("where", "order", "offset", "distinct", "into", "windows", "settings", "sample"):
            select.set(clause, None)
        if id(select) not in trace.numbered:
            select.append("expressions", exp.column(ROW))
    for table in trace.tables:
        table.replace(
            exp.Table(this=exp.to_identifier(TABLE), alias=table.args.get("alias") or exp.TableAlias(this=table.this))
        )
    for column in query.find_all(exp.Column):
        column.set("db", None)
        column.set("catalog", None)


def _blank(item: exp.Expr) -> exp.Expr:
    return exp.Alias(this=exp.Null(), alias=name) if (name := name_of(item)) else exp.Null()


def _keep_meaning(query: exp.Select, reader: Query) -> None:
    """What a translation to DuckDB would lose."""
    for node in reversed(list(query.walk())):  # children first
        if plain := reader.restated.get(id(node)):
            node.replace(_filled_in(plain, node))
        elif (same := _for_duckdb(node, reader.habits)) is not None:
            node.replace(same)


def _filled_in(plain: str, x: exp.Expr) -> exp.Expr:
    whole = exp.Paren(this=parse_one(plain))
    for hole in list(whole.find_all(exp.Placeholder)):
        hole.replace(exp.Paren(this=x.copy()))
    return whole


def _for_duckdb(node: exp.Expr, habits: Habits) -> exp.Expr | None:
    match node:
        case exp.Literal(is_string=False, name=digits) if "." in digits and "e" not in digits.lower():
            node.set("this", f"{digits}e0")  # DuckDB refuses a product of decimals with more than 38 places
        case exp.DataType(this=exp.DataType.Type.DECIMAL, expressions=[]):
            return exp.DataType.build("DOUBLE" if habits.bare_scale is None else f"DECIMAL(38, {habits.bare_scale})")
        case exp.Like() if habits.ignores_case:
            return exp.ILike(**node.args)
        case exp.Round(args={"decimals": exp.Literal(name=places)}):
            scale = exp.Literal.number(f"1e{places}")  # sqlglot would cast a double to three places first
            scaled = exp.Mul(this=exp.Paren(this=node.this), expression=scale)
            cuts = (mode := node.args.get("truncate")) and mode.name != "0"  # SQL Server's third argument
            whole = _filled_in(TRUNCATED, scaled) if cuts else exp.Round(this=scaled)
            return exp.Paren(this=exp.Div(this=whole, expression=scale.copy(), typed=True))
        case exp.Paren(this=exp.Predicate() | exp.Connector() | exp.Not(), parent=exp.Add() | exp.Sub() | exp.Mul()):
            return exp.Cast(this=node.this, to=exp.DataType.build("INT"))
        case exp.Anonymous(name=name, expressions=[*pairs, otherwise]) if name.lower() == "multiif":
            arms = [exp.If(this=test, true=result) for test, result in zip(pairs[::2], pairs[1::2], strict=False)]
            return exp.Case(ifs=arms, default=otherwise)
        case exp.CTE():  # or its planner may copy each stage's formulas into the next, over and over
            node.set("materialized", True)
        case exp.Join(this=exp.Lateral(args={"cross_apply": False}) as lateral):  # OUTER APPLY
            lateral.set("cross_apply", None)
            return exp.Join(this=lateral, side="LEFT", on=exp.true())
    return None


def _group_sums(query: exp.Select) -> None:
    inner: set[int] = set()
    for top in list(query.find_all(exp.Add, exp.Sub)):
        if id(top) in inner:
            continue
        links = chain_of_sum(top)
        inner.update(map(id, links))
        if len(links) > _LONGEST_SUM:
            top.replace(whole := exp.Paren())
            terms = [
                exp.Neg(this=exp.Paren(this=link.expression)) if isinstance(link, exp.Sub) else link.expression
                for link in links
            ]
            whole.set(
                "this", balanced(lambda a, b: exp.Paren(this=exp.Add(this=a, expression=b)), [links[0].this, *terms])
            )
