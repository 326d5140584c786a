"""A tree as text: parentheses where they are needed, and a line break only where a line is full or lists a number."""

import re
from collections.abc import Callable
from textwrap import wrap
from typing import NamedTuple

from sqlgen.sql.tree import nodes
from sqlgen.sql.tree.nodes import Bracketed, Case, Field, Named, Node, Noted, Operation, Reference, Source

#: Anything else might end a comment or a function's body, or be taken up by a client.
_UNSAFE_IN_COMMENT = re.compile(r"[^\w .,:()\[\]<>=!+*/^&|-]")
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+(e[-+][0-9]+)?)?")
_DEEPEST = 16  # more indents would leave no room, and grow with the square of the nesting
_TIGHT_WIDTH = 2_000
_ROUNDED = "To fit a view, lists give 14 digits."
_SHORTEST_OPENING = 24  # a CASE or call that has less room than this starts on the next line
_LONGEST_TYPE = 12  # room for a cast, which cannot start a line

Plain = str | Operation | Bracketed | Case


class Style(NamedTuple):
    indent: str = "  "
    width: int = 100
    spacious: bool = False  # a line for each selected column, and an empty one between CTEs
    comments: bool = True
    compact: bool = False  # many coefficients a line, for SQL that would otherwise be too long
    tight: bool = False  # and no character that such a list can do without
    rounded: bool = False  # and only 14 digits of each coefficient there

    def indented(self, text: str, depth: int) -> str:
        """Text from a dialect file or template, which indents by two spaces, in this style."""
        return re.sub(r"(?m)^((?:  )*)(?=.)", lambda spaces: self.indent * (depth + len(spaces[1]) // 2), text)


#: What sqlfluff's default rules ask for.
LINTED = Style("    ", 80, spacious=True)


class Printer:
    """`resolve` gives a reference's name, or the value to write in its place."""

    def __init__(self, style: Style, resolve: Callable[[Reference], Node], said: set[str] | None = None) -> None:
        self.style, self.resolve = style, resolve
        self._said = set() if said is None else said  # the remarks that the query has made already
        self._lines: list[str] = []
        self._line = self._note = ""
        self._depth = 0

    def lines(
        self, node: Node, depth: int, lead: str = "", alias: str = "", tail: str = "", room: int = 0
    ) -> list[str]:
        """`lead`, the node, its alias and `tail`, indented by `depth`. A single line leaves `room` for more."""
        self._lines, self._line, self._depth = [], self.style.indent * depth + lead, depth
        alias = alias and f"AS {alias}"
        self._write(node, depth, len(alias + tail) + bool(alias) + room)
        plain = self._plain(node)
        ends_a_sum = isinstance(plain, Operation) and self._lines
        if alias and (ends_a_sum or not self._fits(f" {alias}{tail}")):
            self._break(depth + self.style.spacious)
        self._line += (" " * bool(alias and self._line.strip())) + alias + tail
        self._break(0)
        return self._lines

    def remark(self, node: Node, depth: int) -> list[str]:
        """The comments of a whole column, but for those that an earlier one had too."""
        remarks = []
        while isinstance(node, Named | Noted):
            remarks += [node.comment] if isinstance(node, Noted) and node.comment not in self._said else []
            node = node.node if isinstance(node, Noted) else self.resolve(node)
        self._said.update(remarks)
        return [line for remark in remarks for line in self.comment(remark, depth)]

    def comment(self, text: str, depth: int) -> list[str]:
        lead = self.style.indent * depth + "-- "
        safe = _UNSAFE_IN_COMMENT.sub("_", text) if self.style.comments else ""
        return wrap(
            safe, max(self.style.width, len(lead) + 20), initial_indent=lead, subsequent_indent=lead, max_lines=3
        )

    def flat(self, node: Node, room: int, weakest: int = nodes.CLAUSE) -> str | None:
        """The node on one line, if that takes no more than `room`."""
        node = self.operand(node, weakest)
        if isinstance(node, str):
            return node if len(node) <= room and "\n" not in node else None
        if node.tall or room < 0:
            return None
        text = ""
        for before, part, strength in _pieces(node):
            if (piece := self.flat(part, room - len(text) - len(before), strength)) is None:
                return None
            text += before + piece
        return text

    def _plain(self, node: Node) -> Plain:
        while isinstance(node, (Noted, Named, Source, Field)):
            node = node.node if isinstance(node, Noted) else self.resolve(node)
        return node

    def operand(self, node: Node, weakest: int) -> Plain:
        node = self._plain(node)
        if isinstance(node, Operation):
            strength = node.strength
        else:
            strength = nodes.SIGN if isinstance(node, str) and node[:1] == "-" else nodes.ATOM
        return node if strength >= weakest else Bracketed("", "()", (node,))

    def _fits(self, text: str) -> bool:
        return len(self._line) + len(text) <= self.style.width

    def _break(self, depth: int) -> None:
        if self._note and self.style.comments and not self.style.compact:
            beside = f"  -- {_UNSAFE_IN_COMMENT.sub('_', self._note)}".rstrip()
            self._lines += [] if self._fits(beside) else self.comment(self._note, self._depth)
            self._line += beside if self._fits(beside) else ""
        self._lines.append(self._line.rstrip())
        self._depth = min(depth, _DEEPEST)
        self._line, self._note = self.style.indent * self._depth, ""

    def _try_flat(self, before: str, node: Node, tail: int, weakest: int = nodes.CLAUSE) -> bool:
        text = self.flat(node, self.style.width - len(self._line) - len(before) - tail, weakest)
        self._line += "" if text is None else before + text
        return text is not None

    def _write(self, node: Node, depth: int, tail: int = 0, weakest: int = nodes.CLAUSE) -> None:
        """`tail` is how many characters must fit after it."""
        node = self.operand(node, weakest)
        if isinstance(node, str) and "\n" in node:  # a table
            *lines, self._line = (self._line + self.style.indented(node, depth).lstrip()).split("\n")
            self._lines += lines
        elif isinstance(node, str):
            self._line += node
        elif self._try_flat("", node, tail):
            return
        elif isinstance(node, Operation):
            self._operation(node, depth, tail)
        elif isinstance(node, Bracketed):
            self._bracketed(node, depth, tail)
        else:
            self._case(node, depth)

    def _take_note(self, node: Node) -> None:
        self._note = node.comment if isinstance(node, Noted) else self._note

    def _operation(self, node: Operation, depth: int, tail: int) -> None:
        for at, (before, part, weakest) in enumerate(_pieces(node)):
            after = tail if at == len(node.parts) - 1 else 0
            if node.strength == nodes.PRODUCT and isinstance(self._plain(part), Case):  # break this, not the product
                rest = self.flat(node._replace(parts=(("", ""), *node.parts[at + 1 :])), self.style.width // 2)
                after = tail + len(rest or "")
            starts_line = node.tall or node.strength in (nodes.CLAUSE, nodes.OR, nodes.AND)
            if at and not starts_line:
                if self._try_flat(before, part, after, weakest):
                    continue
                can_open = isinstance(self.operand(part, weakest), Bracketed | Case) and node.strength != nodes.SUM
                stays = before in ("::", ": ") or (can_open and self._fits(" " * _SHORTEST_OPENING))
                starts_line = not stays
            if at and starts_line:
                self._break(depth)
            self._line += before.lstrip() if starts_line else before
            self._write(part, depth, after + _LONGEST_TYPE * (node.strength == nodes.CAST and not at), weakest)
            if node.tall:
                self._take_note(part)

    def _bracketed(self, node: Bracketed, depth: int, tail: int) -> None:
        count = len(self._lines)
        self._write(node.head, depth, 1, nodes.ATOM)
        if (count < len(self._lines) or not node.items) and self._try_flat("", node._replace(head=""), tail):
            return  # a subscript stays beside the list that it reads
        self._line += node.brackets[:1]
        if self.style.rounded and node.tall and _ROUNDED not in self._said:
            self._said.add(_ROUNDED)
            self._line += f"  -- {_ROUNDED}"
        is_tall, is_new = node.tall and not self.style.compact, True
        for at, item in enumerate(node.items):
            if self.style.tight and isinstance(number := self._plain(item), str) and _NUMBER.fullmatch(number):
                if self.style.rounded and isinstance(item, Noted) and "." in number:  # a coefficient, and no edge
                    number = repr(float(f"{float(number):.14g}"))
                if is_new or len(self._line) > _TIGHT_WIDTH:
                    self._break(depth + 1)
                self._line, is_new = self._line + re.sub(r"^(-?)0\.(?=\d)", r"\1.", number), False
            elif is_new or not self._try_flat(" ", item, 1):
                self._break(depth + 1)
                count = len(self._lines)
                self._write(item, depth + 1, 1)
                is_new = is_tall or count < len(self._lines)
            self._line += "," if at < len(node.items) - 1 else ""
            if is_tall:
                self._take_note(item)
        if node.brackets:
            self._break(depth)
            self._line += node.brackets[1]

    def _case(self, node: Case, depth: int) -> None:
        self._line += "CASE"
        if node.subject:
            self._after("", node.subject, depth + 1)
        for test, result in node.branches:
            self._break(depth + 1)
            is_flat = self._after("WHEN", test, depth + 2)
            if not (is_flat and self._try_flat(" THEN ", result, 0)):
                if self.style.spacious or not is_flat or not self._fits(" THEN"):
                    self._break(depth + 2)
                    self._after("THEN", result, depth + 3)
                else:
                    self._after(" THEN", result, depth + 2)
            self._take_note(result)
        if node.otherwise:
            self._break(depth + 1)
            self._after("ELSE", node.otherwise, depth + 2)
            self._take_note(node.otherwise)
        self._break(depth)
        self._line += "END"

    def _after(self, word: str, node: Node, depth: int) -> bool:
        """The node beside `word` if it fits there, which the result tells; and otherwise below it."""
        self._line += word
        if self._try_flat(" ", node, 0):
            return True
        self._break(depth)
        self._write(node, depth)
        return False


def _pieces(node: Operation | Bracketed | Case) -> list[tuple[str, Node, int]]:
    """Each part, with the text before it and the weakest operator that it may have without parentheses."""
    if isinstance(node, Bracketed):
        listed = [(", " if at else "", item, nodes.CLAUSE) for at, item in enumerate(node.items[:200])]
        return [("", node.head, nodes.ATOM), (node.brackets[:1], "", 0), *listed, (node.brackets[1:], "", 0)]
    if isinstance(node, Case):
        words = [(" ", node.subject), *(w for t, r in node.branches for w in ((" WHEN ", t), (" THEN ", r)))]
        listed = [(word, part, nodes.CLAUSE) for word, part in [*words, (" ELSE ", node.otherwise)] if part]
        return [("CASE", "", 0), *listed, (" END", "", 0)]
    pieces: list[tuple[str, Node, int]] = []
    for operator, part in node.parts:
        if node.strength in (nodes.SIGN, nodes.CAST):
            before = operator
        else:
            before = " " * bool(pieces and operator != ":") + operator + " " * bool(operator)
        # Doubles do not associate, so only a first operand may be of the same strength.
        is_first = not pieces and not operator and node.strength != nodes.COMPARISON
        pieces.append((before, part, node.strength + (not is_first)))
    return pieces
