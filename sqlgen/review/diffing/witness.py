"""Terms and formulas can be respelt past all algebra. Generated rows then decide, where they are able to."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sqlgen.errors import InputError
from sqlgen.model import (
    Calculation,
    Call,
    Choice,
    Expr,
    Factor,
    IsIn,
    IsMissing,
    Keyed,
    Outputs,
    Scored,
    input_names,
    text_of,
    walk,
)
from sqlgen.model.functions import FUNCTIONS
from sqlgen.reference import Evaluation, Rows, evaluate, scores_of
from sqlgen.reference.edge_rows import edge_rows
from sqlgen.reference.sensitivity import TOLERANCE, relative_errors, scales_of
from sqlgen.review.diffing.algebra import meaning
from sqlgen.review.diffing.changes import Change
from sqlgen.review.diffing.result import score_text

#: Generated rows try each input on its own, up to about this many.
_MOST_TRIED = 300
_MIXED_ROWS = 5_000


def rows_can_decide(changes: Sequence[Change], sides: Sequence[Calculation]) -> bool:
    """Whether `changes` may be only a respelling, and one that rows which move one input at a time would show up."""
    reshaped = {change.value for change in changes if change.kind in ("term", "edge")}
    is_rebuilt = any(change.kind == "value" for change in changes)
    for change in changes:
        if change.kind == "response" or (change.kind == "case" and not is_rebuilt):
            return False
        if change.kind == "coefficient" and change.value not in reshaped:
            return False
    old, new = (dict(_rules(side)) for side in sides)
    tested = {name for key in old.keys() ^ new.keys() for name in (old | new)[key]}
    return len(tested) <= 1 and max(len(side.inputs) for side in sides) <= _MOST_TRIED


def _rules(calculation: Calculation) -> Iterator[tuple[tuple[str, ...], list[str]]]:
    """Each term or formula that holds a test, with the inputs that decide where it applies."""
    for value in calculation.needed.values():
        pieces: list[Sequence[Factor]] = [[factor] for factor in value.factors]
        if isinstance(value, Scored):
            offset = [value.model.offset] if value.model.offset else []
            pieces = [*(term.factors for term in value.model.terms()), offset]
        choosing = [value.by] if isinstance(value, Choice) else []
        for factors in pieces:
            if tests := [node for factor in factors for node in walk(factor) if _is_test(node)]:
                keyed = [factor for factor in (*factors, *choosing) if isinstance(factor, Keyed)]
                key = tuple(sorted(meaning(f) if isinstance(f, Expr) else text_of(f) for f in factors))
                # No row is sure to meet a test on a test, or on a remainder. It counts as one more input.
                inner = (part for test in tests if isinstance(test, Call) for part in test.arguments)
                is_hidden = any(_is_test(node) for part in inner for node in walk(part))
                yield key, [*input_names(*tests, *keyed), *[""] * is_hidden]


def _is_test(node: Factor) -> bool:
    is_step = isinstance(node, Call) and FUNCTIONS[node.function].steps and not FUNCTIONS[node.function].takes_digits
    return is_step or isinstance(node, IsIn | IsMissing)


def evaluations_of(sides: Sequence[Calculation], table: pa.Table) -> list[Evaluation]:
    return [evaluate(side, Rows(side.inputs, table), Outputs()) for side in sides]


def witness(
    sides: Sequence[Calculation], shared: Sequence[tuple[str, str]], usual: Sequence[pa.Table]
) -> Change | None:
    """A generated row that the two score differently, if there is one."""
    for side, own, other in zip(sides, usual, reversed(usual), strict=True):
        table = edge_rows(side)
        filler = other.take(np.arange(len(table)) % len(other))
        for name in sorted(set(other.column_names) - set(table.column_names)):
            table = table.append_column(name, filler[name])
        random = np.random.default_rng(0)
        mixed = [_mixed(column, len(own), random) for column in table.columns]
        table = pa.concat_tables([table, pa.table(mixed, table.column_names)])
        try:
            evaluations = evaluations_of(sides, table)
        except InputError:
            return Change("score", "types", "one reads a column as another type than the other does")
        (old, new), (old_scales, new_scales) = map(scores_of, evaluations), map(scales_of, evaluations)
        for before, after in shared:
            was, now = old[before], new[after]
            was, now = (was, now) if was.dtype == now.dtype else (was.astype(object), now.astype(object))
            errors = relative_errors(now, was, old_scales[before] + new_scales[after])
            if (errors > TOLERANCE).any():
                row = int(np.argmax(errors))
                inputs = ", ".join(f"{name} = {table[name][row].as_py()!r}" for name in table.column_names[:12])
                return Change("score", after, f"was {score_text(was[row])}; now {score_text(now[row])}, at {inputs}")
    return None


def _mixed(column: pa.ChunkedArray, usual: int, random: np.random.Generator) -> pa.ChunkedArray:
    """Values to meet those of other columns: any of its own, then mostly edges and extremes, then NULLs."""
    special = column.filter(pc.invert(pc.is_in(column, column[:usual].combine_chunks()))).unique()
    pools = [column.combine_chunks(), pa.concat_arrays([special, column[:3].combine_chunks()])]
    drawn = [pool.take(random.integers(len(pool), size=_MIXED_ROWS)) for pool in pools]
    is_null = random.random(_MIXED_ROWS) < np.linspace(0, 1, _MIXED_ROWS)
    return pa.chunked_array([*drawn, pc.if_else(is_null, None, drawn[0])])
