"""Text in a graph: the numbers that it spells, and the edits that a source makes before it looks it up."""

import logging
import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from sqlgen.errors import InputError, listing
from sqlgen.model import level_of, level_text
from sqlgen.model.levels import BOOLEANS
from sqlgen.readers.core.contract import Blank, ask
from sqlgen.readers.core.sample import Sample
from sqlgen.readers.core.symbolic.nodes import NULL, UNKNOWN, Constant, Field, Node
from sqlgen.readers.core.symbolic.operations import constant, map_leaves, recode


@dataclass
class Spellings:
    """A spec matches text exactly, so an edit is made here, to each spelling that a column is known to hold."""

    sample: Sample
    #: The spellings that the source itself lists for a column.
    listed: Mapping[str, Collection[str]] = field(default_factory=dict)
    #: Each edited column, with the only spellings that have a score.
    closed: dict[str, list[str]] = field(default_factory=dict)
    asked: bool = False

    def of(self, column: str) -> list[str]:
        known = self.sample.levels(column)
        return list(dict.fromkeys([*self.listed.get(column, ()), *map(level_text, known.values if known else ())]))

    def edited(self, node: Node, edit: Callable[[str], str | float | None]) -> Node:
        def of_leaf(leaf: Node) -> Node:
            if isinstance(leaf, Constant):
                return leaf if leaf is NULL else constant(edit(text_of(leaf)))
            if not isinstance(leaf, Field):
                raise InputError("a text function of a computed number is not supported. Compute it as a column first.")
            if spellings := self.of(leaf.column):
                self.closed[leaf.column] = spellings
                return recode(leaf, {text: constant(edit(text)) for text in spellings}, UNKNOWN, NULL)
            self.asked = True
            ask(
                f"The text of {leaf.column!r} is edited (its case or length, say) before it is looked up. A spec "
                "matches text exactly, so it needs the spellings that the column holds.",
                {
                    "rows that hold every spelling": {"data": Blank("FILE")},
                    "or the spellings themselves": {"levels": {leaf.column: Blank("A,B,C")}},
                },
            )
            return leaf

        return map_leaves(node, of_leaf)

    def note(self) -> None:
        if self.closed:
            message = "The source edits the text of %s, so a spelling that the spec does not list gives NULL."
            logging.getLogger("sqlgen").warning(message, listing(self.closed))


def text_of(node: Constant) -> str:
    return node.value if isinstance(node.value, str) else str(node.value).removesuffix(".0")


def number_of(text: str) -> float | int:
    """An int only where a double would lose digits."""
    word = text.strip().lower()
    if word.lstrip("+-") in ("nan", "inf", "infinity"):
        return math.nan if "nan" in word else float(word)
    number = level_of(word, "integer" if word.lstrip("+-").isdecimal() and len(word) < 20 else "number")
    if (number := BOOLEANS.get(word, number)) is None or isinstance(number, str):
        raise InputError(f"the text {text!r} is used as a number.")
    return number


def as_number(node: Node) -> Node:
    """With any text among its results read as the number that it spells."""

    def of_leaf(leaf: Node) -> Node:
        return constant(number_of(leaf.value)) if isinstance(leaf, Constant) and isinstance(leaf.value, str) else leaf

    return map_leaves(node, of_leaf) if node.gives_text else node


def as_text(node: Node) -> Node:
    return map_leaves(
        node, lambda leaf: constant(text_of(leaf)) if isinstance(leaf, Constant) and leaf is not NULL else leaf
    )
