"""Which of a query's columns are its scores."""

import logging
from collections.abc import Collection, Mapping

from sqlglot import exp

from sqlgen.errors import InputError, did_you_mean, listing, option
from sqlgen.readers.core.symbolic.nodes import Node, descendants, leaves
from sqlgen.readers.core.symbolic.operations import apply
from sqlgen.readers.sql.relations import Query
from sqlgen.readers.sql.values import Cell, Edited, Typed


def output_nodes(reader: Query, column: str | None) -> dict[str, Node]:
    """That column; or all that the query computes, except those that only tidy text or prepare one input."""
    cells = {cell.name: cell for cell in reader.final_row().cells.values()}
    if column is not None:
        name = next((name for name in (column, *cells) if name in cells and name.casefold() == column.casefold()), None)
        if name is None:
            hint = did_you_mean(column, cells)
            raise InputError(f"the query gives no column {column!r}.{hint} It gives {listing(cells)}.")
        cells = {name: cells[name]}
    else:
        cells = {name: cell for name, cell in cells.items() if _may_be_score(reader, cell, is_alone=len(cells) == 1)}
    nodes = {name: node for name, cell in cells.items() if (node := reader.plain(cell.value).node).children}
    if not nodes:
        subject = f"the column {column!r}" if column else "the query"
        raise InputError(f"{subject} computes nothing: it gives only constants and columns as they are.")
    read = _read_by(nodes.values())
    # A table's labels or weights may have been folded into what reads them.
    steps = [name for name, node in nodes.items() if len(node.columns) == 1 and (node.is_table or node in read)]
    if steps := [name for name in steps if any(nodes[name].columns < other.columns for other in nodes.values())]:
        logging.getLogger("sqlgen").info("Each of %s only prepares an input, and is not an output.", listing(steps))
    return {name: node for name, node in nodes.items() if name not in steps}


def main_output(nodes: Mapping[str, Node]) -> str | None:
    """The number that the others lead up to, if there is one. A flag or a numbered grade comes after it."""
    numbers = {name: node for name, node in nodes.items() if not node.gives_text}
    numbers = {name: node for name, node in numbers.items() if not node.is_table} or numbers
    read = _read_by(numbers.values())
    finals = {node: name for name, node in numbers.items() if node not in read}
    # Of two classes' probabilities, either may be written as 1 minus the other.
    if len(finals) != 1 or any(apply("-", 1, node) in finals for node in numbers.values()):
        return None
    return next(iter(finals.values()))


def _read_by(nodes: Collection[Node]) -> set[Node]:
    return set(descendants(*(child for node in nodes for child in node.children)))


def _may_be_score(reader: Query, cell: Cell, *, is_alone: bool) -> bool:
    if cell.item and not cell.item.find(exp.Column, exp.Window, exp.AggFunc, exp.Select):  # such as CURRENT_DATE
        return False
    try:
        value = cell.value
    except InputError as error:
        if is_alone:
            raise
        remedy = f"If the score does not need {cell.name}, name the score with {option('column')}."
        raise InputError(f"{error} {remedy}") from None
    tidied = value.text if isinstance(value, Edited) else value
    if not isinstance(tidied, Typed) or (tidied is value and (tidied.kind != "text" or tidied.node.is_table)):
        return True
    for leaf in leaves(tidied.node):  # the proof still runs it
        reader.columns.show(leaf, "text")
    return False
