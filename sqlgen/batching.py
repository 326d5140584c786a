"""Cutting a list, an array or a table into runs of one length."""

from typing import Any, Protocol, TypeVar


class _Slices(Protocol):
    def __len__(self) -> int: ...

    def __getitem__(self, rows: slice, /) -> Any: ...


Whole = TypeVar("Whole", bound=_Slices)


def batches(items: Whole, size: int) -> list[Whole]:
    """Slices of `items`, each of `size` but the last. A `range` gives runs of positions."""
    return [items[at : at + size] for at in range(0, len(items), size)]
