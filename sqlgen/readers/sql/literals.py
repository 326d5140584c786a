"""A query's text literals, and which spellings count as one where a dialect ignores letter case."""

from collections.abc import Iterable
from functools import cached_property

from sqlglot import exp

from sqlgen.readers.core.symbolic.spellings import Spellings


def folded(text: str) -> str:
    """What is left to compare where letter case and trailing spaces are ignored."""
    return text.casefold().rstrip(" ")


def text_literals(node: exp.Expr) -> list[exp.Expr]:
    return [each for each in node.find_all(exp.Literal, exp.National) if not each.is_number]


def _grouped(texts: Iterable[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for text in dict.fromkeys(texts):
        groups.setdefault(folded(text), []).append(text)
    return groups


class Literals:
    def __init__(self, query: exp.Select, spellings: Spellings) -> None:
        self._query, self._spellings = query, spellings
        self._held: dict[str, dict[str, list[str]]] = {}
        #: By column, the one spelling that DuckDB, which minds case, is given for each that counts as the same.
        self.respelled: dict[str, dict[str, str]] = {}

    @cached_property
    def _typed(self) -> dict[str, list[str]]:
        return _grouped(each.name for each in text_literals(self._query))

    @cached_property
    def longest(self) -> int:
        return max((len(text) for texts in self._typed.values() for text in texts), default=0)

    def typed_like(self, text: str) -> list[str]:
        """The query's spellings of it. The first stands for them all."""
        return self._typed.get(folded(text), [text])

    def equal_to(self, column: str, text: str) -> list[str]:
        """Its other spellings, in the query or in the column."""
        if column not in self._held:
            self._held[column] = _grouped(self._spellings.of(column))
        typed = self.typed_like(text)
        alike = dict.fromkeys([*typed, *self._held[column].get(folded(text), ())], typed[0])
        if len(alike) > 1:
            self.respelled.setdefault(column, {}).update(alike)
        return [each for each in alike if each != text]
