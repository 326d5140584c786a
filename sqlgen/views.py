"""Pages as data, and their text, Markdown and HTML. Whatever a block holds is shown as typed."""

import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, Literal, get_args

from sqlgen.errors import InputError

Format = Literal["text", "markdown", "json"]

_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$@]|(?<![^\W_])_|_(?![^\W_])|^[#+=-](?![\d.])|(?<=^\d)[.)](?= )|:(?=//|\w+:)")
_FIGURE = re.compile(r"([-+−×]?[\d.,]+(e[-+]?\d+)?%?( to )?){1,2}|-?inf|NULL|")


@dataclass(frozen=True)
class Heading:
    text: str
    depth: int = 2


@dataclass(frozen=True)
class Table:
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]

    @property
    def is_numeric(self) -> list[bool]:
        return [all(_FIGURE.fullmatch(row[place]) for row in self.rows) for place in range(len(self.columns))]


@dataclass(frozen=True)
class Items:
    lines: Sequence[str]


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Chart:
    """Only HTML shows it."""

    svg: str
    caption: str


#: Plain text is a paragraph.
Block = str | Heading | Table | Items | Code | Chart


class Viewed:
    """A frozen dataclass that shows itself in a console, a notebook and a pull request."""

    def blocks(self) -> Iterable[Block]:
        raise NotImplementedError

    def view(self, format: Format = "text") -> str:
        """As text, Markdown or JSON."""
        if format not in get_args(Format):
            raise InputError(f"the format {format!r} must be text, markdown or json.")
        if format == "json":
            return json.dumps(self.to_dict(), indent=2, ensure_ascii=False) + "\n"
        return as_markdown(self.blocks()) if format == "markdown" else as_text(self.blocks())

    def to_dict(self) -> dict[str, object]:
        """The figures as plain lists and mappings."""
        return dict(_plain(self))

    def __str__(self) -> str:
        return self.view().rstrip("\n")

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return as_html(self.blocks())


def _plain(value: object) -> Any:
    if is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def filled_table(columns: Mapping[str, Sequence[str]]) -> Table:
    """Without the columns that hold nothing. A space after a title tells it from another of the same words."""
    kept = {title: cells for title, cells in columns.items() if any(cells)}
    return Table([title.strip() for title in kept], list(zip(*kept.values(), strict=True)))


def figure(value: float | None, digits: int = 4) -> str:
    """A number for reading: at least this many significant digits, with thousands separated."""
    if value is None or math.isnan(value):
        return ""
    if 1000 <= abs(value) < 1e15:
        places = max(0, digits - 1 - int(math.log10(abs(value))))
        return f"{value:,.{places}f}".rstrip("0").rstrip(".") if places else f"{value:,.0f}"
    return f"{value + 0.0:.{digits}g}"


def percent(share: float | None, *, signed: bool = False) -> str:
    """One decimal, or as many as show that a share is not 0."""
    if share is None or not math.isfinite(share):
        return ""
    sign = "+" if signed and share else ""
    return f"{100 * share:{sign}.1g}%" if 1e-6 < abs(share) < 0.0005 else f"{100 * share:{sign}z,.1f}%"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def printable(text: str) -> str:
    """On one line, with nothing that a terminal would act on."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def as_text(blocks: Iterable[Block]) -> str:
    return "\n\n".join(_text(block) for block in blocks if not isinstance(block, Chart)) + "\n"


def _text(block: str | Heading | Table | Items | Code) -> str:
    match block:
        case Heading(text, depth):
            return printable(text) + (f"\n{'=-'[depth - 1] * len(printable(text))}" if depth < 3 else "")
        case Table(columns, rows):
            lines = _aligned([list(map(printable, row)) for row in (columns, *rows)], block.is_numeric)
            return "\n".join("  ".join(["", *cells]).rstrip() for cells in lines)
        case Items(entries):
            return "\n".join(f"- {printable(line)}" for line in entries)
        case Code(text):
            return "\n".join(map(printable, text.rstrip("\n").split("\n")))
    return printable(block)


def _aligned(rows: Sequence[Sequence[str]], is_numeric: Sequence[bool]) -> list[list[str]]:
    widths = [min(60, max(map(len, cells))) for cells in zip(*rows, strict=True)]
    aligners = [str.rjust if right else str.ljust for right in is_numeric]
    return [[align(cell, width) for cell, width, align in zip(row, widths, aligners, strict=True)] for row in rows]


def as_markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join(_markdown(block) for block in blocks if not isinstance(block, Chart)) + "\n"


def _escaped(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", printable(text))


def _markdown(block: str | Heading | Table | Items | Code) -> str:
    match block:
        case Heading(text, depth):
            return f"{'#' * depth} {_escaped(text)}"
        case Table(columns, rows):
            header, *body = ([*map(_escaped, row)] for row in (columns, *rows))
            rule = ["---:" if right else "---" for right in block.is_numeric]
            return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, rule, *body))
        case Items(lines):
            return "\n".join(f"- {_escaped(line)}" for line in lines)
        case Code(text):
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
            return f"{fence}\n{text.rstrip()}\n{fence}"
    return _escaped(block)


def as_html(blocks: Iterable[Block]) -> str:
    return "\n".join(map(_html, blocks))


def _html(block: Block) -> str:
    from html import escape

    match block:
        case Heading(text, depth):
            return f"<h{depth}>{escape(text)}</h{depth}>"
        case Table(columns, rows):
            kinds = [' class="number"' if right else "" for right in block.is_numeric]

            def row(tag: str, cells: Sequence[str]) -> str:
                each = (f"<{tag}{kind}>{escape(cell)}</{tag}>" for cell, kind in zip(cells, kinds, strict=True))
                return f"<tr>{''.join(each)}</tr>\n"

            body = "".join(row("td", cells) for cells in rows)
            return f"<table>\n<thead>{row('th', columns)}</thead>\n<tbody>{body}</tbody></table>"
        case Items(lines):
            return f"<ul>{''.join(f'<li>{escape(line)}</li>' for line in lines)}</ul>"
        case Code(text):
            return f"<pre>{escape(text.rstrip())}</pre>"
        case Chart(svg, caption):
            return f"<figure>{svg}<figcaption>{escape(caption)}</figcaption></figure>"
    return f"<p>{escape(block)}</p>"
