"""Which input a table's levels belong to, from its headings, its titles and the sample."""

import re
from collections.abc import Collection, Mapping, Sequence

from sqlgen.readers.coefficients.bands import is_range
from sqlgen.readers.coefficients.headings import FOOTNOTE
from sqlgen.readers.coefficients.levels import is_policy_label
from sqlgen.readers.core.contract import Blank
from sqlgen.readers.core.sample import Sample
from sqlgen.readers.rating import wording
from sqlgen.readers.rating.blocks import Block, NotUnderstood
from sqlgen.readers.rating.keys import Key
from sqlgen.readers.rating.wording import plain


class Namer:
    def __init__(self, sample: Sample, stated: Mapping[str, str]) -> None:
        self.sample, self._stated = sample, stated
        self._columns = sample.columns
        self._inputs: dict[str, None] = {}  # of the tables read so far
        self.answered: set[str] = set()  # those of the stated names that were a heading or a title

    def input_of(self, key: Key, titles: Sequence[str]) -> str:
        """The heading names the input, unless a title says it more fully, as `Vehicle age` does over `Age`."""
        titles = [title for title in titles if title and (self._columns or not FOOTNOTE.match(title))]
        if wording.LEVEL.fullmatch(plain(key.heading)):
            captions = [*titles, key.heading] if key.heading else titles
        else:
            fuller = [title for title in titles if _words(key.heading) <= _words(title) and self._columns]
            captions = [*fuller, key.heading, *titles]
        if name := self._answer(captions) or next(filter(None, map(self.column, captions)), None):
            self._inputs[name] = None
            return name
        if not captions:
            raise NotUnderstood("it has no heading that names a column")
        caption = captions[0] if wording.LEVEL.fullmatch(plain(key.heading)) else key.heading
        fitting = self._text_columns_with(key.labels)
        if len(fitting) == 1 and (_words(fitting[0]) < _words(caption) or _words(caption) < _words(fitting[0])):
            return fitting[0]  # as `Fuel type` finds fuel
        answer = {"terms": {caption: fitting[0] if len(fitting) == 1 else Blank("COLUMN")}}
        raise NotUnderstood(f"the sample has no column {caption!r}", {"to name its column": answer})

    def inputs_of_grid(self, side: Key, top: Sequence[str], block: Block) -> tuple[str, str] | None:
        """The inputs down the side and across the top. None if nothing shows a second input."""
        if stated := self._answer([block.address]):
            down, _, across = stated.partition(":")
            return down, across
        pairs, is_ordered = self._pairs(side, top, block)
        both_ways = list(dict.fromkeys([*pairs, *(pair[::-1] for pair in pairs)]))
        fitting = [pair for pair in both_ways if self._fits(pair[0], side.labels) and self._fits(pair[1], top)]
        if len(fitting) == 1 or (is_ordered and len(pairs) == 1):
            return fitting[0] if len(fitting) == 1 else pairs[0]
        if not pairs and any(map(is_range, top)):
            answer = {"terms": {block.address: Blank("DOWN:ACROSS")}}
            raise NotUnderstood("it does not name the inputs of its grid", {"to name their columns": answer})
        if not pairs:
            return None
        answers = {
            f"for {down} down the side": {"terms": {block.address: f"{down}:{across}"}}
            for down, across in fitting or both_ways
        }
        raise NotUnderstood("it does not show which input runs down the side, and which across the top", answers)

    def _pairs(self, side: Key, top: Sequence[str], block: Block) -> tuple[list[tuple[str, str]], bool]:
        """The pairs that a grid may cross, and whether it shows which of the two is down the side."""
        if len(corner := self._named(wording.crossed(side.heading))) == 2:
            return [(corner[0], corner[1])], "\\" in side.heading or "/" in side.heading
        crossed = self._named([piece for title in block.titles for piece in wording.crossed(title)])
        titled = crossed or (self._named(block.titles) if self._columns else [])
        if not (own := self._named([side.heading])):
            return [(titled[0], titled[1])] if len(titled) > 1 else [], False
        others = [name for name in titled if name != own[0]][:1] or self._text_columns_with(top)
        return [(own[0], other) for other in others], True

    def _named(self, captions: Sequence[str]) -> list[str]:
        """A grid may shorten the name of an input that has its own table: `Age` for `Driver age`."""
        names = []
        for caption in filter(None, captions):
            longer = [name for name in self._inputs if _words(caption) and _words(caption) <= _words(name)]
            found = self.column(caption)
            names.append(longer[0] if len(longer) == 1 and not (found and self._columns) else found)
        return list(dict.fromkeys(filter(None, names)))

    def _answer(self, captions: Sequence[str]) -> str | None:
        for caption in filter(self._stated.__contains__, captions):
            self.answered.add(caption)
            return self._stated[caption]
        return None

    def column(self, caption: str) -> str | None:
        *_, shortest = spellings = list(wording.names_in(caption))
        if name := self._answer(spellings) or next(filter(None, map(self.sample.column, spellings)), None):
            return name
        if not self._columns:
            return shortest or None
        reordered = [name for name in self._columns if _words(name) == _words(shortest)]  # as "Age of driver" is
        return reordered[0] if len(reordered) == 1 else None

    def _text_columns_with(self, labels: Collection[str]) -> list[str]:
        return [name for name in self._columns if self.sample.kind(name) == "text" and self._fits(name, labels)]

    def _fits(self, name: str, labels: Collection[str]) -> bool:
        """Whether the sample's column could have these levels or bands."""
        if (known := self.sample.levels(name)) is None:
            return True
        labels = [label for label in labels if not is_policy_label(label)]
        if known.kind == "text" or not any(map(is_range, labels)):
            return 2 * sum(label in known for label in labels) >= min(len(labels), len(known.values))
        edges = [float(edge.replace(",", "")) for label in labels for edge in re.findall(r"\d[\d,]*\.?\d*", label)]
        inner = sorted(edges)[1:-1] or edges
        return all(float(known.values[0]) <= edge <= float(known.values[-1]) for edge in inner)


def _words(caption: str) -> set[str]:
    return set(plain(caption).split()) - {"of", "the", "s"}
