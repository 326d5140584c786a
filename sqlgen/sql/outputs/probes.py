"""Columns that tell about a row and are no score: why it is NULL, and how its inputs are read."""

from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

from sqlgen.model import Basis, Calculation, Categorical, Choice, Factor, Input, Keyed, Outputs
from sqlgen.model.null_causes import Cause, null_causes
from sqlgen.model.outputs import NULL_REASON
from sqlgen.sql.outputs.values import Written
from sqlgen.sql.terms.arithmetic import expression
from sqlgen.sql.terms.lookups import chosen, complete, keys_of
from sqlgen.sql.terms.predictors import basis_function
from sqlgen.sql.terms.readings import Reader
from sqlgen.sql.tree.nodes import AND, Node, call, case, chain, compare
from sqlgen.sql.tree.scope import Scope


class Probe(NamedTuple):
    """A further column for `select_sql`.

    - value: the input before its policies, NULL where it is missing: exact text, a double, or 1 and 0.
    - shown: the input as text for people.
    - position: its place among its levels, from 0; NULL if it is missing or unseen.
    - factor: an expression's value, or the place of a row's level or band, after the policies of `inputs`.
    - cause: the place in `cause_texts` of the reason that an output is NULL.
    """

    kind: Literal["value", "shown", "position", "factor", "cause"]
    subject: Input | Factor | None = None
    inputs: Mapping[str, Input] | None = None
    #: For a lone model: NULL in rows that have a score, which saves the work there.
    if_unscored: bool = False


def cause_texts(calculation: Calculation) -> list[str]:
    causes = (cause for listed in null_causes(calculation).values() for cause in listed)
    return list(dict.fromkeys(cause.text for cause in causes if cause.kind != "earlier"))


def output_nodes(
    scope: Scope, calculation: Calculation, outputs: Outputs, probes: Mapping[str, Probe]
) -> dict[str, Node]:
    """Every column that a query adds, by name."""
    columns, written = outputs.columns(calculation), Written(scope, calculation, outputs)

    def in_words(reader: Reader, cause: Cause) -> Node:
        if cause.kind != "unseen" or not cause.input:
            return scope.dialect.text(cause.text)
        return scope.concat(
            [scope.dialect.text(f"{cause.text} '"), reader.shown(cause.input.name), scope.dialect.text("'")]
        )

    nodes = {
        name: _reason(written, in_words) if output == NULL_REASON else written.parts[output.value][output.part]
        for name, output in columns.items()
    }
    return nodes | {name: _probed(written, probe) for name, probe in probes.items()}


def _probed(written: Written, probe: Probe) -> Node:
    scope, subject = written.scope, probe.subject
    if probe.if_unscored:
        (name,) = written.calculation.values
        return case([(compare(written.main(name), "IS", "NULL"), _probed(written, probe._replace(if_unscored=False)))])
    if subject is None:
        places = {text: str(place) for place, text in enumerate(cause_texts(written.calculation))}
        return _reason(written, lambda _, cause: places[cause.text])
    if not isinstance(subject, Input):
        return _factor(Reader(scope, probe.inputs or {}), subject)
    name = subject.name
    if probe.kind == "position":
        plain = Input(name, subject.type, subject.column, subject.data_levels)
        return complete(
            Reader(scope, {name: plain}), Categorical(name), {level: subject.positions[level] for level in plain.levels}
        )
    reader = Reader(scope, {name: subject})
    if probe.kind == "shown":
        return reader.shown(name)
    return reader.key(name) if subject.type == "text" else reader.present(name, as_shown=True)


def _factor(reader: Reader, factor: Factor) -> Node:
    """A value that is NULL where the factor is."""
    if isinstance(factor, Keyed):
        return complete(reader, factor, {key: place for place, key in enumerate(keys_of(reader, factor))})
    if isinstance(factor, Basis):
        return reader.scope.finite(basis_function(reader, factor, 0))
    return expression(reader, factor, screened=True)


def _reason(written: Written, spelt: Callable[[Reader, Cause], Node]) -> Node:
    """The first cause that holds, of the first output that is NULL."""
    scope, calculation = written.scope, written.calculation
    reasons: dict[str, Node] = {}
    for name, causes in null_causes(calculation).items():
        reader, branches = written.readers[name], []
        for cause in causes[:-1]:
            is_earlier = cause.input and cause.kind == "earlier"
            result = (
                reasons[calculation.results[cause.input.column].value]
                if is_earlier and cause.input
                else spelt(reader, cause)
            )
            if tests := _tests(written, name, cause):
                branches.append((chain(AND, "AND", tests), result))
        found = scope.first_match(None, branches, spelt(reader, causes[-1]))
        reasons[name] = case([(compare(written.main(name), "IS", "NULL"), found)])
        if not calculation.lone:
            reasons[name] = scope.step(f"{name}_null_reason", reasons[name], "diagnosed", "tidy", "text")
    first, *others = (reasons[name] for name in calculation.outputs or calculation.values)
    return call("COALESCE", [first, *others]) if others else first


def _tests(written: Written, name: str, cause: Cause) -> list[Node]:
    """All must hold. There are none for a cause that the dialect cannot have."""
    reader, value = written.readers[name], written.calculation.values[name]
    tests: list[Node] = []
    if cause.keys and isinstance(value, Choice):
        tests.append(
            compare(reader.scope.share("case", chosen(reader, value.by, dict.fromkeys(cause.keys, "1"))), "=", "1")
        )
    if cause.factor:
        factor = cause.factor
        tests.append(
            compare(
                complete(reader, factor, {}) if isinstance(factor, Keyed) else _factor(reader, factor), "IS", "NULL"
            )
        )
    if not cause.input:
        return tests
    source = cause.input.name
    if cause.kind == "invalid":
        return [*tests, reader.is_invalid(source, value.factors)]
    if cause.kind in ("missing", "earlier"):
        return [*tests, reader.is_missing(source)]
    if cause.kind == "infinite" and reader.is_finite(source):
        return []
    known = (
        complete(reader, Categorical(source), {}) if cause.kind == "unseen" else reader.number(source, screened=True)
    )
    return [*tests, compare(known, "IS", "NULL"), compare(reader.nullable(source), "IS NOT", "NULL")]
