"""The syntax of term strings, in R's and patsy's spellings. Text is parsed here and never evaluated."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import NoReturn

from sqlgen.errors import InputError
from sqlgen.model.functions import COMPARISONS
from sqlgen.numerals import MINUS_SIGNS, UNSIGNED

MAX_DEPTH = 100
MAX_LENGTH = 200_000
ODD_NAME_REMEDY = "A column name with odd characters goes in backticks, and in YAML then in quotes: '`price ($)`'."
COMMA_REMEDY = "Inside {...}, put quotes around a formula that holds a comma."
_REMEDIES = {
    "and": "Write & for and.",
    "or": "Write | for or.",
    "=": "A formula starts with no equals sign, and a test is written with ==.",
    "%": f"Write 5% as 0.05. {ODD_NAME_REMEDY}",
}


@dataclass(frozen=True)
class Name:
    text: str


@dataclass(frozen=True)
class Apply:
    """A call or an operator. A list, in brackets or parentheses, is a call of `c`, as in R."""

    function: str  # without a package prefix such as `np.` or `splines::`
    arguments: tuple[Syntax, ...]
    keywords: dict[str, Syntax] = field(default_factory=dict)
    depth: int = 1


Syntax = Name | Apply | float | bool | str

NAME = r"(?:[^\W\d]|\.(?!\d))[\w.]*"
CONSTANTS: dict[str, float | bool] = {
    **dict.fromkeys(("TRUE", "True", "true"), True),
    **dict.fromkeys(("FALSE", "False", "false"), False),
    **dict.fromkeys(("Inf", "inf", "np.inf", "numpy.inf"), float("inf")),
    **dict.fromkeys(("np.pi", "numpy.pi"), 3.141592653589793),
}
#: R's precedence. Python binds & and | tighter, so its users have parenthesised them already.
PRECEDENCE = {
    **{":": 0, "|": 1, "&": 2},
    **dict.fromkeys(COMPARISONS, 4),
    **{"+": 5, "-": 5, "*": 6, "/": 6, "%in%": 7, "%%": 7, "%/%": 7, "^": 9},
}
NOT, COMPARISON, NEGATIVE = 3, 4, 8

_SYNONYMS = {"**": "^", "&&": "&", "||": "|", "~": "!"} | dict.fromkeys(MINUS_SIGNS, "-")
_PACKAGE = re.compile(r"^(?:\w+::|(?:np|numpy|math|pd|pandas|patsy)\.)")
_ROUNDS_EVEN = dict.fromkeys(("np.round", "numpy.round", "base::round"), "round_even")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_TOKEN = re.compile(
    rf"""\s*(?:
      (?P<number>{UNSIGNED})L?
    | (?P<name>(?:(?:base|stats|splines|dplyr)::)?{NAME})
    | `(?P<quoted>(?:[^`\\]|\\.)+)`
    | (?P<text>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
    | (?P<symbol>\*\*|&&|\|\||[<>=!]=|%in%|%/?%|\S)
    )""",
    re.VERBOSE | re.DOTALL,
)


def parse_syntax(text: str) -> Syntax:
    """The tree of `text`. Factors of an interaction are the arguments of nested calls of `:`."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"a term is longer than the limit of {MAX_LENGTH:,} characters.")
    parser = _Parser(text)
    tree = parser.expression(0, 0)
    parser.expect("")
    return tree


def _unescape(text: str) -> str:
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), text, flags=re.DOTALL)


class _Parser:
    """Precedence climbing over (kind, text, position) tokens."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = [("symbol", "", len(text))] * 2  # reversed, so that the next one is popped
        for match in reversed(list(_TOKEN.finditer(text.rstrip()))):
            kind = str(match.lastgroup)
            word = _SYNONYMS.get(match[kind], match[kind]) if kind == "symbol" else match[kind]
            self.tokens.append((kind, word, match.start(kind)))

    def symbol(self, ahead: int = 0) -> str | None:
        kind, word, _ = self.tokens[-1 - ahead]
        return word if kind == "symbol" else None

    def accept(self, symbol: str) -> bool:
        found = self.symbol() == symbol
        if found:
            self.tokens.pop()
        return found

    def expect(self, symbol: str) -> None:
        if not self.accept(symbol):
            self.refuse()

    def refuse(self) -> NoReturn:
        _, word, position = self.tokens[-1]
        problem = f"unexpected {word[:40]!r} at character {position + 1}" if word else "it ends too early"
        remedy = _REMEDIES.get(word.lower(), ODD_NAME_REMEDY)
        if not word and self.text.count("(") > self.text.count(")"):
            remedy = f"Close its bracket. {COMMA_REMEDY}"
        raise InputError(f"cannot read {self.text[:200]!r}: {problem}. {remedy}")

    def apply(self, function: str, *arguments: Syntax, keywords: dict[str, Syntax] | None = None) -> Apply:
        children = (*arguments, *(keywords or {}).values())
        depth = 1 + max((child.depth for child in children if isinstance(child, Apply)), default=0)
        self.limit(depth)
        return Apply(function, arguments, keywords or {}, depth)

    def limit(self, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise InputError(f"{self.text[:60]!r}... nests deeper than the limit of {MAX_DEPTH}. Split it into terms.")

    def expression(self, weakest: int, depth: int) -> Syntax:
        self.limit(depth)
        left = self.operand(depth)
        while (strength := PRECEDENCE.get(operator := self.symbol() or "", -1)) >= weakest:
            self.tokens.pop()
            right = self.expression(NEGATIVE if operator == "^" else strength + 1, depth + 1)
            left = self.apply(operator, left, right)
            if strength == COMPARISON == PRECEDENCE.get(self.symbol() or ""):
                self.refuse()  # R and Python disagree on a < b < c
        return left

    def operand(self, depth: int) -> Syntax:
        kind, word, _ = self.tokens[-1]
        if kind == "symbol":
            return self.prefixed(depth + 1)
        self.tokens.pop()
        if kind == "number":
            return float(word)
        if kind == "text":
            return _unescape(word[1:-1])
        if kind == "quoted":
            return Name(_unescape(word))
        if self.accept("("):
            return self.arguments(_ROUNDS_EVEN.get(word) or _PACKAGE.sub("", word), ")", depth + 1)
        return CONSTANTS.get(word, Name(word))

    def prefixed(self, depth: int) -> Syntax:
        if self.accept("-"):
            value = self.expression(NEGATIVE, depth)
            return -value if isinstance(value, float) else self.apply("negative", value)
        if self.accept("+"):
            return self.expression(NEGATIVE, depth)
        if self.accept("!"):
            return self.apply("not", self.expression(NOT, depth))
        if self.accept("["):
            return self.arguments("c", "]", depth)
        self.expect("(")
        first = self.expression(0, depth)
        if self.accept(","):
            return self.apply("c", first, *self.arguments("c", ")", depth).arguments)
        self.expect(")")
        return first

    def arguments(self, function: str, closing: str, depth: int) -> Apply:
        arguments: list[Syntax] = []
        keywords: dict[str, Syntax] = {}
        while not self.accept(closing):
            kind, word, _ = self.tokens[-1]
            if kind == "name" and self.symbol(1) == "=" and word not in keywords:
                del self.tokens[-2:]
                keywords[word] = self.expression(0, depth)
            else:
                arguments.append(self.expression(0, depth))
            if self.symbol() != closing:
                self.expect(",")
        return self.apply(function, *arguments, keywords=keywords)
