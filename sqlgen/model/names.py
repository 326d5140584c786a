"""Names that do not clash."""

from collections.abc import Container, Iterable
from itertools import count


def unique_name(wanted: str, taken: Container[str]) -> str:
    """`wanted`, or the first of wanted_2, wanted_3 and so on that is free."""
    return wanted if wanted not in taken else next(n for i in count(2) if (n := f"{wanted}_{i}") not in taken)


class Names:
    """The names that are taken. SQL cannot tell apart those that differ only in letter case."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._folded = set(map(str.casefold, taken))

    def __contains__(self, name: object) -> bool:
        return str(name).casefold() in self._folded

    def take(self, wanted: str) -> str:
        name = unique_name(wanted, self)
        self._folded.add(name.casefold())
        return name
